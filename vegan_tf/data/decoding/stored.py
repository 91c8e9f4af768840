"""One frame as its file stores it. A photo's reader takes its numbers as colours, and a mask's as labels."""

import dataclasses
import math

import numpy as np
from PIL import ExifTags, Image

from vegan_tf.data.decoding.colour import ColourTags
from vegan_tf.data.decoding.depth import eight_bit
from vegan_tf.data.decoding.rows import to_array
from vegan_tf.errors import VeganError

MAX_PIXELS = 256_000_000

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class TooLarge(VeganError):
    """A picture past `MAX_PIXELS`."""


class NeedsExtra(VeganError):
    """The file is a photo, of a format whose decoder is not installed."""


@dataclasses.dataclass(frozen=True, eq=False)
class Stored:
    """Upright. `colours` is an image of up to 8 bits, or else an array: grey [h, w], RGB [h, w, 3], CMYK [h, w, 4]."""

    colours: Image.Image | np.ndarray
    alpha: np.ndarray | None = None  # uint8 [h, w], if the file can hold transparency
    bits: int | None = None  # of an array, if the file states them
    profile: bytes | None = None
    tags: ColourTags | None = None
    dpi: tuple[float, float] | None = None
    duration: float | None = None  # in seconds


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise TooLarge(f"it is {width}x{height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")


def from_array(values: np.ndarray, orientation: int = 1, bits: int | None = None) -> Stored:
    """Grey [h, w], or [h, w, 1 to 4], where a second or fourth channel is the alpha."""
    values, alpha = upright(np.atleast_3d(values), orientation), None
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], np.array(eight_bit(values[..., -1], bits), order="C")
    return Stored(values[..., 0] if values.shape[2] == 1 else values, alpha, bits)


def from_image(image: Image.Image, deep: np.ndarray | None = None, tags: ColourTags | None = None) -> Stored:
    """`deep` holds the image's 16-bit values, where Pillow keeps only 8. `tags` count before all else."""
    check_size(*image.size)
    packing = packing_of(image)
    turned = image.format == "TIFF" and orientation_of(image) > 4  # Pillow turns a TIFF as it loads it
    image.load()
    info, orientation = image.info, orientation_of(image)
    profile = None if tags else info.get("icc_profile")
    if deep is None and image.mode.startswith(("I", "F")):  # `convert` would clip these to white
        deep = np.asarray(image)
    if deep is None:
        stored = _split_alpha(image.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else image, packing)
    else:
        displayed = deep.itemsize == 2 and (tags or profile or "srgb" in info)  # made for the eye, so of full range
        stored = from_array(deep, orientation, 16 if displayed else None)
        if (key := info.get("transparency")) is not None:
            stored = dataclasses.replace(stored, alpha=_keyed(stored.colours, key))
    return dataclasses.replace(
        stored,
        profile=profile,
        tags=tags or (None if profile else _tags(info)),
        dpi=upright_dpi(info.get("dpi", (0, 0)), turned or orientation > 4),
        duration=info["duration"] / 1000 if "duration" in info else None,
    )


def packing_of(image: Image.Image) -> str:
    """How the file of an image that has yet to load packs its pixels, such as `RGB;16B`."""
    arguments = tiles[0].args if (tiles := getattr(image, "tile", None)) else ""
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    return values[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def upright_dpi(dpi: tuple[float, float], turned: bool) -> tuple[float, float] | None:
    across, down = map(float, dpi)
    if not all(math.isfinite(value) and 1 < value < 65536 for value in (across, down)):
        return None
    return (down, across) if turned else (across, down)


def orientation_of(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except SyntaxError, ValueError, TypeError:  # viewers show a photo with damaged EXIF as it is stored
        return 1


def _tags(info: dict) -> ColourTags | None:
    if nclx := info.get("nclx_profile"):
        return ColourTags(nclx["color_primaries"], nclx["transfer_characteristics"])
    if "srgb" in info:
        return None
    gamma = info.get("gamma") or 0
    return ColourTags(power=1 / gamma if 0.1 < gamma < 10 else None, chromaticities=info.get("chromaticity"))


def _split_alpha(image: Image.Image, packing: str) -> Stored:
    key = image.info.get("transparency")
    if key is not None and image.mode in ("L", "RGB"):
        # Pillow brings the pixels to 8 bits, and may leave the transparent colour at the file's depth.
        step = {"L;2": 85, "L;4": 17}.get(packing, 1)
        key = np.array(key) * (step if np.max(key) < step else 1) // (256 if np.max(key) > 255 else 1)
        return Stored(image, _keyed(image, key))
    if not image.has_transparency_data:
        return Stored(image)
    if image.mode not in ("LA", "RGBA"):
        image = image.convert("LA" if image.mode in ("1", "La") else "RGBA")
    return Stored(image.convert(image.mode[:-1]), to_array(image.getchannel("A")))


def _keyed(colours: Image.Image | np.ndarray, key: object) -> np.ndarray:
    return (np.atleast_3d(np.asarray(colours)) != key).any(axis=-1) * np.uint8(255)
