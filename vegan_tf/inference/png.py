"""A PNG encoder for large cut-outs. Pillow tries every filter on every row, which takes six times as long."""

import io
import struct

import numpy as np
from isal import isal_zlib
from PIL import Image
from PIL.PngImagePlugin import putchunk

_COLOUR_TYPES = {"L": 0, "RGB": 2, "RGBA": 6}
_UP = 2  # the filter that takes each row from the one above
_STRIP_PIXELS = 1 << 17
_INCH = 0.0254


def encode_png(image: Image.Image, icc_profile: bytes | None = None, dpi: tuple[float, float] | None = None) -> bytes:
    """Of an L, RGB or RGBA image."""
    (file := io.BytesIO()).write(b"\x89PNG\r\n\x1a\n")
    putchunk(file, b"IHDR", struct.pack(">II5B", *image.size, 8, _COLOUR_TYPES[image.mode], 0, 0, 0))
    if icc_profile:
        putchunk(file, b"iCCP", b"ICC Profile\0\0", isal_zlib.compress(icc_profile))
    if dpi:
        putchunk(file, b"pHYs", struct.pack(">IIB", *(round(dots / _INCH) for dots in dpi), 1))
    stream, step = isal_zlib.compressobj(1), _STRIP_PIXELS // image.width + 1
    for top in range(0, image.height, step):
        # Above the first row a crop has zeros, as the filter wants.
        rows = np.asarray(image.crop((0, top - 1, image.width, min(top + step, image.height))))
        rows = rows.reshape(len(rows), -1)
        filtered = np.full((len(rows) - 1, 1 + rows.shape[1]), _UP, np.uint8)
        np.subtract(rows[1:], rows[:-1], out=filtered[:, 1:])
        if packed := stream.compress(filtered.data):
            putchunk(file, b"IDAT", packed)
    putchunk(file, b"IDAT", stream.flush())
    putchunk(file, b"IEND")
    return file.getvalue()
