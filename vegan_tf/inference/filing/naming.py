"""An output name for each source, which no other source has had or will have."""

import collections
import itertools
import logging
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath, PurePosixPath

from vegan_tf.data.photos import read_photo
from vegan_tf.errors import VeganError
from vegan_tf.formats.output_folder import Entry
from vegan_tf.inference.filing.ledger import Ledger, folded, numbered
from vegan_tf.inference.filing.sources import Source, picture_digest

log = logging.getLogger(__name__)


def claim_names(sources: Sequence[Source], ledger: Ledger, of_frames: Collection[Source] = ()) -> dict[Source, Entry]:
    """Each source's name, without kind and extension: the one that it had, or else the shortest that is its alone.

    The sources `of_frames` give way to photos, and to other sources' folders, as their own names become folders.
    """
    places = {source: source.place(ledger.folder) for source in sources}
    with ledger.locked():
        names = _earlier_names(places, ledger)
        choices = {source: _choices(source, place) for source, place in places.items() if source not in names}
        new = {source: next(options) for source, options in choices.items()}
        while True:
            wanted = collections.Counter(map(folded, new.values()))
            photos = collections.Counter(folded(name) for source, name in new.items() if source not in of_frames)
            folders = {str(up) for name in (*wanted, *ledger.owners) for up in PurePosixPath(name).parents}
            clashes = [
                source
                for source, name in zip(new, map(folded, new.values()), strict=True)
                if name in ledger.owners
                or (wanted[name] > 1 or name in folders if source in of_frames else photos[name] > 1)
            ]
            if not clashes:
                break
            new |= {source: next(choices[source]) for source in clashes}
        used = {owner.place for owner in ledger.owners.values()}
        for source in (source for source in new if places[source] in used):
            log.info("%s is another picture now; the earlier outputs stay, and it gets %s", source.path, new[source])
        names |= new
        claims = {source: Entry("", names[source], source.below.as_posix(), places[source]) for source in sources}
        ledger.record([claims[source] for source in new])
    return claims


def _earlier_names(places: dict[Source, str], ledger: Ledger) -> dict[Source, str]:
    """Of the sources that lie where they did, and then of those that have moved."""
    free, at_place, names = dict(ledger.owners), collections.defaultdict[str, list[str]](list), {}
    for name, owner in free.items():
        at_place[owner.place].insert(0, name)
    for moved in (False, True):
        for source, place in places.items():
            candidates = map(folded, itertools.islice(_choices(source, place), 3)) if moved else at_place[place]
            owners = [free[name] for name in candidates if name in free and source not in names]
            if own := _own(source, owners, moved):
                names[source] = free.pop(folded(own.name)).name
    return names


def _own(source: Source, owners: list[Entry], moved: bool) -> Entry | None:
    """The owner that is this source: by its bytes or, where it lay, by its pixels or as a name not yet used."""
    try:
        same = [owner for owner in owners if owner.content == source.content]
        if not same and not moved and any(owner.picture for owner in owners):
            picture = picture_digest(read_photo(source.path))
            same = [owner for owner in owners if owner.picture == picture]
    except VeganError, OSError:  # it fails in its turn
        same = []
    return next(iter(same or [owner for owner in owners if not owner.content and not moved]), None)


def _choices(source: Source, place: str) -> Iterator[str]:
    below = source.below.as_posix()
    yield below.removesuffix(source.below.suffix) if source.below.stem.strip(".") else below
    yield below
    yield PurePath(Path(os.path.abspath(source.path)).parents[len(source.below.parts) - 1].name, below).as_posix()
    yield from numbered(f"{below}.{place[:12]}")
