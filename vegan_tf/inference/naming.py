"""From the files and folders that a user gives to photos, each with an output name of its own."""

import collections
import dataclasses
import logging
import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from vegan_tf.data.folders import NoPhotos, find_photos, is_photo
from vegan_tf.errors import VeganError
from vegan_tf.inference.ledger import Ledger, content_of

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Found:
    path: Path
    below: PurePath  # its path below the folder that was given, or its name


def gather(arguments: Iterable[str | os.PathLike[str]]) -> list[Found]:
    """Each photo once. What a shell's `*` brings in beside photos is passed over; a missing file is kept, to fail."""
    found: dict[tuple[str, str], Found] = {}
    passed_over = []
    for path in (Path(os.path.expanduser(argument)) for argument in arguments):
        try:
            if path.is_dir():
                photos = [Found(photo, photo.relative_to(path)) for photo in find_photos(path)]
            elif not path.exists() or (path.is_file() and not path.name.startswith("._") and is_photo(path)):
                photos = [Found(path, PurePath(path.name))]
            else:
                raise NoPhotos(f"{path} is not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF file")
        except NoPhotos as error:
            passed_over.append(error)
            continue
        for photo in photos:
            found.setdefault((os.path.realpath(photo.path.parent), photo.path.name), photo)
    if not found:
        raise passed_over[0] if passed_over else VeganError("no photos were given")
    for reason in passed_over:
        log.info("Passed over: %s", reason)
    return list(found.values())


def name_outputs(photos: Sequence[Found], ledger: Ledger) -> list[str]:
    """Each photo's output, without kind and extension: the shortest that no other photo has, now or from earlier."""
    places = [ledger.place_of(photo.path) for photo in photos]
    choices = [_choices(photo, place) for photo, place in zip(photos, places, strict=True)]
    owners = {_folded(entry.name): entry for entry in ledger.entries.values()}

    def is_taken(name: str, photo: Found, place: str) -> bool:
        """By an earlier run's photo, unless that is this one, perhaps edited or moved since."""
        owner = owners.get(_folded(name))
        if owner is None or owner.place == place:
            return False
        return not os.access(photo.path, os.R_OK) or owner.content != content_of(photo.path)

    while True:
        wanted = collections.Counter(_folded(names[0]) for names in choices)
        shared = [
            names
            for photo, place, names in zip(photos, places, choices, strict=True)
            if len(names) > 1 and (wanted[_folded(names[0])] > 1 or is_taken(names[0], photo, place))
        ]
        if not shared:
            return [names[0] for names in choices]
        for names in shared:
            del names[0]


def _choices(photo: Found, place: str) -> list[str]:
    below = photo.below.as_posix()
    folder = Path(os.path.abspath(photo.path)).parents[len(photo.below.parts) - 1].name
    short = below.removesuffix(photo.below.suffix) if photo.below.stem.strip(".") else below
    return [short, below, PurePath(folder, below).as_posix(), f"{below}.{place[:12]}"]


def _folded(name: str) -> str:
    """As macOS and Windows compare names, which an output folder may be on or be copied to."""
    return unicodedata.normalize("NFC", name).casefold()
