"""The one mask reader, for true masks, examples and other tools' results. It decides their kind once for a set."""

import collections
import dataclasses
import os
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from vegan_tf.data.masks import clues
from vegan_tf.data.masks.coco import Annotated
from vegan_tf.data.masks.form import AUTO, MaskFormat
from vegan_tf.data.masks.kinds import Marks, marks_of, white_of
from vegan_tf.data.masks.picture import BLACK, WHITE, MaskPicture, parse_value, rim
from vegan_tf.data.photos import Frame
from vegan_tf.errors import VeganError

MaskPlace = Path | Frame | Annotated

SURVEYED = 200
"""The kind is decided from this many masks that are not blank."""

_ROUND_THE_FRAME = 0.85
_ADVICE = "say which is which with --figure_values and --unlabelled_values"
_REFUSED = (clues.NUMBERED, clues.STEPPED, clues.NO_MASK)


@dataclasses.dataclass
class MaskReader:
    """`guessed` masks are a tool's: any grey picture may be its soft map, and one scale holds for all of them."""

    form: MaskFormat = AUTO
    guessed: bool = False
    inverted: bool = False
    votes: collections.defaultdict[str, float] = dataclasses.field(default_factory=lambda: collections.defaultdict(int))
    white: int | None = None
    overruled: tuple[str, ...] = ()  # what some files looked like alone, and what the set made of them

    @classmethod
    def for_set(cls, places: Iterable[MaskPlace], form: MaskFormat = AUTO, guessed: bool = False) -> MaskReader:
        """Raises if most of the set cannot be read without being explained."""
        reader, files = cls(form, guessed), []
        for place in places:
            place.check(form) if isinstance(place, Annotated) else files.append(place)
        for value in (*form.figure_values, *form.unlabelled_values) if files else ():
            parse_value(value)
        if form.mask_format == "auto" and not form.figure_values:
            reader._survey(files)
        return reader

    def read(self, place: MaskPlace) -> Marks:
        form = self.form
        if isinstance(place, Annotated):
            marks = place.marks(form)
            return marks.leaving_out(marks.unlabelled, form.unlabelled == "ground")
        picture = MaskPicture.read(place)
        marks = self._by_values(picture) if form.figure_values else self._by_kind(place, picture)
        unlabelled = picture.matches(form.unlabelled_values) if form.unlabelled_values else marks.unlabelled
        if picture.clear is not None and marks.kind not in ("alpha", "values"):
            unlabelled = picture.clear if unlabelled is None else unlabelled | picture.clear
        if self.inverted:
            marks = dataclasses.replace(marks, matte=~marks.matte)
        # Published figures on Flowers 17 count its unlabelled pixels as ground; those on other sets leave them out.
        by_custom = form.unlabelled == "auto" and marks.kind == "flowers17" and not form.unlabelled_values
        return marks.leaving_out(unlabelled, by_custom or form.unlabelled == "ground")

    def _survey(self, files: list[Path | Frame]) -> None:
        seen, rims, whites = [], [], []
        for place, picture in sample(files):
            seen.append((place, found := self._clues(picture)))
            for kind, weight in found.items():
                self.votes[kind] += weight
            if picture.clear is not None or "soft" in found:
                whites.append(white_of(picture.level if picture.clear is None else np.asarray(picture.alpha)))
            if picture.level.min() < 128:  # a white mask tells nothing: it is an empty one if the set is inverted
                rims.append(_white_rim(picture, found))
        if self.votes.pop(clues.WHITE_STROKES, 0) * self.votes.pop(clues.BLACK_STROKES, 0):
            self.votes["trimap"] += clues.SURE
        chosen = [(place, max(found, key=found.__getitem__), self._choose(found)) for place, found in seen]
        refused = [(place, kind) for place, _, kind in chosen if kind in _REFUSED]
        if len(refused) > len(seen) / 2:
            raise _refusal(*refused[0])
        self.overruled = tuple(sorted({f"{alone} as {kind}" for _, alone, kind in chosen if alone != kind}))
        self.white = max(whites, default=None) if self.guessed else None
        self.inverted = not self.guessed and bool(rims) and float(np.mean(rims)) > _ROUND_THE_FRAME

    def _clues(self, picture: MaskPicture) -> clues.Clues:
        found = clues.clues_of(picture)
        if self.guessed and picture.is_grey and picture.clear is None and not clues.is_plain(picture):
            found = {"soft": clues.POSSIBLY} | found
        if self.guessed and found.get("alpha") == clues.SURE:  # a black signature cut out is no scribble
            return {"alpha": clues.SURE}
        readable = {kind: weight for kind, weight in found.items() if kind not in (clues.STEPPED, clues.NO_MASK)}
        return readable if self.guessed and readable else found

    def _choose(self, found: clues.Clues) -> str:
        return max(found, key=lambda kind: found[kind] * max(self.votes.get(kind, 0), found[kind]))

    def _by_kind(self, place: Path | Frame, picture: MaskPicture) -> Marks:
        kind = self._choose(self._clues(picture)) if self.form.mask_format == "auto" else self.form.mask_format
        if kind in _REFUSED:
            raise _refusal(place, kind)
        return marks_of(picture, kind, self.white)

    def _by_values(self, picture: MaskPicture) -> Marks:
        """Black or white as the figure holds for antialiased and lossy masks too."""
        named = {parse_value(value) for value in self.form.figure_values}
        dark, light = named <= {0, BLACK}, named <= {255, WHITE}
        if (dark or light) and picture.is_grey and clues.clues_of(picture).get("soft") == clues.SURE:
            return Marks("soft", ~picture.level if dark else picture.level)
        figure = picture.matches(self.form.figure_values)
        return Marks.hard("values", figure if picture.clear is None else figure & ~picture.clear)


def read_mask(path: str | os.PathLike[str], form: MaskFormat = AUTO) -> np.ndarray:
    """One mask by itself, upright. Of several, `vegan_tf.data.entries.find_entries` makes better sense."""
    return MaskReader(form).read(path if isinstance(path, Frame) else Path(path)).labels()


def sample(files: Iterable[Path | Frame]) -> Iterator[tuple[Path | Frame, MaskPicture]]:
    """Readable masks in a fixed random order, until `SURVEYED` of them were not blank."""
    order, telling = list(files), 0
    random.Random(0).shuffle(order)
    for place in order:
        try:
            picture = MaskPicture.read(place)
        except VeganError:  # it is named when its turn comes
            continue
        yield place, picture
        if (telling := telling + (len(picture.shares) != 1 or picture.clear is not None)) == SURVEYED:
            return


def _white_rim(picture: MaskPicture, found: clues.Clues) -> float:
    """The share of the frame that is figure, in a mask of two tones; 0 in any other."""
    kind = max(found, key=found.__getitem__)
    if not picture.is_grey or not (kind == "soft" or (kind == "labels" and len(picture.shares) <= 2)):
        return 0
    return float(np.mean(rim(picture.level) > picture.level.max() // 2))


def _refusal(place: Path | Frame, kind: str) -> VeganError:
    cause = "it is not a light figure on a dark ground; if it is a mask, give --figure_values"
    if kind != clues.NO_MASK:
        picture = MaskPicture.read(place)
        values = np.unique(picture.level if picture.numbers is None else picture.numbers)
        cause = f"it holds the values {', '.join(f'{value:.10g}' for value in values[:8])}; {_ADVICE}"
    return VeganError(f"cannot read {place} as a mask: {cause}")
