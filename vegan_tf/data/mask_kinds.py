"""The ways that a picture can mark a figure, and how to tell them apart. Pixels are uint8 [h, w, 3]."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

from vegan_tf.errors import VeganError

KINDS = ("auto", "grey", "trimap", "labels", "alpha", "flowers17", "blue_screen")

Colour = tuple[int, ...]

_BLACK, _WHITE, _FLOWER, _SCREEN = (0, 0, 0), (255, 255, 255), (128, 0, 0), (0, 0, 254)
_FLOWERS17 = {_BLACK, _FLOWER, (0, 128, 0), (128, 128, 0), (0, 0, 128)}
_VOC_VOID = (224, 224, 192)
_CUB_VOTES = {0, 51, 102, 153, 204, 255}
_FAINT = 32
"""No eye tells a level up to this from black: it is a label's number, or noise."""


def detect(pixels: np.ndarray, alpha: np.ndarray | None) -> str:
    """One of `KINDS`, or `soft`: a light figure on a dark ground with blurred or noisy edges."""
    if alpha is not None:
        return "alpha"
    found = Image.fromarray(pixels).getcolors(256) or []
    shares = {tuple(np.ravel(colour).tolist()): count * 3 / pixels.size for count, colour in found}
    if shares and all(len(set(colour)) == 1 for colour in shares):
        return _grey_kind(pixels, {colour[0]: share for colour, share in shares.items()})
    # Flowers 17 has the palette of PASCAL VOC and labelme, whose black is the ground and so takes more of the picture.
    if len(shares) > 2 and _FLOWER in shares and _FLOWERS17.issuperset(shares) and shares.get(_BLACK, 0) < 0.6:
        return "flowers17"
    if _BLACK in shares and not any(0 < max(colour) <= _FAINT for colour in shares):
        return "labels" if len(shares) <= 2 or _VOC_VOID in shares or _has_plateaus(pixels) else "soft"
    on_screen = _distance(pixels, _SCREEN) < 8
    blue_on_black = np.mean(on_screen | (_distance(pixels, _BLACK) < 16)) > 0.85 and not on_screen[0].all()
    return "blue_screen" if on_screen.mean() > 0.02 and not blue_on_black else "soft"


def split(kind: str, pixels: np.ndarray, alpha: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The figure, and the unlabelled pixels if the kind has any: bool [h, w]."""
    level = pixels[..., 0]
    match kind:
        case "alpha":
            return np.ones(level.shape, bool) if alpha is None else alpha > alpha.max() // 2, None
        case "grey":
            return level > 127, None
        case "trimap":
            return level > 191, (level > 63) & (level <= 191)
        case "labels":
            return ~_equals(pixels, _BLACK), _equals(pixels, _VOC_VOID)
        case "flowers17":
            return _equals(pixels, _FLOWER), _equals(pixels, _BLACK)
        case "blue_screen":
            return _off_screen(pixels), None
    return _lighter_part(pixels), None


def matches(pixels: np.ndarray, values: Sequence[str | int]) -> np.ndarray:
    return np.logical_or.reduce([_equals(pixels, to_colour(value)) for value in values])


def to_colour(value: str | int) -> Colour:
    text = str(value).strip()
    if re.fullmatch("#[0-9a-fA-F]{6}", text):
        return tuple(bytes.fromhex(text[1:]))
    if re.fullmatch("[0-9]{1,3}", text) and int(text) < 256:
        return (int(text),) * 3
    raise VeganError(f"expected a grey level from 0 to 255 or a colour such as #800000, found {text!r}")


def _grey_kind(pixels: np.ndarray, shares: dict[int, float]) -> str:
    levels = sorted(shares)
    faint = [level for level in levels if 0 < level <= _FAINT]
    if levels in ([0, 127, 255], [0, 128, 255], [127, 255], [128, 255]):
        return "trimap"
    if levels == [1] or (levels[0] == 0 and (len(levels) == 2 or levels[-1] <= _FAINT)):
        return "labels"
    if _CUB_VOTES.issuperset(levels):
        return "grey"
    # Such as Oxford Pets' 1, 2 and 3, or 0 and 1 with 255 for unlabelled.
    numbered = set(levels) <= {0, *faint, 255} and sum(map(shares.__getitem__, faint)) > shares.get(255, 0) / 4
    stepped = not faint and 1 < len(levels) <= _FAINT and _has_plateaus(pixels)
    if stepped and levels[0] == 0 and levels[-1] < 255:
        return "labels"
    if numbered or (stepped and len(levels) > 2):
        listed = ", ".join(map(str, levels[:8]))
        raise VeganError(f"it holds the values {listed}; say which is which with --figure_values, --unlabelled_values")
    return "soft"


def _has_plateaus(pixels: np.ndarray) -> bool:
    """Whether the colours between the darkest and the lightest fill regions, as labels do, and not just edges."""
    codes = pixels @ np.array([1, 257, 65793], np.int32)
    inner = codes[1:-1, 1:-1]
    between = (inner > codes.min()) & (inner < codes.max())
    flat = (inner == codes[2:, 1:-1]) & (inner == codes[:-2, 1:-1]) & (inner == codes[1:-1, 2:])
    return bool(np.sum(between & flat & (inner == codes[1:-1, :-2])) > np.sum(between) / 4)


def _lighter_part(pixels: np.ndarray) -> np.ndarray:
    """The pixels nearer to the figure's colour than to the ground's."""
    luma = np.asarray(Image.fromarray(pixels).convert("L"))
    black, white = luma < 8, luma > 247
    if black.all() or white.all() or (black.any() and white.any() and np.mean(black | white) > 0.5):
        return luma > 127
    lighter = luma > (int(luma.min()) + int(luma.max())) / 2
    sides = (pixels[::2, ::2][side[::2, ::2]] for side in (~lighter, lighter))
    dark, light = (tuple(np.median(side, axis=0)) if len(side) else _WHITE for side in sides)
    from_dark, from_light = _distance(pixels, dark), _distance(pixels, light)
    if luma.min() > 47 or max(dark) > 95 or np.mean(np.minimum(from_dark, from_light) < 12) < 0.8:
        raise VeganError("it is not a light figure on a dark ground; if it is a mask, give --figure_values")
    return from_light < from_dark


def _off_screen(pixels: np.ndarray) -> np.ndarray:
    """JPEG smears the figure's colour onto the screen, so at the edge the cut is half way to the colour inside."""
    from scipy import ndimage  # not paid for by `--help`

    distance = _distance(pixels, _SCREEN)
    inside = ndimage.minimum_filter(distance, 5) > 48
    return inside | (distance > np.maximum(48, ndimage.maximum_filter(distance, 5) // 2))


def _distance(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    """The largest difference in any channel: [h, w]."""
    red, green, blue = (np.abs(pixels[..., i].astype(np.int16) - int(colour[i])) for i in range(3))
    return np.maximum(np.maximum(red, green), blue)


def _equals(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    return (pixels[..., 0] == colour[0]) & (pixels[..., 1] == colour[1]) & (pixels[..., 2] == colour[2])
