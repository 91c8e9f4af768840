"""A picture as a file's bytes."""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from vegan_tf.data.decoding.rows import image_rows, strip_places
from vegan_tf.data.photos import read_photo
from vegan_tf.errors import VeganError, unknown
from vegan_tf.inference.png import encode_png

PICTURES = ("cutout", "mask", "alpha", "edit", "ver")
FORMATS: dict[str, dict[str, Any]] = {
    "png": {},
    "webp": {"format": "WEBP", "lossless": True, "exact": True, "method": 1, "quality": 20},
    "tiff": {"format": "TIFF", "compression": "tiff_lzw", "tiffinfo": {317: 2}},  # 317: the predictor
    "jpg": {"format": "JPEG", "quality": 95, "subsampling": 0},
}
_MAX_SIDES = {"webp": 16383, "jpg": 65500}
_SPELLINGS = {"jpeg": "jpg", "tif": "tiff", "cut-out": "cutout", "cutouts": "cutout", "masks": "mask", "edits": "edit"}


def spelled(word: str) -> str:
    """A kind or a format, however it is commonly written."""
    word = word.lower().strip(". ")
    return _SPELLINGS.get(word, word)


def format_of(path: Path) -> str:
    if (format := spelled(path.suffix)) not in FORMATS:
        raise unknown("extension", format, FORMATS)
    return format


def encode(image: Image.Image, extension: str) -> bytes:
    """It has no metadata but the profile and the DPI."""
    if max(image.size) > _MAX_SIDES.get(extension, 1 << 31):
        raise VeganError(f"{extension} holds at most {_MAX_SIDES[extension]} pixels a side; use --format=png")
    kept: dict[str, Any] = {name: image.info[name] for name in ("icc_profile", "dpi") if image.info.get(name)}
    if extension == "png":
        strips = (image_rows(image, place) for place in strip_places(image.height, image.width))
        return encode_png(strips, image.size, image.mode, **kept)
    if extension == "jpg" and image.mode == "RGBA":
        image = Image.fromarray(read_photo(image).flat())
    image.save(file := io.BytesIO(), **FORMATS[extension], **kept)
    return file.getvalue()
