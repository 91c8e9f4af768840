"""What each kind of mask means by its pixels."""

import dataclasses

import numpy as np
from PIL import Image

from vegan_tf.data.masks.picture import BLACK, WHITE, Colour, MaskPicture

FLOWER, SCREEN, VOC_VOID = (128, 0, 0), (0, 0, 254), (224, 224, 192)


@dataclasses.dataclass(frozen=True, eq=False)
class Marks:
    """A mask as it was read."""

    kind: str
    matte: np.ndarray  # uint8 [h, w]: 255 in the figure, and between where the mask is soft
    unlabelled: np.ndarray | None = None  # bool [h, w]

    @classmethod
    def hard(cls, kind: str, figure: np.ndarray, unlabelled: np.ndarray | None = None) -> Marks:
        return cls(kind, figure * np.uint8(255), unlabelled)

    def labels(self) -> np.ndarray:
        """int8 [h, w]: 1 figure, 0 ground, -1 unlabelled."""
        labels = (self.matte > 127).astype(np.int8)
        if self.unlabelled is not None:
            labels[self.unlabelled] = -1
        return labels

    def leaving_out(self, unlabelled: np.ndarray | None, as_ground: bool) -> Marks:
        matte = self.matte if unlabelled is None else self.matte * ~unlabelled
        return Marks(self.kind, matte, None if as_ground else unlabelled)


def marks_of(picture: MaskPicture, kind: str, white: int | None = None) -> Marks:
    """`white` is the level of the figure in a soft mask or an alpha; by default, the picture's own."""
    level = picture.level
    match kind:
        case "alpha":
            alpha = np.full_like(level, 255) if picture.alpha is None else picture.alpha
            return Marks(kind, _scaled(alpha, white or white_of(alpha)))
        case "grey":
            return Marks(kind, level)
        case "trimap":
            return Marks.hard(kind, level > 191, (level > 63) & (level <= 191))
        case "labels":
            return Marks.hard(kind, ~picture.equals(BLACK), picture.equals(VOC_VOID))
        case "flowers17":
            return Marks.hard(kind, picture.equals(FLOWER), picture.equals(BLACK))
        case "blue_screen":
            return Marks.hard(kind, _off_screen(picture))
    tones = None if picture.is_grey else two_tones(picture)
    if tones in (None, (BLACK, WHITE)):
        level = level if picture.is_grey else _luma(picture)
        return Marks(kind, _scaled(level, white or white_of(level)))
    return Marks.hard(kind, picture.distance(tones[1]) < picture.distance(tones[0]))


def white_of(level: np.ndarray) -> int:
    """The level of a dim but even figure; otherwise 255, so that a faint map stays faint."""
    lighter = level[level > level.max() // 2]
    if not lighter.size or lighter.size == level.size or level.max() > 191:
        return 255
    usual = int(np.median(lighter))
    return usual if usual >= 8 and np.mean(np.abs(lighter.astype(int) - usual) <= 0.15 * usual) > 0.8 else 255


def two_tones(picture: MaskPicture) -> tuple[Colour, Colour] | None:
    """The ground's colour and the figure's, if the picture is a light figure on a dark ground."""
    luma = _luma(picture)
    black, white = luma < 8, luma > 247
    if black.all() or white.all() or (black.any() and white.any() and np.mean(black | white) > 0.5):
        return BLACK, WHITE
    lighter = luma > (int(luma.min()) + int(luma.max())) / 2
    sides = (picture.pixels[::2, ::2][side[::2, ::2]] for side in (~lighter, lighter))
    dark, light = (tuple(np.median(side, axis=0)) if len(side) else WHITE for side in sides)
    near = np.mean(np.minimum(picture.distance(dark), picture.distance(light)) < 12)
    return (dark, light) if luma.min() <= 47 and max(dark) <= 95 and near >= 0.8 else None


def _luma(picture: MaskPicture) -> np.ndarray:
    return np.asarray(Image.fromarray(picture.pixels).convert("L"))


def _scaled(level: np.ndarray, white: int) -> np.ndarray:
    return level if white == 255 else np.minimum(np.arange(256) * 255 // white, 255).astype(np.uint8)[level]


def _off_screen(picture: MaskPicture) -> np.ndarray:
    """JPEG smears the figure's colour onto the screen, so at the edge the cut is half way to the colour inside."""
    distance = picture.distance(SCREEN)
    padded = np.pad(distance, 2, mode="edge")
    shifts = [padded[y : y + distance.shape[0], x : x + distance.shape[1]] for y in range(5) for x in range(5)]
    inside = np.minimum.reduce(shifts) > 48
    return inside | (distance > np.maximum(48, np.maximum.reduce(shifts) // 2))
