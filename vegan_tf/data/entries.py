"""A set of photos and pages, each with its name and its mask: what training, records and evaluating read."""

import dataclasses
import functools
import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vegan_tf import storage
from vegan_tf.data.folders import Picture, find_photos, name_below, with_frames
from vegan_tf.data.masks import AUTO, MaskFormat, MaskReader
from vegan_tf.data.masks.coco import Annotated
from vegan_tf.data.masks.kinds import Marks
from vegan_tf.data.masks.reader import MaskPlace
from vegan_tf.data.pairing import find_masks, with_masks
from vegan_tf.errors import VeganError

log = logging.getLogger(__name__)

Folder = str | os.PathLike[str]

READING = 2
"""Rises whenever the same file comes to give other pixels or labels, so that nothing cached from it is used again."""

ANIMATION_FRAMES = 8
"""Without masks, an animation gives this many frames. All of them would outweigh the photos beside it."""

INVERTED = (
    "the masks are white all round the frame, so black is read as the figure, as with --figure_values=0; "
    "if white is the figure, give --figure_values=255"
)


@dataclasses.dataclass(frozen=True)
class Mask:
    place: MaskPlace
    reader: MaskReader

    def __call__(self) -> np.ndarray:
        """int8 [h, w]: 1 figure, 0 ground, -1 unlabelled."""
        marks = self.marks()
        if marks.unlabelled is not None and marks.unlabelled.all():
            log.warning("%s marks no pixel; to say that the figure is not there, make it black", self.place)
        return marks.labels()

    def marks(self) -> Marks:
        return self.reader.read(self.place)


@dataclasses.dataclass(frozen=True)
class Entry:
    name: str
    photo: Picture
    mask: Mask | None = None

    @property
    def reading(self) -> str:
        """All that decides what is read, besides the files' bytes."""
        reader = self.mask and self.mask.reader
        frames = [getattr(place, "index", None) for place in (self.photo, self.mask and self.mask.place)]
        return repr((READING, frames, reader and (reader.form, reader.inverted, reader.overruled)))

    def digests(self) -> tuple[str, str | None]:
        """Of the photo's file, and of the mask's file or annotations."""
        place = self.mask.place if self.mask else None
        of_mask = place.digest() if isinstance(place, Annotated) else _digest(place) if place else None
        return _digest(self.photo), of_mask


@dataclasses.dataclass(frozen=True)
class Subset:
    """Photos below `folder`, each with its mask where it has one."""

    folder: Path
    photos: dict[Picture, MaskPlace | None]
    form: MaskFormat = AUTO

    @classmethod
    def of(cls, images: Folder | Sequence[Folder], masks: Folder | None = None, form: MaskFormat = AUTO) -> Subset:
        """`images` is a folder, or a list of files and folders. `masks` is a folder or a COCO file."""
        folder, paths = (Path(images), None) if isinstance(images, str | os.PathLike) else _gathered(images)
        if masks:
            return cls(folder, find_masks(folder, Path(masks), paths), form)
        return cls(folder, dict.fromkeys(with_frames(paths or find_photos(folder), ANIMATION_FRAMES)), form)

    def name(self, photo: Picture) -> str:
        return name_below(photo, self.folder)

    def only(self, photos: set) -> Subset:
        return dataclasses.replace(self, photos={photo: m for photo, m in self.photos.items() if photo in photos})

    def entries(self, masks: bool = True) -> list[Entry]:
        """If any photo has a mask, those that have none are counted in the log and left out."""
        if not masks or not any(self.photos.values()):
            return [Entry(self.name(photo), photo) for photo in self.photos]
        pairs = with_masks(self.photos)
        reader = MaskReader.for_set((mask for _, mask in pairs), self.form)
        if reader.inverted:
            log.warning("%s", INVERTED)
        return [Entry(self.name(photo), photo, Mask(mask, reader)) for photo, mask in pairs]


def find_entries(
    images: Folder | Sequence[Folder], masks: Folder | None = None, form: MaskFormat = AUTO
) -> list[Entry]:
    """The photos and pages of `images`; with `masks`, a folder or a COCO file, those that have a mask."""
    return Subset.of(images, masks, form).entries()


def _digest(picture: Picture) -> str:
    if isinstance(picture, Path):
        return storage.file_digest(picture)
    return _stack_digest(picture.path, os.stat(picture).st_mtime_ns)


@functools.lru_cache(2)
def _stack_digest(path: Path, modified: int) -> str:
    """Once for all pages of a photo, and of its mask."""
    return storage.file_digest(path)


def _gathered(places: Sequence[Folder]) -> tuple[Path, list[Path]]:
    """The folder that holds all of `places`, and their photos, each once."""
    paths = [Path(os.path.abspath(place)) for place in places]
    if not paths:
        raise VeganError("no photos were given")
    if missing := [path for path in paths if not path.exists()]:
        raise VeganError(f"there is no file or folder {missing[0]}")
    if len({path.anchor for path in paths}) > 1:
        raise VeganError("the photos of one set must lie on one drive")
    photos = {photo for path in paths for photo in (find_photos(path) if path.is_dir() else [path])}
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths])), sorted(photos)
