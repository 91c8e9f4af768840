"""A figure shown on its photo, for a person to judge."""

import numpy as np
from PIL import Image

from vegan_tf.data.photos import Photo
from vegan_tf.inference.growing import grow

OUTLINE = (255, 214, 0)
VEIL = (20, 30, 70)


def no_larger(image: Image.Image, side: int) -> Image.Image:
    """Shrunk to fit a square. Pillow's `thumbnail` may leave a thin picture no pixels."""
    scale = min(side / max(image.size), 1)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)


def overlay(photo: Photo, alpha: np.ndarray, side: int) -> Image.Image:
    picture = no_larger(Image.fromarray(photo.flat()), side)
    figure = Image.fromarray(alpha).resize(picture.size, Image.Resampling.BILINEAR)
    picture = Image.composite(picture, Image.blend(picture, Image.new("RGB", picture.size, VEIL), 0.6), figure)
    mask = np.asarray(figure) > 127
    picture.paste(OUTLINE, mask=Image.fromarray(grow(mask, max(picture.size) // 400 + 1) & ~mask))
    picture.info["icc_profile"] = photo.profile
    return picture
