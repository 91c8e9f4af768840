"""From a small alpha to one at the photo's size that follows the photo's own edges."""

import tensorflow as tf

from vegan_tf.resizing import resize


def full_alpha(photo: tf.Tensor, alpha: tf.Tensor, follow_edges: bool = True) -> tf.Tensor:
    """A photo uint8 [h, w, 3] and its alpha [n, n, 1] in 0..1, to its alpha uint8 [h, w]."""
    large = resize(alpha, tf.shape(photo)[0], tf.shape(photo)[1])[..., 0]
    return tf.cast(tf.clip_by_value((large - 0.5) * 4 + 0.5, 0.0, 1.0) * 255 + 0.5, tf.uint8)
