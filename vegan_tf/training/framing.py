"""Matched framing. Real samples differ from the inputs in framing, ground and content, and a critic that could see
those would teach them. With them matched, what is left for it to judge is where the figure's edge runs."""

import tensorflow as tf

from vegan_tf.resizing import from_planes, to_planes


def match_framing(samples: tf.Tensor, sample_alpha: tf.Tensor, alpha: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Samples [batch, n, n, 3] and their alpha, scaled and shifted until their figures have the area and the centre
    of those in `alpha` [batch, m, m, 1], at that size."""
    (from_area, from_centre), (to_area, to_centre) = _moments(sample_alpha), _moments(alpha)
    stretch = tf.clip_by_value(tf.sqrt(from_area / to_area), 1 / 3, 2)[:, None, None]
    places = (_centres(alpha.shape[1]) - to_centre[..., None]) * stretch + from_centre[..., None]  # [batch, 2, m]
    reach = tf.maximum(stretch / alpha.shape[1] / 2, 1 / samples.shape[1])[..., None]
    weights = tf.nn.relu(1 - tf.abs(places[..., None] - _centres(samples.shape[1])) / reach)
    weights /= tf.reduce_sum(weights, axis=-1, keepdims=True) + 1e-6  # what lies outside the sample becomes ground
    planes = to_planes(tf.concat([samples, sample_alpha], axis=-1))
    moved = from_planes(tf.einsum("bcyx,bix->bcyi", tf.einsum("bjy,bcyx->bcjx", weights[:, 0], planes), weights[:, 1]))
    return moved[..., :3], moved[..., 3:]


def flat_ground(colours: tf.Tensor) -> tf.Tensor:
    """Colours [batch, 3] in 0..1 as grounds. On a fixed black or white, dark or pale parts could pass for ground."""
    return 255 * colours[:, None, None]


def at_edges(logits: tf.Tensor) -> tf.Tensor:
    """The same logits, through which a gradient can only move the figure's edge, and not change its area.

    A free critic erases whatever in a photo is unlike the samples' figures.
    """
    fixed = tf.stop_gradient(logits)
    inside = tf.cast(fixed > 0, tf.float32)
    band = tf.nn.max_pool2d(inside, 3, 1, "SAME") + tf.nn.max_pool2d(-inside, 3, 1, "SAME")
    weight = band * tf.sigmoid(fixed) * tf.sigmoid(-fixed)
    total, mass = (tf.reduce_sum(maps, [1, 2, 3], keepdims=True) for maps in (weight * (logits - fixed), weight))
    return fixed + band * (logits - fixed - total / (mass + 1e-3))


def _centres(side: int) -> tf.Tensor:
    return (tf.range(side, dtype=tf.float32) + 0.5) / side


def _moments(alpha: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each figure's share of its picture, [batch], and its centre's row and column in 0..1, [batch, 2]."""
    profiles = tf.stack([tf.reduce_mean(alpha, axis=[2, 3]), tf.reduce_mean(alpha, axis=[1, 3])], axis=1) + 1e-4
    area = tf.reduce_mean(profiles, axis=[1, 2])
    return area, tf.reduce_mean(profiles * _centres(alpha.shape[1]), axis=-1) / area[:, None]
