"""A PNG encoder for large cut-outs. Pillow tries every filter on every row, which takes six times as long."""

import io
import struct
from collections.abc import Iterable

import numpy as np
from isal import isal_zlib
from PIL.PngImagePlugin import putchunk

_COLOUR_TYPES = {"L": 0, "RGB": 2, "RGBA": 6}
_UP = 2  # the filter that takes each row from the one above
_INCH = 0.0254


def encode_png(
    strips: Iterable[np.ndarray],
    size: tuple[int, int],
    mode: str,
    icc_profile: bytes | None = None,
    dpi: tuple[float, float] | None = None,
) -> bytes:
    """Of an L, RGB or RGBA picture of this width and height, which comes a few rows at a time."""
    (file := io.BytesIO()).write(b"\x89PNG\r\n\x1a\n")
    putchunk(file, b"IHDR", struct.pack(">II5B", *size, 8, _COLOUR_TYPES[mode], 0, 0, 0))
    if icc_profile:
        putchunk(file, b"iCCP", b"ICC Profile\0\0", isal_zlib.compress(icc_profile))
    if dpi:
        putchunk(file, b"pHYs", struct.pack(">IIB", *(round(dots / _INCH) for dots in dpi), 1))
    stream, above = isal_zlib.compressobj(1), np.uint8(0)
    for strip in strips:
        rows = strip.reshape(len(strip), -1)
        filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
        filtered[:, 0], filtered[0, 1:], above = _UP, rows[0] - above, rows[-1]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        if packed := stream.compress(filtered.data):
            putchunk(file, b"IDAT", packed)
    putchunk(file, b"IDAT", stream.flush())
    putchunk(file, b"IEND")
    return file.getvalue()
