"""Masks as people and publishers save them, read as int8 [h, w]: 1 figure, 0 ground, -1 left out of the score."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence

import numpy as np
from PIL import ExifTags, Image

from vegan_tf.data import mask_kinds
from vegan_tf.data.pairing import pair_masks
from vegan_tf.data.photos import open_header, read_header, read_photo
from vegan_tf.errors import VeganError, unknown

__all__ = ["MaskFormat", "decode_mask", "pair_masks", "read_mask", "read_soft_mask"]

UNLABELLED = ("auto", "ground", "ignore")


@dataclasses.dataclass(frozen=True)
class MaskFormat:
    """How to read a mask. The fields are `vegan_eval`'s flags; the values are grey levels or `#rrggbb`."""

    mask_format: str = "auto"
    unlabelled: str = "auto"
    figure_values: Sequence[str | int] = ()
    unlabelled_values: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        for name, known in (("mask_format", mask_kinds.KINDS), ("unlabelled", UNLABELLED)):
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)
        for value in (*self.figure_values, *self.unlabelled_values):
            mask_kinds.to_colour(value)


AUTO = MaskFormat()


def read_mask(path: str | os.PathLike[str], form: MaskFormat = AUTO) -> np.ndarray:
    """The upright mask, int8 [h, w]."""
    return decode_mask(path, form)[0]


def decode_mask(path: str | os.PathLike[str], form: MaskFormat = AUTO) -> tuple[np.ndarray, str]:
    """`read_mask`, and the kind of mask that the file was read as."""
    pixels, alpha = _read(path)
    try:
        if form.figure_values:
            kind, figure, unlabelled = "values", mask_kinds.matches(pixels, form.figure_values), None
        else:
            kind = mask_kinds.detect(pixels, alpha) if form.mask_format == "auto" else form.mask_format
            figure, unlabelled = mask_kinds.split(kind, pixels, alpha)
    except VeganError as error:
        raise VeganError(f"cannot read {path} as a mask: {error}") from error
    if form.unlabelled_values:
        unlabelled = mask_kinds.matches(pixels, form.unlabelled_values)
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
    try:
        return (read_mask(path) == 1) * np.uint8(255)
    except VeganError:
        if read_header(path).mode != "RGBA":
            raise
        return np.full_like(grey, 255)  # a cut-out from which nothing was cut


def _read(path: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """The upright pixels, uint8 [h, w, 3], and the alpha if there is one."""
    mode, source = read_header(path).mode, None
    if mode.startswith(("I", "F", "P")):
        with contextlib.suppress(OSError, ValueError, SyntaxError), open(path, "rb") as file:  # `read_photo` says why
            source = _small_numbers(open_header(file))
    photo = read_photo(path if source is None else source, name=os.fspath(path))
    # Editors and resizing leave a few pixels of an opaque mask just short of opaque.
    return photo.pixels, photo.alpha if photo.alpha is not None and photo.alpha.min() < 128 else None


def _small_numbers(image: Image.Image) -> Image.Image | None:
    """The file's own numbers, where a photo's reading would wipe them out: 0/1 or 0/255 at 16 bits, or no palette."""
    values = np.asarray(image)
    if image.mode.startswith("P"):
        lost = not any(image.getpalette() or ()) and not image.has_transparency_data
    else:
        lost = values.min() >= 0 and values.max() <= 255 and (image.mode != "F" or values.max() > 1)
    if not lost:
        return None
    numbers = Image.fromarray(values.astype(np.uint8))
    numbers.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return numbers
