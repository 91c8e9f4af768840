"""Masks as people and publishers save them, read as int8 [h, w]: 1 figure, 0 ground, -1 left out of the score."""

import dataclasses
import os
import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

from vegan_tf.data.pairing import pair_masks
from vegan_tf.data.photos import read_header, read_photo
from vegan_tf.errors import VeganError, unknown

__all__ = ["MaskFormat", "decode_mask", "pair_masks", "read_mask", "read_soft_mask"]

KINDS = ("auto", "grey", "trimap", "labels", "alpha", "flowers17", "blue_screen")
UNLABELLED = ("auto", "ground", "ignore")

Colour = tuple[int, ...]

_BLACK, _WHITE, _FLOWER, _SCREEN = (0, 0, 0), (255, 255, 255), (128, 0, 0), (0, 0, 254)
_FLOWERS17 = {_BLACK, _FLOWER, (0, 128, 0), (128, 128, 0), (0, 0, 128)}
_VOC_VOID = (224, 224, 192)
_MOST_LABELS = 32


@dataclasses.dataclass(frozen=True)
class MaskFormat:
    """How to read a mask. The fields are `vegan_eval`'s flags; the values are grey levels or `#rrggbb`."""

    mask_format: str = "auto"
    unlabelled: str = "auto"
    figure_values: Sequence[str | int] = ()
    unlabelled_values: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        for name, known in (("mask_format", KINDS), ("unlabelled", UNLABELLED)):
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)
        for value in (*self.figure_values, *self.unlabelled_values):
            _colour(value)


AUTO = MaskFormat()


def read_mask(path: str | os.PathLike[str], form: MaskFormat = AUTO) -> np.ndarray:
    """The upright mask, int8 [h, w]."""
    return decode_mask(path, form)[0]


def decode_mask(path: str | os.PathLike[str], form: MaskFormat = AUTO) -> tuple[np.ndarray, str]:
    """`read_mask`, and the kind of mask that the file was read as."""
    pixels, alpha = _read(path)
    try:
        kind = "values" if form.figure_values else form.mask_format
        kind = _kind(pixels, alpha) if kind == "auto" else kind
        figure, unlabelled = _split(kind, pixels, alpha, form)
    except VeganError as error:
        raise VeganError(f"cannot read {path} as a mask: {error}") from error
    if form.unlabelled_values:
        unlabelled = _matches(pixels, form.unlabelled_values)
    mask = figure.astype(np.int8)
    if unlabelled is not None:
        # Published figures on Flowers 17 count its unlabelled pixels as ground; those on other sets leave them out.
        by_custom = form.unlabelled == "auto" and kind == "flowers17" and not form.unlabelled_values
        mask[unlabelled] = 0 if by_custom or form.unlabelled == "ground" else -1
    return mask, kind


def read_soft_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """Another tool's result as uint8 [h, w], 255 for figure: a cut-out's alpha, a grey map, or any other mask."""
    pixels, alpha = _read(path)
    if alpha is not None:
        return alpha
    grey = pixels[..., 0]
    if (grey == pixels[..., 1]).all() and (grey == pixels[..., 2]).all():
        return grey * np.uint8(255) if grey.max() == 1 else grey
    return (read_mask(path) == 1) * np.uint8(255)


def _read(path: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray | None]:
    if read_header(path).mode.startswith("I"):
        # A deep file may hold 0/1, 0/255 or labels, which scaling to 8 bits would wipe out.
        read_photo(path)  # names a damaged file
        with Image.open(path) as image:
            values = np.asarray(image)
        if values.min() >= 0 and values.max() <= 255:
            return read_photo(values.astype(np.uint8)).pixels, None
    photo = read_photo(path)
    return photo.pixels, photo.alpha


def _kind(pixels: np.ndarray, alpha: np.ndarray | None) -> str:
    if alpha is not None:
        return "alpha"
    found = Image.fromarray(pixels).getcolors(256) or []
    shares = {tuple(np.ravel(colour).tolist()): count * 3 / pixels.size for count, colour in found}
    if shares and all(len(set(colour)) == 1 for colour in shares):
        return _grey_kind(sorted(colour[0] for colour in shares))
    # Flowers 17 has the palette of PASCAL VOC and labelme, whose black is the ground and so takes more of the picture.
    if len(shares) > 2 and _FLOWER in shares and _FLOWERS17.issuperset(shares) and shares.get(_BLACK, 0) < 0.6:
        return "flowers17"
    on_screen = _distance(pixels, _SCREEN) < 8
    blue_on_black = np.mean(on_screen | (_distance(pixels, _BLACK) < 16)) > 0.85 and not on_screen[0].all()
    if on_screen.mean() > 0.02 and not blue_on_black and not 1 < len(shares) <= _MOST_LABELS:
        return "blue_screen"
    return "labels" if 0 < len(shares) <= _MOST_LABELS and _BLACK in shares else "grey"


def _grey_kind(levels: list[int]) -> str:
    if levels in ([0, 127, 255], [0, 128, 255], [127, 255], [128, 255]):
        return "trimap"
    if levels == [1] or (levels[0] == 0 and len(levels) == 2):
        return "labels"
    if levels[0] == 0 and levels[-1] <= _MOST_LABELS and len(levels) > 1:
        return "labels"
    if len(levels) > 1 and all(level <= _MOST_LABELS or level == 255 for level in levels) and levels != [0, 255]:
        listed = ", ".join(map(str, levels[:8]))
        raise VeganError(f"it holds the values {listed}; say which is which with --figure_values, --unlabelled_values")
    return "grey"


def _split(
    kind: str, pixels: np.ndarray, alpha: np.ndarray | None, form: MaskFormat
) -> tuple[np.ndarray, np.ndarray | None]:
    """The figure and the unlabelled pixels, as bool [h, w]."""
    if kind == "values":
        return _matches(pixels, form.figure_values), None
    if kind == "alpha":
        if alpha is None:
            return np.ones(pixels.shape[:2], bool), None
        return alpha > alpha.max() // 2, None
    if kind == "flowers17":
        return _equals(pixels, _FLOWER), _equals(pixels, _BLACK)
    if kind == "labels":
        return ~_equals(pixels, _BLACK), _equals(pixels, _VOC_VOID)
    if kind == "blue_screen":
        # JPEG stores colour at half size, so the screen's blue bleeds; a figure's edge is about this far from it.
        return _distance(pixels, _SCREEN) > 56, None
    if kind == "trimap":
        return pixels[..., 0] > 191, (pixels[..., 0] > 63) & (pixels[..., 0] <= 191)
    return _soft_figure(pixels, check=form.mask_format == "auto"), None


def _soft_figure(pixels: np.ndarray, check: bool) -> np.ndarray:
    """Light on dark, with soft or noisy edges: the pixels nearer to the lightest colour than to the darkest."""
    luma = np.asarray(Image.fromarray(pixels).convert("L"))
    if np.array_equal(luma, pixels[..., 0]) and np.array_equal(luma, pixels[..., 2]):
        figure, fits = luma > 127, np.mean((luma < 8) | (luma > 247)) > 0.25
    else:
        brighter = luma > (int(luma.min()) + int(luma.max())) / 2
        dark, light = (
            tuple(np.median(pixels[side], axis=0)) if side.any() else _WHITE for side in (~brighter, brighter)
        )
        from_dark, from_light = _distance(pixels, dark), _distance(pixels, light)
        figure = from_light < from_dark
        fits = luma.min() < 48 and max(dark) < 96 and np.mean(np.minimum(from_dark, from_light) < 12) > 0.8
    if check and not fits:
        raise VeganError("it is not a light figure on a dark ground; if it is a mask, give --figure_values")
    return figure


def _distance(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    """The largest difference in any channel: [h, w]."""
    red, green, blue = (np.abs(pixels[..., i].astype(np.int16) - int(colour[i])) for i in range(3))
    return np.maximum(np.maximum(red, green), blue)


def _equals(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    return (pixels[..., 0] == colour[0]) & (pixels[..., 1] == colour[1]) & (pixels[..., 2] == colour[2])


def _matches(pixels: np.ndarray, values: Sequence[str | int]) -> np.ndarray:
    return np.logical_or.reduce([_equals(pixels, _colour(value)) for value in values])


def _colour(value: str | int) -> Colour:
    text = str(value).strip()
    if re.fullmatch("#[0-9a-fA-F]{6}", text):
        return tuple(bytes.fromhex(text[1:]))
    if re.fullmatch("[0-9]{1,3}", text) and int(text) < 256:
        return (int(text),) * 3
    raise VeganError(f"expected a grey level from 0 to 255 or a colour such as #800000, found {text!r}")
