"""A sample scaled towards the size of an edit's figure.

People frame a subject on black more tightly than one in a scene. A free critic would learn only that.
"""

import tensorflow as tf

MOST_ZOOM = 2.0
TOWARDS = 0.8  # of the way. The rest, and the samples' own places, keep the figures from drifting off.


def extent(alpha: tf.Tensor) -> tf.Tensor:
    """The root of each figure's share of its picture: [batch]."""
    return tf.sqrt(tf.reduce_mean(alpha, [1, 2, 3]) + 1e-4)


def reframed(pictures: tf.Tensor, alpha: tf.Tensor, wanted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Pictures [batch, n, n, 3] and their figures' alpha, scaled about their centres towards the `wanted` extent.

    Past its frame a picture is drawn out, and has no figure.
    """
    given, side = extent(alpha), alpha.shape[1]
    scale = tf.clip_by_value(given / (given + TOWARDS * (wanted - given)), 1 / MOST_ZOOM, MOST_ZOOM)
    places, profiles = tf.range(side, dtype=tf.float32), [tf.reduce_sum(alpha, [across, 3]) + 1e-6 for across in (2, 1)]
    for profile, formula in zip(profiles, ("bij,bjxc->bixc", "bij,byjc->byic"), strict=True):
        centre = tf.reduce_sum(profile * places, 1, keepdims=True) / tf.reduce_sum(profile, 1, keepdims=True)
        sources = centre + tf.expand_dims(scale, 1) * (places - centre)
        pictures = tf.einsum(formula, _taps(tf.clip_by_value(sources, 0.0, side - 1.0), places), pictures)
        alpha = tf.einsum(formula, _taps(sources, places), alpha)
    return pictures, alpha


def _taps(sources: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(1 - tf.abs(tf.expand_dims(sources, 2) - places))
