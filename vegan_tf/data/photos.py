"""The one photo reader, for training and segmenting alike: any ordinary file to upright 8-bit RGB."""

import contextlib
import dataclasses
import functools
import io
import math
import os
import threading
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageCms

from vegan_tf.errors import VeganError

MAX_PIXELS = 256_000_000
ALIGNMENT = 64
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")

_CALLERS_IMAGES = threading.Lock()  # an image loads on first use, and two threads may be given the same one
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class NeedsExtra(VeganError):
    """The file is a photo, of a format whose decoder is not installed."""


@dataclasses.dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo, and the only metadata that its outputs keep."""

    pixels: np.ndarray  # uint8 [height, width, 3]
    alpha: np.ndarray | None = None  # uint8 [height, width], where the photo has transparency
    profile: bytes | None = None  # the pixels' ICC profile, always an RGB one
    dpi: tuple[float, float] | None = None
    format: str | None = None  # Pillow's name for the file's format

    def flat(self) -> np.ndarray:
        """What the model sees: the pixels, over white where they are transparent."""
        pixels, alpha = self.pixels, self.alpha
        if alpha is None:
            return pixels

        def rows_of(top: int, bottom: int) -> Image.Image:
            rows, opacity = Image.fromarray(pixels[top:bottom]), Image.fromarray(alpha[top:bottom])
            return Image.composite(rows, Image.new("RGB", rows.size, "white"), opacity)

        return join_rows(rows_of, *pixels.shape)


PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | Photo


def read_photo(source: PhotoSource, at_least: int | None = None, name: str | None = None) -> Photo:
    """Reads a path, a file's bytes, a PIL image, or an array ([h, w] or [h, w, 1 to 4]; uint8, uint16 or 0..1).

    With `at_least`, a JPEG may be decoded smaller, with no side under it. Errors call the photo `name`.
    """
    if isinstance(source, Photo):
        return source
    is_path = isinstance(source, str | os.PathLike)
    with _naming(name or (str(source) if is_path else "the photo")):
        if isinstance(source, np.ndarray):
            return _to_photo(_from_array(source))
        if isinstance(source, Image.Image):
            with _CALLERS_IMAGES:
                return _to_photo(source)
        if not is_path and not isinstance(source, bytes | bytearray | memoryview):
            raise VeganError(f"expected a path, bytes, a PIL image or an array, found {type(source).__name__}")
        with io.BytesIO(source) if not isinstance(source, str | os.PathLike) else open(source, "rb") as file:
            image = open_header(file)
            if at_least:
                image.draft(None, (at_least, at_least))
            return _to_photo(image)


def read_header(path: str | os.PathLike[str]) -> Image.Image:
    """The file's size, mode and format, without its pixels. Refuses what `read_photo` would refuse from the header."""
    with _naming(str(path)), open(path, "rb") as file:
        return _within_limit(open_header(file))


def open_header(file: IO[bytes]) -> Image.Image:
    """`Image.open` without Pillow's size limit, which is below what phones take and is the caller's global."""
    start = file.read(16)
    for factory, accepts in _openers():
        if accepts(start) is True:
            file.seek(0)
            with contextlib.suppress(SyntaxError):  # Pillow's way to say that the format is another
                return factory(file)
    if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and "HEIF" not in Image.OPEN:
        raise NeedsExtra('HEIC photos need the heic extra: pip install ".[heic]" in the vegan-tf folder')
    raise VeganError(
        "it is damaged, or not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF" if start else "it is empty"
    )


@functools.cache
def _openers() -> list[tuple]:
    Image.init()
    with contextlib.suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    return [Image.OPEN[name] for name in FORMATS if name in Image.OPEN]


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # on damaged data, decoders raise errors of every family
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
        raise VeganError(f"cannot read {name}: {cause}") from error


def _within_limit(image: Image.Image) -> Image.Image:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise VeganError(f"it is {image.width}x{image.height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")
    return image


def _from_array(array: np.ndarray) -> Image.Image:
    if not array.size or array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4):
        raise VeganError(f"expected an array [height, width] or [height, width, 1 to 4], found {list(array.shape)}")
    return Image.fromarray(_eight_bit(array[..., 0] if array.shape[2:] == (1,) else array))


def _eight_bit(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.itemsize == 2:
        return (values >> 8).astype(np.uint8)
    if values.dtype.kind in "fb" and values.min() >= 0 and values.max() <= 1:
        return (values * np.float32(255)).round().astype(np.uint8)
    found = f"{values.dtype} in {values.min():g}..{values.max():g}"
    raise VeganError(f"expected uint8, uint16, or floats in 0..1; found {found}")


def _to_photo(image: Image.Image) -> Photo:
    _within_limit(image)
    packing = str(image.tile[0].args) if getattr(image, "tile", None) else ""  # type: ignore[attr-defined]
    turned = image.format == "TIFF" and _orientation(image) > 4  # Pillow turns a TIFF as it loads it
    image.load()
    info, kind, orientation = image.info, image.format, _orientation(image)
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
    image, alpha = _split_alpha(image, packing)
    image, profile = _to_rgb(image, info.get("icc_profile"))
    dpi = _dpi(info, turned or orientation > 4)
    return Photo(_to_array(image), alpha, profile, dpi, "JPEG" if kind == "MPO" else kind)


def aligned_empty(*shape: int) -> np.ndarray:
    """A uint8 array that TensorFlow can read without copying it."""
    memory = np.empty(math.prod(shape) + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][: math.prod(shape)].reshape(shape)


def join_rows(rows_of: Callable[[int, int], Image.Image], height: int, width: int, *channels: int) -> np.ndarray:
    """The uint8 array whose rows from `top` to `bottom` are `rows_of(top, bottom)`, made a few rows at a time."""
    pixels, step = aligned_empty(height, width, *channels), (1 << 18) // width + 1
    for top in range(0, height, step):
        pixels[top : top + step] = rows_of(top, min(top + step, height))
    return pixels


def _to_array(image: Image.Image) -> np.ndarray:
    """`np.asarray` would hold two more copies on the way."""
    shape = (image.height, image.width) if image.mode == "L" else (image.height, image.width, 3)
    return join_rows(lambda top, bottom: image.crop((0, top, image.width, bottom)), *shape)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError):  # viewers show a photo with damaged EXIF as it is stored
        return 1


def _dpi(info: dict, turned: bool) -> tuple[float, float] | None:
    across, down = (float(value) for value in info.get("dpi", (0, 0)))
    if not all(math.isfinite(value) and 1 < value < 65536 for value in (across, down)):
        return None
    return (down, across) if turned else (across, down)


def _split_alpha(image: Image.Image, packing: str) -> tuple[Image.Image, np.ndarray | None]:
    """The image at 8 bits without its transparency, and that as an alpha (None where all is opaque)."""
    key, clear = image.info.get("transparency"), None
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to white
        values = np.asarray(image)
        clear = None if key is None else values == key
        image = Image.fromarray(_eight_bit(values.clip(0, 65535).astype(np.uint16) if image.mode == "I" else values))
    elif key is not None and image.mode in ("L", "RGB"):
        # Pillow brings the pixels to 8 bits, and leaves the transparent colour at the file's depth.
        key = np.array(key) * {"L;2": 85, "L;4": 17}.get(packing, 1) // (256 if "16" in packing else 1)
        clear = (np.atleast_3d(np.asarray(image)) == key).all(axis=-1)
    elif image.has_transparency_data:
        if image.mode not in ("LA", "RGBA"):
            image = image.convert("LA" if image.mode in ("1", "La") else "RGBA")
        alpha = _to_array(image.getchannel("A"))
        return image.convert(image.mode[:-1]), alpha if alpha.min() < 255 else None
    return image, (~clear).astype(np.uint8) * 255 if clear is not None and clear.any() else None


def _to_rgb(image: Image.Image, profile: bytes | None) -> tuple[Image.Image, bytes | None]:
    """An RGB profile stays with the pixels; a grey or CMYK one is converted from; one that does not fit is dropped."""
    space = {"1": "GRAY", "L": "GRAY", "CMYK": "CMYK", "LAB": "Lab"}.get(image.mode, "RGB")
    kept = None
    with contextlib.suppress(OSError, TypeError, ValueError, ImageCms.PyCMSError):
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile)) if profile else None
        if parsed and parsed.profile.xcolor_space.strip() == space:
            if space == "RGB":
                kept = profile
            else:
                image = (
                    ImageCms.profileToProfile(image, parsed, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
                )
    return image if image.mode == "RGB" else image.convert("RGB"), kept
