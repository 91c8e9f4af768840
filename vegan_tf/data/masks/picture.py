"""A mask file's own values, with no colour profile, gamma or scaling between them and their meaning."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vegan_tf.data.decoding.depth import eight_bit
from vegan_tf.data.photos import Frame, read_stored
from vegan_tf.errors import VeganError

Colour = tuple[int, ...]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)

FAINT = 32
"""No eye tells a level up to this from black: it is a label's number, or noise."""


@dataclasses.dataclass(frozen=True, eq=False)
class MaskPicture:
    pixels: np.ndarray  # uint8 [h, w, 3]
    alpha: np.ndarray | None = None  # uint8 [h, w], if the file can hold transparency
    numbers: np.ndarray | None = None  # [h, w]: the stored numbers, where the pixels do not show them

    @classmethod
    def read(cls, place: Path | Frame) -> MaskPicture:
        stored = read_stored(place)
        colours, numbers = stored.colours, None
        if isinstance(colours, Image.Image):
            if colours.mode == "P":
                numbers = np.asarray(colours)
                colours = colours if any(colours.getpalette() or ()) else Image.fromarray(numbers)
        else:
            if colours.ndim == 2 or (colours == colours[..., :1]).all():
                numbers = np.atleast_3d(colours)[..., 0]
            colours = Image.fromarray(eight_bit(colours[..., :3]) if numbers is None else _levels(numbers))
        return cls(np.asarray(colours.convert("RGB")), stored.alpha, numbers)

    @property
    def level(self) -> np.ndarray:
        return self.pixels[..., 0]

    @functools.cached_property
    def is_grey(self) -> bool:
        return bool((self.level == self.pixels[..., 1]).all() and (self.level == self.pixels[..., 2]).all())

    @functools.cached_property
    def shares(self) -> dict[Colour, float]:
        """Of the picture, for each of its colours; empty if it has over 256."""
        found = Image.fromarray(self.pixels).getcolors(256) or []
        return {tuple(np.ravel(colour).tolist()): count / self.level.size for count, colour in found}

    @functools.cached_property
    def clear(self) -> np.ndarray | None:
        """Editors and resizing leave a few pixels of an opaque mask just short of opaque; those do not count."""
        return self.alpha < 128 if self.alpha is not None and self.alpha.min() < 128 else None

    def distance(self, colour: Colour) -> np.ndarray:
        """The largest difference in any channel: [h, w]."""
        red, green, blue = (np.abs(self.pixels[..., i].astype(np.int16) - int(colour[i])) for i in range(3))
        return np.maximum(np.maximum(red, green), blue)

    def equals(self, colour: Colour) -> np.ndarray:
        return (self.level == colour[0]) & (self.pixels[..., 1] == colour[1]) & (self.pixels[..., 2] == colour[2])

    def matches(self, values: Sequence[str | int]) -> np.ndarray:
        """A number is a grey level, a number of over 8 bits, or the index of a colour in a palette."""
        found = np.zeros(self.level.shape, bool)
        for value in map(parse_value, values):
            if isinstance(value, tuple):
                found |= self.equals(value)
            elif self.numbers is None or (self.numbers.dtype == np.uint8 and self.is_grey):
                found |= self.equals((value,) * 3)
            else:
                found |= self.numbers == value
        return found


def parse_value(value: str | int) -> Colour | int:
    if re.fullmatch("#[0-9a-fA-F]{6}", text := str(value)):
        return tuple(bytes.fromhex(text[1:]))
    if re.fullmatch("-?[0-9]{1,10}", text):
        return int(text)
    raise VeganError(f"expected a number such as 255 or a colour such as #800000, found {text!r}")


def has_plateaus(codes: np.ndarray) -> bool:
    """Whether the values of [h, w] between the least and the greatest fill regions, as labels do, not just edges."""
    inner = codes[1:-1, 1:-1]
    between = (inner > codes.min()) & (inner < codes.max())
    flat = (inner == codes[2:, 1:-1]) & (inner == codes[:-2, 1:-1]) & (inner == codes[1:-1, 2:])
    return bool(np.sum(between & flat & (inner == codes[1:-1, :-2])) > np.sum(between) / 4)


def rim(values: np.ndarray) -> np.ndarray:
    """The values along the frame."""
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _levels(numbers: np.ndarray) -> np.ndarray:
    """Numbers of over 8 bits as uint8. Labels such as 1 and 300 are numbered anew, since scaling would merge them."""
    numbers = np.nan_to_num(numbers)
    distinct = np.unique(numbers)
    if numbers.dtype.kind == "b" or (distinct != distinct.round()).any():
        return eight_bit(numbers)
    if distinct[0] >= 0 and distinct[-1] <= 255:
        return numbers.astype(np.uint8)
    if distinct[0] < 0:  # by custom, unlabelled
        return np.select([numbers < 0, numbers > 0], [128, 255]).astype(np.uint8)
    scaled, full = eight_bit(numbers), distinct[-1] in (1023, 4095, 16383, 65280, 65535)
    if (full and not ((numbers > 0) & (scaled == 0)).any()) or (len(distinct) > FAINT and not has_plateaus(numbers)):
        return scaled
    ranks = np.minimum(np.searchsorted(distinct, numbers) + (distinct[0] > 0), 2 + FAINT * (distinct[0] > 0))
    return np.where(numbers == 65535, 255, ranks).astype(np.uint8)
