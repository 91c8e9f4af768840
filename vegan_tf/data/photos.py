"""The one photo reader, for training and segmenting alike: any ordinary file to upright 8-bit RGB."""

import contextlib
import dataclasses
import io
import logging
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

from vegan_tf.data.decoding import colour, depth
from vegan_tf.data.decoding.files import Header, PictureFile
from vegan_tf.data.decoding.rows import join_rows, to_array
from vegan_tf.data.decoding.stored import MAX_PIXELS as MAX_PIXELS
from vegan_tf.data.decoding.stored import Stored, check_size, from_array, from_image
from vegan_tf.errors import VeganError

log = logging.getLogger(__name__)

_CALLERS_OBJECTS = threading.Lock()  # two threads may be given the same open file, or image that has yet to load


@dataclasses.dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo, and the only metadata that its outputs keep."""

    pixels: np.ndarray  # uint8 [height, width, 3]
    alpha: np.ndarray | None = None  # uint8 [height, width], where the photo has transparency
    profile: bytes | None = None  # the pixels' ICC profile, always an RGB one
    dpi: tuple[float, float] | None = None
    format: str | None = None  # Pillow's name for the file's format
    duration: float | None = None  # seconds, for a frame of an animation

    def __repr__(self) -> str:
        mode = "RGB" if self.alpha is None else "RGBA"
        return f"<Photo {self.pixels.shape[1]}x{self.pixels.shape[0]} {mode}{f' {self.format}' if self.format else ''}>"

    def flat(self) -> np.ndarray:
        """What the model sees: the pixels, over white where they are transparent."""
        pixels, alpha = self.pixels, self.alpha
        if alpha is None:
            return pixels

        from vegan_tf.runtime.graph import shipped_graph  # few photos need it, and the runtime is slow to import

        return join_rows(lambda place: shipped_graph("over_white")(pixels[place], alpha[place])[0], *pixels.shape)


@dataclasses.dataclass(frozen=True)
class Frame:
    """One page or frame, from 0, of a file that has several. It stands wherever a path does."""

    path: Path
    index: int

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return f"{self.path} (frame {self.index})"


FileSource = str | os.PathLike[str] | bytes | BinaryIO
PhotoSource = FileSource | Image.Image | np.ndarray | Photo


def frame_name(name: str, index: int) -> str:
    return f"{name}/{index:05d}"


def read_photo(source: PhotoSource, at_least: int | None = None, name: str | None = None) -> Photo:
    """Reads a path, a file's bytes, an open file, a PIL image, or an array ([h, w] or [h, w, 1 to 4]).

    With `at_least`, a JPEG may be decoded smaller, with no side under it. Errors call the photo `name`.
    """
    if isinstance(source, Photo):
        return source
    with _naming(name := name or _name_of(source)):
        if isinstance(source, np.ndarray):
            return _to_photo(from_array(_checked(source)), None)
        if isinstance(source, Image.Image):
            with _CALLERS_OBJECTS:
                return _to_photo(_callers_image(source), "JPEG" if source.format == "MPO" else source.format)
        with _opened(source) as file:
            if file.header.frames > 1 and not isinstance(source, Frame):
                log.warning("%s has %d frames, of which only the first is read here", name, file.header.frames)
            return _to_photo(file.read(source.index if isinstance(source, Frame) else 0, at_least), file.header.format)


def read_frames(source: FileSource, name: str | None = None) -> Iterator[Photo]:
    """Every frame of an animation or page of a TIFF, one at a time. An ordinary photo is its only frame."""
    with _naming(name or _name_of(source)), _opened(source) as file:
        for index in range(file.header.frames):
            yield _to_photo(file.read(index), file.header.format)


def read_header(source: FileSource, name: str | None = None) -> Header:
    """Refuses what `read_photo` would refuse from the header."""
    with _naming(name or _name_of(source)), _opened(source) as file:
        check_size(*file.header.size)
        return file.header


def read_stored(source: Path | Frame) -> Stored:
    """The file's own numbers, which mean other things than colours in a mask."""
    with _naming(str(source)), _opened(source) as file:
        return file.read(source.index if isinstance(source, Frame) else 0)


def _to_photo(stored: Stored, format: str | None) -> Photo:
    colours, profile = stored.colours, None
    if stored.tags and not stored.tags.is_srgb:
        values = to_array(colours.convert("RGB")) if isinstance(colours, Image.Image) else colours
        levels, bits = depth.to_levels(values, stored.bits)
        pixels = colour.to_srgb(levels, stored.tags, bits)
    else:
        if isinstance(colours, np.ndarray):
            colours = Image.fromarray(depth.eight_bit(colours, stored.bits))
            colours = Image.merge("CMYK", colours.split()) if colours.mode == "RGBA" else colours
        image, profile = colour.to_rgb(colours, stored.profile)
        pixels = to_array(image)
    alpha = stored.alpha if stored.alpha is not None and stored.alpha.min() < 255 else None
    return Photo(pixels, alpha, profile, stored.dpi, format, stored.duration)


def _checked(array: np.ndarray) -> np.ndarray:
    if not array.size or array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4):
        raise VeganError(f"expected an array [height, width] or [height, width, 1 to 4], found {list(array.shape)}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind not in "uibf":
        raise VeganError(f"expected an array of numbers, found one of {array.dtype}")
    if array.dtype.kind == "f" and not (array.min() >= 0 and array.max() <= 1):
        raise VeganError(f"expected whole numbers, or floats in 0..1; found floats in {array.min():g}..{array.max():g}")
    return array


def _callers_image(image: Image.Image) -> Stored:
    """One that has yet to load is read from its file, which has depth and colour tags that Pillow would drop."""
    # Pillow lets go of the file as it loads a still picture. Only its tiles tell whether it has loaded an animation.
    unread = isinstance(image, ImageFile.ImageFile) and (image.tile or _is_still_avif(image)) and not image.tell()
    if unread and image.format in ("PNG", "AVIF", "TIFF") and (file := getattr(image, "fp", None)):
        file.seek(0)
        return PictureFile(io.BytesIO(file.read())).read()
    return from_image(image)


def _is_still_avif(image: Image.Image) -> bool:
    return image.format == "AVIF" and not getattr(image, "is_animated", False)


@contextlib.contextmanager
def _opened(source: FileSource) -> Iterator[PictureFile]:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            yield PictureFile(file)
        return
    if isinstance(source, io.TextIOBase):
        raise VeganError("the file is open as text; open it with the mode 'rb'")
    if hasattr(source, "read"):
        with _CALLERS_OBJECTS:
            with contextlib.suppress(AttributeError, OSError):  # a pipe or a download cannot go back to its start
                source.seek(0)  # type: ignore[union-attr]
            source = source.read()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise VeganError(f"expected a path, bytes, a file, a PIL image or an array, found {type(source).__name__}")
    yield PictureFile(io.BytesIO(source))


def _name_of(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return str(source)
    return name if isinstance(name := getattr(source, "name", None), str) else "the photo"


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # on damaged data, decoders raise errors of every family
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
        raise VeganError(f"cannot read {name}: {cause}") from error
