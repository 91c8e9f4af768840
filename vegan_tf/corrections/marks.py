"""What a person marks on a photo: points to keep, points to drop, and a box. All are in the upright photo's pixels."""

import dataclasses
import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

from vegan_tf.errors import VeganError

Point = tuple[int, int]
Box = tuple[int, int, int, int]
Points = Iterable[Sequence[float] | str] | Sequence[float] | str
"""Pairs of x and y, one such pair, or text such as `"120,80; 40,200"`."""

MOST_CLICKS = 200


@dataclasses.dataclass(frozen=True)
class Marks:
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()
    box: Box | None = None  # left, top, right and bottom, as `Image.crop` takes them

    def __post_init__(self) -> None:
        if both := set(self.keep) & set(self.drop):
            raise VeganError("the point {},{} is both kept and dropped; give it once".format(*min(both)))
        if (count := len(self.keep) + len(self.drop)) > MOST_CLICKS:
            raise VeganError(f"a photo takes at most {MOST_CLICKS} clicks, not {count}")

    @classmethod
    def parse(cls, keep: Points = (), drop: Points = (), box: Sequence[float] | str | None = None) -> Marks:
        return cls(_points(keep), _points(drop), None if box is None else _box(box))

    def __bool__(self) -> bool:
        return bool(self.keep or self.drop or self.box)

    def then(self, later: Marks) -> Marks:
        """A later click replaces one on the same pixel, and a later box the box."""
        again = {*later.keep, *later.drop}
        keep, drop = (tuple(point for point in points if point not in again) for points in (self.keep, self.drop))
        return Marks(keep + later.keep, drop + later.drop, later.box or self.box)

    def within(self, width: int, height: int) -> Marks:
        """With the box cut to the photo. A point outside it is refused."""
        size = f"the photo, which is {width} wide and {height} high"
        for x, y in (*self.keep, *self.drop):
            if not (0 <= x < width and 0 <= y < height):
                raise VeganError(f"the point {x},{y} lies outside {size}; a point is X,Y from the top left")
        if not self.box:
            return self
        left, top, right, bottom = self.box
        if left >= width or top >= height or right <= 0 or bottom <= 0:
            raise VeganError(f"the box {left},{top},{right},{bottom} lies outside {size}")
        return dataclasses.replace(self, box=(max(left, 0), max(top, 0), min(right, width), min(bottom, height)))


def _points(given: Points) -> tuple[Point, ...]:
    wanted = "a point is X,Y in pixels, such as 120,80"
    points = []
    for numbers in _groups(given, wanted):
        if len(numbers) % 2:
            raise VeganError(f"{wanted}, not {_shown(numbers)}")
        if all(0 <= number < 1 for number in numbers) and any(numbers):
            raise VeganError(f"{wanted}, and not in shares of the photo, as {_shown(numbers)} seems to be")
        points += [(math.floor(x), math.floor(y)) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
    return tuple(dict.fromkeys(points))


def _box(given: Sequence[float] | str) -> Box:
    wanted = "a box is LEFT,TOP,RIGHT,BOTTOM in pixels, such as 40,20,300,260"
    numbers = [number for group in _groups(given, wanted) for number in group]
    if len(numbers) != 4 or numbers[2] - numbers[0] < 1 or numbers[3] - numbers[1] < 1:
        raise VeganError(f"{wanted}, not {_shown(numbers)}")
    return math.floor(numbers[0]), math.floor(numbers[1]), math.ceil(numbers[2]), math.ceil(numbers[3])


def _groups(given: Any, wanted: str) -> list[list[float]]:
    """The numbers of each pair or text. Bare numbers are one group."""
    try:
        items = [given] if isinstance(given, str) else list(given)
        items = [items] if items and isinstance(items[0], Real) else items
        words = (re.findall(r"[^\s,;()\[\]x]+", item) if isinstance(item, str) else item for item in items)
        groups = [[float(word) for word in group] for group in words]
    except (TypeError, ValueError) as error:
        raise VeganError(f"{wanted}, not {str(given)[:60]}") from error
    if not all(math.isfinite(number) for group in groups for number in group):
        raise VeganError(f"{wanted}, not {str(given)[:60]}")
    return groups


def _shown(numbers: list[float]) -> str:
    return ",".join(f"{number:g}" for number in numbers[:8])
