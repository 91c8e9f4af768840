"""From a small alpha to one at the photo's size that follows the photo's own edges.

Near an edge, alpha is close to a linear function of colour, as in the guided filter. That function is fitted in
small windows, at sizes that double up to the photo's, each fit starting from the last one's result. The last fit is
applied to the photo's own pixels, so the edge has the photo's resolution and not the VER's.
"""

import numpy as np
import tensorflow as tf

from vegan_tf.binarization.strips import Strip, in_strips, to_bytes
from vegan_tf.resizing import resize

FIRST_SIDE, LAST_SIDE = 256, 1024
CELL = 4
"""One fit is made for each CELL x CELL pixels, over the 3 x 3 cells around them."""
NOISE = 6.0
"""Colour differences under this many levels do not move an edge."""
CONTRAST = 3.0
"""A fit blurs where colours are alike, and a model hedges: both are stretched by this much before the next fit."""
INNER_CONTRAST, OUTER_CONTRAST = 1.4, 2.0
"""The last stretch, above and below a half. More on the inside would make pixels opaque that hold some ground."""
ANCHOR = 0.7
"""Added to alpha a few of the VER's pixels inside the figure, and taken off as far outside, so that a marking of the
ground's colour does not become a hole."""

# Which two of (red, green, blue, alpha, 1) are multiplied in each of a fit's 16 moments.
_LEFT = np.eye(5, dtype=np.float32)[:, [0, 1, 2] * 5 + [3]]
_RIGHT = np.eye(5, dtype=np.float32)[:, [0] * 3 + [1] * 3 + [2] * 3 + [3] * 3 + [4] * 4]


def full_alpha(photo: tf.Tensor, alpha: tf.Tensor, follow_edges: bool = True) -> tf.Tensor:
    """A photo uint8 [h, w, 3] and its alpha [n, n, 1] in 0..1, to its alpha uint8 [h, w]."""
    lines = fit_lines(photo, alpha, follow_edges)
    return in_strips(lambda strip: alpha_rows(strip, photo, *lines), photo)


def fit_lines(photo: tf.Tensor, alpha: tf.Tensor, follow_edges: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Small maps over the photo, [n, n, 3], [n, n, 1] and [m, m, 1]: alpha = slopes . colour + offset + anchor."""
    slopes, offsets = tf.zeros([1, 1, 3]), _stretch(alpha)
    depth = 2 * _mean_of_neighbours(_mean_of_neighbours(offsets)) - 1
    anchor = ANCHOR * depth**7  # nearly flat across the edge itself
    if follow_edges:
        size = tf.shape(photo)[:2]
        last = tf.clip_by_value(tf.reduce_max(size), FIRST_SIDE, LAST_SIDE)
        # Four samples for each pixel of the last fit are enough, and bound the cost of the resize.
        samples = tf.cond(
            tf.reduce_max(size) > 2 * LAST_SIDE,
            lambda: tf.image.resize(photo, tf.minimum(size, 2 * LAST_SIDE), "nearest"),
            lambda: photo,
        )

        def refit(side: tf.Tensor, slopes: tf.Tensor, offsets: tf.Tensor) -> tuple[tf.Tensor, ...]:
            colours = resize(samples, side, side)
            slopes, offsets, held = (tf.image.resize(part, [side, side]) for part in (slopes, offsets, anchor))
            return side * 2, *_fit(colours, _stretch(_dot(slopes, colours) + offsets + held))

        shapes = tuple(map(tf.TensorShape, ([], [None, None, 3], [None, None, 1])))
        _, slopes, offsets = tf.while_loop(lambda side, *_: side <= last, refit, (FIRST_SIDE, slopes, offsets), shapes)
    return slopes, offsets, anchor


def alpha_rows(strip: Strip, photo: tf.Tensor, *lines: tf.Tensor) -> tf.Tensor:
    """A strip of the alpha, uint8 [rows, w], from what `fit_lines` gives."""
    slopes, offsets, anchor = map(strip.enlarged, lines)
    lead = _dot(slopes, tf.cast(strip.of(photo), tf.float32)) + offsets + anchor - 0.5
    return tf.squeeze(to_bytes(tf.minimum(lead * (INNER_CONTRAST * 255), lead * (OUTER_CONTRAST * 255)) + 127.5), -1)


def _fit(colours: tf.Tensor, alpha: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Ridge regression of alpha [n, n, 1] on colours [n, n, 3] in each window, averaged between windows."""
    side = tf.shape(alpha)[0]

    def cell_means(values: tf.Tensor) -> tf.Tensor:
        products = (values @ _LEFT[:4]) * tf.nn.bias_add(values @ _RIGHT[:4], _RIGHT[4])
        return tf.nn.avg_pool2d(tf.reshape(products, [1, -1, side, 16]), CELL, CELL, "VALID")

    # Centred, so that float32 does not lose the variances; and in strips, for memory.
    strips = tf.reshape(tf.concat([colours - 128, alpha], axis=-1), [-1, FIRST_SIDE**2 // 4, 4])
    moments = tf.map_fn(cell_means, strips, parallel_iterations=2)
    seconds, means = tf.split(_mean_of_neighbours(tf.reshape(moments, [side // CELL, -1, 16])), [12, 4], axis=-1)
    centred = seconds - (means @ _LEFT[:4, :12]) * (means @ _RIGHT[:4, :12])
    r, g, b, with_alpha = tf.split(centred + NOISE**2 * np.eye(4, 3, dtype=np.float32).ravel(), 4, axis=-1)
    # Cramer's rule, as `tf.linalg.solve` takes the many small systems one by one.
    cofactors = [tf.linalg.cross(g, b), tf.linalg.cross(b, r), tf.linalg.cross(r, g)]
    slopes = tf.concat([_dot(row, with_alpha) for row in cofactors], axis=-1) / _dot(cofactors[0], r)
    offsets = means[..., 3:] - _dot(slopes, means[..., :3] + 128)
    return _mean_of_neighbours(slopes), _mean_of_neighbours(offsets)


def _stretch(alpha: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value((alpha - 0.5) * CONTRAST + 0.5, 0.0, 1.0)


def _dot(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Of [n, m, 3] with [n, m, 3]: [n, m, 1]. A matrix product sums threes much faster than `reduce_sum`."""
    return tf.reshape(tf.reshape(a * b, [-1, 3]) @ np.ones((3, 1), np.float32), [tf.shape(a)[0], -1, 1])


def _mean_of_neighbours(cells: tf.Tensor) -> tf.Tensor:
    return tf.nn.avg_pool2d(cells[None], 3, 1, "SAME")[0]
