"""JPEGs that end early. Viewers show those that lack only their last bytes, and so they are read."""

import io

import numpy as np
from PIL import Image, JpegImagePlugin

from vegan_tf.data.decoding.structure import JPEG_END, JPEG_SCAN, jpeg_segments
from vegan_tf.errors import VeganError

MOST_MISSING = 0.02
"""Of the picture. A small one may lack two blocks of 16 by 16 pixels."""

_END, _RESTARTS = b"\xff\xd9", 0xDD
_BLOCK = 8


def is_cut_off(data: bytes) -> bool:
    return not data.endswith(_END) and all(marker != JPEG_END for marker, _, _ in jpeg_segments(data))


def mended(data: bytes, size: tuple[int, int]) -> Image.Image:
    """The picture, at least of `size`, with the little that is missing filled from the rows above."""
    data = data.rstrip(b"\0\xff")  # a copy that was broken off may be padded to its length
    segments = list(jpeg_segments(data))
    image = _decoded(data + _END, size)
    if not _has_every_scan([data[a:b] for marker, a, b in segments if marker == JPEG_SCAN], len(image.getbands())):
        raise VeganError("it is cut off, and much of its detail is missing")

    # The decoder leaves what is missing mid-grey. A photo may be so too, but then other last bytes do not change it.
    blocks = _blocks(data + _END)
    missing = (blocks != _blocks(data + b"\xa5" * (blocks.size * 8) + _END)).any(axis=-1)
    if any(marker == _RESTARTS for marker, _, _ in segments):  # past one of these, no bytes change the grey
        grey = (blocks == 128).all(axis=-1)
        whole_rows = max(np.flatnonzero(~grey[:, -1]), default=-1) + 1
        missing[whole_rows:] |= grey[whole_rows:]
    if missing.sum() > max(MOST_MISSING * missing.size, 8):
        raise VeganError(f"it is cut off, and {missing.mean():.0%} of its picture is missing")

    side = _BLOCK // round(JpegImagePlugin.JpegImageFile(io.BytesIO(data)).width / image.width)
    for top, left in ((np.argwhere(missing[1:]) + np.array([1, 0])) * side).tolist():
        image.paste(image.crop((left, top - 1, left + side, top)).resize((side, side)), (left, top))
    return image


def _decoded(data: bytes, size: tuple[int, int]) -> Image.Image:
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    image.draft(None, size)
    image.load()
    return image


def _blocks(data: bytes) -> np.ndarray:
    """The mean of each block: [rows, columns, channels]."""
    return np.atleast_3d(np.asarray(_decoded(data, (1, 1))))


def _has_every_scan(headers: list[bytes], components: int) -> bool:
    """Whether the last bit of each coefficient of each component has been begun."""
    begun = {
        (component, coefficient)
        for header in headers
        if header and len(header) == 2 * header[0] + 4 and not header[-1] & 15
        for component in header[1:-3:2]
        for coefficient in range(header[-3], header[-2] + 1)
    }
    return len(begun) >= 64 * components
