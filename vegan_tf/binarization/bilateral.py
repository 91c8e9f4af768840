"""Edge refinement in TensorFlow ops: a mean-field CRF on a bilateral grid.

Each pixel is drawn to the side that pixels of its colour take in its part of the photo.
"""

import dataclasses

import numpy as np
import tensorflow as tf

from vegan_tf.resizing import along_both, blurring

PLACES = 8  # cells along each side of the photo
_YUV = np.array([[0.299, -0.1687, 0.5], [0.587, -0.3313, -0.4187], [0.114, 0.5, -0.0813]], np.float32)
_TO_CELLS, _CENTRE, _LAST = np.array([[12 / 256, 0.1, 0.1], [0, 8, 8], [11, 15, 15]], np.float32)


@dataclasses.dataclass(frozen=True)
class Strength:
    votes: float  # the weight of the colours' votes, in logits
    iterations: int
    doubt: float  # the least probability that the given alpha is wrong
    soften: float  # its blur, in pixels of 224


STRONG = Strength(votes=6.5, iterations=10, doubt=0.05, soften=3)
"""For the blobs that imitation gives."""

GENTLE = Strength(votes=4, iterations=5, doubt=0.15, soften=0)
"""For masks that are already near the edges."""


def refine(photos: tf.Tensor, alpha: tf.Tensor, strength: Strength = GENTLE) -> tf.Tensor:
    """Alphas [batch, n, n, 1] in 0..1, with their edges moved to those of the photos [batch, n, n, 3] in 0..255."""
    return tf.map_fn(
        lambda pair: _mean_field(pair[0], pair[1], strength), (photos, alpha), fn_output_signature=tf.float32
    )


def _mean_field(photo: tf.Tensor, alpha: tf.Tensor, strength: Strength) -> tf.Tensor:
    side = photo.shape[0]
    cell_of, near_places, near_colours = _grid(photo)
    colours = tf.shape(near_colours)[0]

    def votes(values: tf.Tensor) -> tf.Tensor:
        cells = tf.reshape(tf.math.unsorted_segment_sum(values, cell_of, PLACES**2 * colours), [PLACES**2, -1])
        return tf.gather(tf.reshape(near_places @ cells @ near_colours, [-1]), cell_of)

    def blurred(values: tf.Tensor, sigma: float) -> tf.Tensor:
        return tf.reshape(along_both(tf.reshape(values, [1, 1, side, side]), blurring(side, sigma * side / 224)), [-1])

    given = blurred(alpha, strength.soften) if strength.soften else tf.reshape(alpha, [-1])
    doubted = tf.clip_by_value(given, strength.doubt, 1 - strength.doubt)
    evidence, weight = tf.math.log(doubted / (1 - doubted)), strength.votes / votes(tf.ones_like(given))
    sides = 2 * given - 1
    for _ in range(strength.iterations):
        sides = tf.tanh((evidence + weight * votes(sides) + 2 * blurred(sides, 1.5)) / 2)
    return tf.reshape((sides + 1) / 2, alpha.shape)


def _grid(photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each pixel's cell in a table of places by the colours that the photo has, and the nearness among each."""
    side = photo.shape[0]
    yuv = tf.matmul(tf.reshape(photo, [-1, 3]), _YUV * _TO_CELLS)
    codes = tf.matmul(tf.floor(tf.clip_by_value(yuv + _CENTRE, 0.0, _LAST)), [[256.0], [16.0], [1.0]])
    present, colour_of = tf.unique(tf.cast(codes[:, 0], tf.int32))
    colours = tf.cast(tf.stack([present // 256, present // 16 % 16, present % 16], axis=1), tf.float32)
    band = np.arange(side, dtype=np.int32) * PLACES // side
    place_of = (band[:, None] * PLACES + band).ravel()
    places = tf.constant(np.indices((PLACES, PLACES), np.float32).reshape(2, -1).T)
    return place_of * tf.size(present) + colour_of, _nearness(places, 1.0), _nearness(colours, 0.7)


def _nearness(points: tf.Tensor, sigma: float) -> tf.Tensor:
    norms = tf.reduce_sum(tf.square(points), axis=1)
    squared = norms[:, None] + norms - 2 * tf.matmul(points, points, transpose_b=True)
    return tf.exp(tf.maximum(-squared / (2 * sigma**2), -25.0))  # held above the subnormals, which are slow
