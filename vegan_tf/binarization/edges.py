"""From a small alpha to one at the photo's size that follows the photo's own edges.

Near an edge, alpha is close to a linear function of colour (He, Sun and Tang's guided filter). That function is
fitted in small windows, at sizes that double up to the photo's, each fit starting from the last one's result. The
last fit is applied to the photo's own pixels, so the edge has the photo's resolution and not the VER's.
"""

import numpy as np
import tensorflow as tf

from vegan_tf.binarization.strips import enlarged_rows, in_strips, to_bytes
from vegan_tf.resizing import resize

FIRST_SIDE, LAST_SIDE = 256, 1024
CELL = 4
"""One fit is made for each CELL x CELL pixels, over the 3 x 3 cells around them."""
NOISE = 8.0
"""Colour differences under this many levels do not move an edge."""
CONTRAST = 3.0
"""A fit blurs where colours are alike. Stretching it by this much keeps the figure solid and the ground clear."""
PRE = 3.0
FINAL = 2.0

# Columns of (red, green, blue, alpha, 1) whose products are a fit's moments.
_LEFT, _RIGHT = (
    np.eye(5, dtype=np.float32)[:, [int(i) for i in row]] for row in ("0120120120120123", "0001112223334444")
)


def full_alpha(photo: tf.Tensor, alpha: tf.Tensor, follow_edges: bool = True) -> tf.Tensor:
    """A photo uint8 [h, w, 3] and its alpha [n, n, 1] in 0..1, to its alpha uint8 [h, w]."""
    size = tf.shape(photo)[:2]
    lines = tf.pad(alpha, [[0, 0], [0, 0], [3, 0]])
    if follow_edges:
        lines = _fit_coarse_to_fine(photo, _stretch(lines, PRE / CONTRAST))
    lines = _stretch(lines, FINAL) * 255

    def rows_of(top: tf.Tensor, bottom: tf.Tensor) -> tf.Tensor:
        colours = tf.cast(photo[top:bottom], tf.float32)
        return to_bytes(_apply(*(enlarged_rows(part, size, top, bottom) for part in (slopes, offsets)), colours))

    slopes, offsets = lines[..., :3], lines[..., 3:]
    return tf.reshape(in_strips(rows_of, size), size)


def _fit_coarse_to_fine(photo: tf.Tensor, lines: tf.Tensor) -> tf.Tensor:
    """`lines` [n, n, 4] are three slopes and an offset for each place: alpha = slopes . colour + offset."""
    last = tf.clip_by_value(tf.reduce_max(tf.shape(photo)[:2]), FIRST_SIDE, LAST_SIDE)
    guide = resize(photo, last, last)

    def refit(side: tf.Tensor, lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        colours = resize(guide, side, side)
        lines = _stretch(lines, CONTRAST)
        alpha = _apply(*(tf.image.resize(part, [side, side]) for part in (lines[..., :3], lines[..., 3:])), colours)
        return side * 2, _fit(colours, tf.clip_by_value(alpha, 0.0, 1.0))

    shapes = (tf.TensorShape([]), tf.TensorShape([None, None, 4]))
    return tf.while_loop(lambda side, _: side <= last, refit, (FIRST_SIDE, lines), shapes)[1]


def _fit(colours: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """Ridge regression of alpha [n, n, 1] on colours [n, n, 3] in each window, averaged between windows."""
    values = tf.reshape(tf.concat([colours - 128, alpha], axis=-1), [-1, 4])
    products = (values @ _LEFT[:4]) * tf.nn.bias_add(values @ _RIGHT[:4], _RIGHT[4])
    products = tf.reshape(products, [1, tf.shape(alpha)[0], -1, 16])
    moments = _mean_of_neighbours(tf.nn.avg_pool2d(products, CELL, CELL, "VALID")[0])
    seconds, mean_colour, mean_alpha = tf.split(moments, [12, 3, 1], axis=-1)
    centred = seconds - (moments[..., 12:] @ _LEFT[:4, :12]) * (moments[..., 12:] @ _RIGHT[:4, :12])
    r, g, b, with_alpha = tf.split(centred + NOISE**2 * np.eye(4, 3, dtype=np.float32).ravel(), 4, axis=-1)
    # Cramer's rule: several times faster than `tf.linalg.solve` on so many small systems.
    cofactors = [tf.linalg.cross(g, b), tf.linalg.cross(b, r), tf.linalg.cross(r, g)]
    slopes = tf.concat([_dot(row, with_alpha) for row in cofactors], axis=-1) / _dot(cofactors[0], r)
    return _mean_of_neighbours(tf.concat([slopes, mean_alpha - _dot(slopes, mean_colour + 128)], axis=-1))


def _apply(slopes: tf.Tensor, offsets: tf.Tensor, colours: tf.Tensor) -> tf.Tensor:
    return _dot(slopes, colours) + offsets


def _stretch(lines: tf.Tensor, c) -> tf.Tensor:
    return lines * c - [0.0, 0.0, 0.0, (c - 1) / 2]


def _dot(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    products = tf.reshape(a * b, [-1, 3])  # a matrix product sums threes much faster than `reduce_sum`
    return tf.reshape(products @ np.ones((3, 1), np.float32), [tf.shape(a)[0], -1, 1])


def _mean_of_neighbours(cells: tf.Tensor) -> tf.Tensor:
    return tf.nn.avg_pool2d(cells[None], 3, 1, "SAME")[0]
