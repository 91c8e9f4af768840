"""What goes behind a figure: an effect, a colour or a picture."""

import contextlib
import io
import os
import re

import numpy as np
from PIL import Image, ImageCms, ImageColor

from vegan_tf.data.decoding.rows import join_rows
from vegan_tf.data.photos import Photo, PhotoSource, read_photo
from vegan_tf.errors import VeganError

Background = PhotoSource | tuple[int, int, int]

LEAST_BLUR, MOST_BLUR = 0.25, 8


class NoColour(VeganError):
    """Text that names no colour."""


def chosen_effect(effect: str | None, background: Background | None, blur: float | None) -> str | None:
    """The effect that an edit's options name or imply. Those that do not go together are refused."""
    if blur is not None and not LEAST_BLUR <= blur <= MOST_BLUR:
        raise VeganError(f"the strength of the blur is from {LEAST_BLUR} to {MOST_BLUR}, not {blur}")
    if blur is not None and effect not in (None, "defocus"):
        raise VeganError(f"the blur is that of the effect defocus, not of {effect}")
    if (effect or blur) and background is not None:
        raise VeganError("an edit has an effect or a background, not both")
    return "defocus" if blur else effect


def read_background(background: Background) -> Photo:
    """A colour becomes an sRGB photo of one pixel. Text is a file's name if there is such a file, else a colour."""
    if isinstance(background, tuple | list):
        background = ",".join(map(str, background))
    if not isinstance(background, str):
        return read_photo(background)
    if os.path.isfile(path := os.path.expanduser(background)):
        return read_photo(path)
    try:
        return read_colour(background)
    except NoColour as error:
        advice = "give a picture's path, or a colour such as white, ffcc00 or 255,204,0"
        raise VeganError(f"the background {background!r} is neither a file nor a colour; {advice}") from error


def read_colour(background: str) -> Photo:
    text = re.sub(r"^(?=[0-9a-f]{6}$)", "#", background.lower().replace(" ", ""))
    try:
        colour = ImageColor.getrgb(re.sub(r"^\(?(\d+,\d+,\d+)\)?$", r"rgb(\1)", text))
    except ValueError as error:
        raise NoColour(f"the background {background!r} is no colour, such as white, ffcc00 or 255,204,0") from error
    if max(colour) > 255 or colour[3:] not in ((), (255,)):
        raise VeganError(f"the background colour {background!r} must be opaque, with values in 0..255")
    return Photo(np.array([[colour[:3]]], np.uint8))


def fit_background(background: Background, photo: Photo) -> np.ndarray:
    """uint8 [1, 1, 3] for a colour and [h, w, 3] for a picture, in the colour space of the photo's pixels."""
    ground = read_background(background)
    picture = Image.fromarray(ground.flat())
    if ground.profile != photo.profile:
        source, target = (
            io.BytesIO(p.profile) if p.profile else ImageCms.createProfile("sRGB") for p in (ground, photo)
        )
        with contextlib.suppress(ImageCms.PyCMSError):  # a camera's or scanner's profile cannot be converted to
            ImageCms.profileToProfile(picture, source, target, inPlace=True)
    height, width = (1, 1) if picture.size == (1, 1) else photo.pixels.shape[:2]
    scale = min(picture.width / width, picture.height / height)
    left, above = max(picture.width - width * scale, 0) / 2, max(picture.height - height * scale, 0) / 2

    def rows_of(rows: slice) -> np.ndarray:
        box = (left, above + rows.start * scale, picture.width - left, min(above + rows.stop * scale, picture.height))
        return np.asarray(picture.resize((width, rows.stop - rows.start), box=box))

    return join_rows(rows_of, height, width, 3)
