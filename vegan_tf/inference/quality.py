"""How far to trust a mask, judged without labels."""

import tensorflow as tf


def quality(alpha: tf.Tensor, refined: tf.Tensor) -> tf.Tensor:
    """A score in 0..1 for each photo, [batch], from its alpha before and after binarization's refinement."""
    sure = tf.reduce_mean(tf.cast((alpha > 0.9) & (refined > 0.5), tf.float32), axis=[1, 2, 3])
    possible = tf.reduce_mean(tf.cast((alpha > 0.1) | (refined > 0.5), tf.float32), axis=[1, 2, 3])
    return sure / (possible + 0.002)
