"""Which files in a folder are photos."""

import os
from collections.abc import Iterator
from pathlib import Path

from vegan_tf.data.photos import NeedsExtra, open_header
from vegan_tf.errors import VeganError

OUTPUT_KINDS = ("cutout", "mask", "edit", "ver")
LEDGER = ".vegan_segment.jsonl"
"""Marks an output folder of `vegan_segment`: the folders of `OUTPUT_KINDS` beside it hold results, not photos."""

_PHOTOS = frozenset("jpg jpeg jpe jfif mpo png webp avif heic heif hif tif tiff bmp gif jp2".split())  # noqa: SIM905
# Camera raw files and video thumbnails begin as TIFF or JPEG does, and would be read as their small preview.
_LOOKALIKES = frozenset("3fr arw cr2 cr3 dng erf iiq nef nrw orf pef raf rw2 sr2 srw thm".split())  # noqa: SIM905
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


class NoPhotos(VeganError):
    """What was given exists, and has no photo in it."""


def find_photos(folder: str | os.PathLike[str]) -> list[Path]:
    """The photos in and below `folder`, sorted. Hidden files, other files and earlier results are passed over."""
    root = Path(folder)
    if not root.is_dir():
        raise VeganError(f"{root} is a file, not a folder" if root.exists() else f"there is no folder {root}")
    photos = sorted(path for path in _walk(root, frozenset()) if is_photo(path))
    if not photos:
        raise NoPhotos(f"there are no photos in {root}")
    return photos


def is_photo(path: Path) -> bool:
    """By its extension, so that a damaged photo is reported and not passed over; failing that, by its header."""
    extension = path.suffix[1:].lower()
    if extension in _PHOTOS or extension in _LOOKALIKES:
        return extension in _PHOTOS
    try:
        with path.open("rb") as file:
            open_header(file)
    except Exception as error:
        return isinstance(error, NeedsExtra)
    return True


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise VeganError(f"cannot list {folder}: {error.strerror}") from error
    passed_over = _SYSTEM_FOLDERS + (OUTPUT_KINDS if (folder / LEDGER).exists() else ())
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry):
            if entry.name not in passed_over:
                yield from _walk(Path(entry), above | {real})
        elif os.path.isfile(entry) or not os.path.exists(entry):  # a dead link is reported; a pipe would hang
            yield Path(entry)
