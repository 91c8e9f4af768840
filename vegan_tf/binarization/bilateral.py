"""The fast bilateral solver (Barron and Poole, 2016) in TensorFlow ops: it moves a mask's edges to the photo's."""

import numpy as np
import tensorflow as tf

SIGMAS = np.array([8, 8, 16, 8, 8], np.float32)  # row, column, luma and two chromas
SMOOTHNESS = 64.0
STEPS = 25
_YUV = np.array([[0.299, -0.168736, 0.5], [0.587, -0.331264, -0.418688], [0.114, 0.5, -0.081312]], np.float32)


def refine(photos: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """The alpha [batch, n, n, 1] nearest to `alpha` that is smooth where the photos [batch, n, n, 3] are."""
    return tf.map_fn(lambda pair: _solve(*pair), (photos, alpha), fn_output_signature=tf.float32)


def _solve(photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    vertex_of, neighbours = _grid(photo)
    count = tf.shape(neighbours)[0]

    def splat(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, vertex_of, count)

    def blur(values: tf.Tensor) -> tf.Tensor:
        return 10 * values + tf.reduce_sum(tf.gather(tf.pad(values, [[0, 1]]), neighbours), axis=1)

    target = tf.reshape(alpha, [-1])
    pixels, b = splat(tf.ones_like(target)), splat(target)
    n = tf.ones_like(pixels)
    for _ in range(6):  # makes the blur bistochastic
        n = tf.sqrt(n * pixels / blur(n))
    m = n * blur(n)

    def system(y: tf.Tensor) -> tf.Tensor:
        return SMOOTHNESS * (m * y - n * blur(n * y)) + pixels * y

    diagonal = SMOOTHNESS * (m - 10 * n * n) + pixels

    def conjugate_gradient(y: tf.Tensor, r: tf.Tensor, p: tf.Tensor) -> tuple[tf.Tensor, ...]:
        q, before = system(p), tf.reduce_sum(r * r / diagonal)
        step = before / (tf.reduce_sum(p * q) + 1e-20)
        r -= step * q
        return y + step * p, r, r / diagonal + tf.reduce_sum(r * r / diagonal) / (before + 1e-20) * p

    residual = b - system(b / pixels)
    start = (b / pixels, residual, residual / diagonal)
    y, _, _ = tf.while_loop(lambda *_: True, conjugate_gradient, start, maximum_iterations=STEPS)
    return tf.reshape(tf.clip_by_value(tf.gather(y, vertex_of), 0.0, 1.0), alpha.shape)


def _grid(photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each pixel's vertex in the sparse grid, and each vertex's ten neighbours (the vertex count where it has none)."""
    places = np.indices(photo.shape[:2], np.float32).reshape(2, -1).T
    colours = tf.matmul(tf.reshape(photo, [-1, 3]), _YUV) + [0.0, 128.5, 128.5]
    strides = 256 ** np.arange(5, dtype=np.int64)
    cells = tf.cast(tf.concat([places, colours], axis=1) / SIGMAS, tf.int64)
    keys, vertex_of = tf.unique(tf.reduce_sum(cells * strides, axis=1))
    # `unique` numbers values as it first meets them, so a neighbour that is a vertex gets that vertex's number.
    beside = tf.reshape(keys[:, None] + np.concatenate([strides, -strides]), [-1])
    numbers = tf.unique(tf.concat([keys, beside], axis=0)).idx[tf.size(keys) :]
    return vertex_of, tf.reshape(tf.minimum(numbers, tf.size(keys)), [-1, 10])
