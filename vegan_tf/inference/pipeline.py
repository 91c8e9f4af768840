"""The one builder of photo-to-mask. An export traces these stages in float32; `Stages` runs them for speed.

small = shrink(flatten(pixels, own_alpha), size)        one photo
ver, refined, score = predict(generator, batch of small, binarization)
alpha = full_alpha(flat photo, refined)                 one photo; its mask is `to_mask(alpha, own_alpha)`
cut = cutout(pixels, alpha, own_alpha); edit(flat photo, cut, effect)
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from vegan_tf.binarization import bilateral
from vegan_tf.binarization.edges import full_alpha
from vegan_tf.editor import to_alpha
from vegan_tf.inference.compositing import cutout, edit, flatten
from vegan_tf.inference.quality import quality
from vegan_tf.models.base import Generator
from vegan_tf.resizing import resize

__all__ = ["Prediction", "binarize", "cutout", "edit", "flatten", "full_alpha", "predict", "shrink", "to_mask"]


class Prediction(NamedTuple):
    ver: tf.Tensor  # [batch, size, size, 1] in -1..1
    refined: tf.Tensor  # the alpha after binarization's refinement, like `ver` but in 0..1
    score: tf.Tensor  # [batch] in 0..1


def shrink(photo: tf.Tensor, size: int) -> tf.Tensor:
    """A photo uint8 [h, w, 3] as the generator takes it: [size, size, 3] in 0..255."""
    return resize(photo, size, size)


def predict(generator: Generator, small: tf.Tensor, binarization: str) -> Prediction:
    """For photos [batch, size, size, 3] from `shrink`."""
    return binarize(small, generator(small), binarization, generator.settings.editor)


def binarize(small: tf.Tensor, ver: tf.Tensor, binarization: str, editor: str) -> Prediction:
    """The half of `predict` after the generator. `superpixels` calls Python, so it cannot be exported."""
    alpha = refined = to_alpha(ver, editor)
    if binarization == "bilateral":
        refined = bilateral.refine(small, alpha)
    elif binarization == "superpixels":
        refined = tf.ensure_shape(tf.numpy_function(_by_superpixels, [small, ver], tf.float32), ver.shape)
    return Prediction(ver, refined, quality(alpha, refined))


def to_mask(alpha: tf.Tensor, own_alpha: tf.Tensor | None = None) -> tf.Tensor:
    """The figure's alpha and the photo's own, uint8 [h, w], to a mask of 0 and 255."""
    return tf.cast((alpha if own_alpha is None else tf.minimum(alpha, own_alpha)) > 127, tf.uint8) * 255


def _by_superpixels(small: np.ndarray, ver: np.ndarray) -> np.ndarray:
    from vegan_tf.binarization.superpixels import superpixel_mask  # scikit-image is slow to import

    masks = [superpixel_mask(photo.round().astype(np.uint8), v[..., 0]) for photo, v in zip(small, ver, strict=True)]
    return np.array(masks, np.float32)[..., None]
