"""The files that a command is given, and what tells one from another."""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath

import numpy as np

from vegan_tf import storage
from vegan_tf.data.folders import NoPhotos, find_photos, is_photo
from vegan_tf.data.photos import Photo
from vegan_tf.errors import VeganError
from vegan_tf.formats.output_folder import DIGITS
from vegan_tf.video.extra import is_video


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    below: PurePath  # its path below the folder that was given, or its name

    @functools.cached_property
    def content(self) -> str:
        return storage.file_digest(self.path)[:DIGITS]

    def place(self, output_dir: Path) -> str:
        """A digest of where it lies, which stays the same when it is moved together with the output folder."""
        place = os.path.join(os.path.realpath(self.path.parent), self.path.name)
        try:
            return digest(os.fsencode(os.path.relpath(place, os.path.realpath(output_dir))))
        except ValueError:  # on Windows, no relative path leads to another drive
            return digest(os.fsencode(place))


def gather(
    arguments: Iterable[str | os.PathLike[str]], on_error: Callable[[Path, VeganError], None]
) -> tuple[list[Source], list[NoPhotos]]:
    """Each source once, and why other things that a shell's `*` brought in were passed over.

    A missing file is kept, to fail. A folder that cannot be listed goes to `on_error`.
    """
    found: dict[tuple[str, str], Source] = {}
    passed_over = []
    for path in (Path(os.path.expanduser(argument)) for argument in arguments):
        try:
            if path.is_dir():
                sources = [Source(one, one.relative_to(path)) for one in find_photos(path, _is_source, on_error)]
            elif not path.exists() or (path.is_file() and not path.name.startswith("._") and _is_source(path)):
                sources = [Source(path, PurePath(path.name))]
            else:
                raise NoPhotos(f"{path} is not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF or video file")
        except NoPhotos as error:
            passed_over.append(error)
            continue
        for source in sources:
            found.setdefault((os.path.realpath(source.path.parent), source.path.name), source)
    return list(found.values()), passed_over


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]


def picture_digest(photo: Photo) -> str:
    """Of a few hundred of the photo's rows: the same after its tags are edited, and not for another photo."""
    rows = photo.pixels[:: len(photo.pixels) // 256 + 1]
    return digest(repr(photo.pixels.shape).encode() + np.ascontiguousarray(rows).tobytes())


def identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """The same for every name of a file, links included. None if there is no such file."""
    try:
        status = os.stat(os.path.expanduser(path))
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino


def _is_source(path: Path) -> bool:
    return is_video(path) or is_photo(path)
