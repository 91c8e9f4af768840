"""How far to trust a mask, judged without labels."""

import tensorflow as tf

from vegan_tf.effects import frame_mean


def quality(alpha: tf.Tensor, refined: tf.Tensor) -> tf.Tensor:
    """A score in 0..1 for each photo, [batch], from its alpha before and after binarization's refinement."""
    sure = tf.reduce_mean(tf.cast((alpha > 0.98) & (refined > 0.5), tf.float32), axis=[1, 2, 3])
    possible = tf.reduce_mean(tf.cast((alpha > 0.02) | (refined > 0.5), tf.float32), axis=[1, 2, 3])
    # What passes for the figure in a photo with no subject is often a stretch of ground that runs off the frame.
    return sure / (possible + 0.004) * tf.clip_by_value(1.4 - 2 * frame_mean(refined), 0.0, 1.0)
