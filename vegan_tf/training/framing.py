"""Matched framing. Real samples are framed unlike the inputs, and a critic that could see that would teach it."""

import tensorflow as tf

from vegan_tf.editor import blend
from vegan_tf.effects import Effect


def match_framing(samples: tf.Tensor, sample_alpha: tf.Tensor, alpha: tf.Tensor, effect: Effect) -> tf.Tensor:
    """The samples [batch, n, n, 3], scaled and shifted until their figures have the area and centre of `alpha`'s,
    with the exact effect on their ground."""
    (from_area, from_centre), (to_area, to_centre) = _moments(sample_alpha), _moments(alpha)
    stretch = tf.clip_by_value(tf.sqrt(from_area / to_area), 0.4, 2.5)[:, None, None]
    side = samples.shape[1]
    places = ((_centres(side) - to_centre[..., None]) * stretch + from_centre[..., None]) * side  # [batch, 2, n]
    index = tf.cast(tf.clip_by_value(places, 0, side - 1), tf.int32)
    inside = tf.cast((places >= 0) & (places < side), tf.float32)
    moved = tf.gather(tf.concat([samples, sample_alpha], axis=-1), index[:, 0], axis=1, batch_dims=1)
    moved = tf.gather(moved, index[:, 1], axis=2, batch_dims=1)
    weight = moved[..., 3:] * inside[:, 0, :, None, None] * inside[:, 1, None, :, None]
    return blend(moved[..., :3], effect(moved[..., :3]), weight)


def _centres(side: int) -> tf.Tensor:
    return (tf.range(side, dtype=tf.float32) + 0.5) / side


def _moments(alpha: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each figure's share of its picture, [batch], and its centre's row and column in 0..1, [batch, 2]."""
    profiles = tf.stack([tf.reduce_mean(alpha, axis=[2, 3]), tf.reduce_mean(alpha, axis=[1, 3])], axis=1) + 1e-4
    area = tf.reduce_mean(profiles, axis=[1, 2])
    return area, tf.reduce_mean(profiles * _centres(alpha.shape[1]), axis=-1) / area[:, None]
