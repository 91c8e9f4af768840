"""Cut-outs and edits at the photo's size, in TensorFlow ops."""

import tensorflow as tf

from vegan_tf.editor import blend
from vegan_tf.effects import Effect


def flatten(pixels: tf.Tensor, own_alpha: tf.Tensor) -> tf.Tensor:
    """`Photo.flat` inside a graph: pixels uint8 [h, w, 3] over white by their alpha uint8 [h, w]."""
    weight = tf.cast(own_alpha, tf.float32)[..., None] / 255
    return tf.cast(blend(tf.cast(pixels, tf.float32), 255.0, weight) + 0.5, tf.uint8)


def cutout(pixels: tf.Tensor, alpha: tf.Tensor, own_alpha: tf.Tensor | None = None) -> tf.Tensor:
    """Pixels uint8 [h, w, 3], the figure's alpha and the photo's own uint8 [h, w], to RGBA uint8 [h, w, 4]."""
    alpha = (alpha if own_alpha is None else tf.minimum(alpha, own_alpha))[..., None]
    return tf.concat([pixels * tf.cast(alpha > 0, tf.uint8), alpha], axis=-1)


def edit(photo: tf.Tensor, cut: tf.Tensor, effect: Effect) -> tf.Tensor:
    """The photo uint8 [h, w, 3] with its cut-out over the effect: uint8 [h, w, 3]."""
    cut = tf.cast(cut, tf.float32)[None]
    ground = effect.backdrop(tf.cast(photo, tf.float32)[None], cut[..., 3:] / 255)
    return tf.cast(blend(cut[..., :3], ground, cut[..., 3:] / 255)[0] + 0.5, tf.uint8)
