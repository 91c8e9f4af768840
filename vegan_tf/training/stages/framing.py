"""Where a figure lies in its frame, and a sample moved to lie likewise.

People frame a subject on black otherwise than one in a scene. A free critic would learn that, and nothing of outlines.
"""

import tensorflow as tf

MOST_ZOOM = 2.0


def framing(alpha: tf.Tensor) -> tf.Tensor:
    """The row and the column of each figure's centre, and the root of its area, all in 0..1: [batch, 3]."""
    places = tf.linspace(0.0, 1.0, alpha.shape[1])
    area = tf.reduce_mean(alpha, [1, 2, 3]) + 1e-4
    centre = [tf.reduce_mean(tf.reduce_mean(alpha, [across, 3]) * places, 1) / area for across in (2, 1)]
    return tf.stack([*centre, tf.sqrt(area)], axis=1)


def reframed(pictures: tf.Tensor, alpha: tf.Tensor, wanted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Pictures [batch, n, n, 3] and their figures' alpha, scaled and shifted to the `wanted` framing.

    Past its frame a picture is drawn out, and has no figure.
    """
    given, side = framing(alpha), alpha.shape[1]
    scale = tf.clip_by_value(given[:, 2:] / wanted[:, 2:], 1 / MOST_ZOOM, MOST_ZOOM)
    for axis, formula in enumerate(("bij,bjxc->bixc", "bij,byjc->byic")):
        centre, new_centre = given[:, axis : axis + 1], wanted[:, axis : axis + 1]
        sources = (centre + scale * (tf.linspace(0.0, 1.0, side) - new_centre)) * (side - 1)
        pictures = tf.einsum(formula, _taps(tf.clip_by_value(sources, 0.0, side - 1.0), side), pictures)
        alpha = tf.einsum(formula, _taps(sources, side), alpha)
    return pictures, alpha


def _taps(sources: tf.Tensor, side: int) -> tf.Tensor:
    return tf.nn.relu(1 - tf.abs(sources[..., None] - tf.range(side, dtype=tf.float32)))
