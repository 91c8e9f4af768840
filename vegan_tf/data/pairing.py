"""Which mask belongs to which photo."""

import collections
import logging
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from vegan_tf.data.folders import find_photos
from vegan_tf.errors import VeganError

log = logging.getLogger(__name__)

# `.out` is rembg's, and `segmim_` is Flowers 102's.
_MASK_SUFFIX = re.compile(r"[-_. ](mask|gt|seg|segmentation|label|alpha|matte|trimap|out)$")


def pair_masks(images: str | os.PathLike[str], masks: str | os.PathLike[str]) -> list[tuple[Path, Path]]:
    """Each photo below `images` that has a mask below `masks`, with that mask. The others are counted in the log."""
    return with_masks(find_masks(Path(images), Path(masks)))


def find_masks(images: Path, masks: Path) -> dict[Path, Path | None]:
    """Every photo below `images`, in order, and its mask where it has one."""
    photos, files = _photos_and_masks(images, masks)
    found = match(photos, images, files, masks)
    if not found:
        examples = f"{files[0].relative_to(masks)} and {photos[0].relative_to(images)}"
        raise VeganError(f"no mask in {masks} is named after a photo in {images}; found {examples}")
    return {photo: found.get(photo) for photo in photos}


def with_masks(photos: dict[Path, Path | None]) -> list[tuple[Path, Path]]:
    if missing := [photo for photo, mask in photos.items() if mask is None]:
        log.warning("%d of %d photos have no mask and are left out, such as %s", len(missing), len(photos), missing[0])
    return [(photo, mask) for photo, mask in photos.items() if mask]


def _photos_and_masks(images: Path, masks: Path) -> tuple[list[Path], list[Path]]:
    """The files of two folders, which may be the same one or lie one inside the other."""
    photos, files = find_photos(images), find_photos(masks)
    if images.resolve() == masks.resolve():
        # Side by side, as in MSRA10K: a mask has a suffix, or else it is the PNG.
        files = [path for path in photos if _MASK_SUFFIX.search(path.stem.lower())]
        files = files or [path for path in photos if path.suffix.lower() == ".png"]
        photos = sorted(set(photos) - set(files))
    elif masks.resolve().is_relative_to(images.resolve()):
        inner = images / masks.resolve().relative_to(images.resolve())
        photos = [path for path in photos if not path.is_relative_to(inner)]
    elif images.resolve().is_relative_to(masks.resolve()):
        inner = masks / images.resolve().relative_to(masks.resolve())
        files = [path for path in files if not path.is_relative_to(inner)]
    if not photos or not files:
        raise VeganError(f"cannot tell the photos in {images} from the masks in {masks}; put them in two folders")
    return photos, files


def match(photos: Sequence[Path], images: Path, files: Sequence[Path], masks: Path) -> dict[Path, Path]:
    """Each photo's file: `a/b.jpg` takes `a/b.jpg.png`, then `a/b.png`, then `a/b_mask.png`, in either case."""
    exact, loose = collections.defaultdict(list), collections.defaultdict(list)
    for file in files:
        name = _name(file.with_suffix(""), masks)
        exact[name].append(file)
        loose[_MASK_SUFFIX.sub("", name.lower()).replace("segmim_", "image_")].append(file)

    found: dict[Path, Path] = {}
    owners: dict[Path, Path] = {}
    for photo in photos:
        name, stem = _name(photo, images), _name(photo.with_suffix(""), images)
        candidates = exact.get(name) or exact.get(stem) or loose.get(name.lower()) or loose.get(stem.lower())
        if not candidates:
            continue
        candidates = [file for file in candidates if file.suffix.lower() == ".png"] or candidates
        if len(candidates) > 1:
            raise VeganError(f"both {candidates[0]} and {candidates[1]} are named after {photo}; keep one")
        if owners.setdefault(candidates[0], photo) != photo:
            first = owners[candidates[0]]
            raise VeganError(f"{candidates[0]} fits both {first} and {photo}; name a mask {photo.name}.png")
        found[photo] = candidates[0]
    return found


def _name(path: Path, folder: Path) -> str:
    """Composed, as macOS stores accented names decomposed."""
    return unicodedata.normalize("NFC", path.relative_to(folder).as_posix())
