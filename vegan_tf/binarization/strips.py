"""Float arithmetic on a large photo, a few rows at a time, so that it needs little memory and stays in the cache."""

from collections.abc import Callable

import tensorflow as tf

PIXELS_IN_STRIP = 1 << 17


def in_strips(rows_of: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], size: tf.Tensor) -> tf.Tensor:
    """Joins the uint8 strips `rows_of(top, bottom)` of a picture of `size`, which is [height, width]."""
    step = PIXELS_IN_STRIP // size[1] + 1
    count = (size[0] - 1) // step + 1

    def add(i: tf.Tensor, strips: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        return i + 1, strips.write(i, rows_of(i * step, tf.minimum(i * step + step, size[0])))

    start = (0, tf.TensorArray(tf.uint8, count, infer_shape=False))
    return tf.while_loop(lambda i, _: i < count, add, start, parallel_iterations=2)[1].concat()


def enlarged_rows(small: tf.Tensor, size: tf.Tensor, top: tf.Tensor, bottom: tf.Tensor) -> tf.Tensor:
    """Rows `top` to `bottom` of the bilinear resize of `small` [n, m, channels] to `size`."""
    count = tf.shape(small)[0]
    places = (tf.cast(tf.range(top, bottom), tf.float32) + 0.5) * tf.cast(count / size[0], tf.float32) - 0.5
    places = tf.clip_by_value(places, 0.0, tf.cast(count - 1, tf.float32))
    first = tf.cast(places[0], tf.int32)
    # Only the few rows of `small` that the strip lies between are widened; a matrix product then mixes them.
    near = small[first : tf.cast(places[-1], tf.int32) + 2]
    rows = tf.shape(near)[0]
    wide = tf.raw_ops.ResizeBilinear(images=near[None], size=[rows, size[1]], half_pixel_centers=True)
    weights = tf.nn.relu(1 - tf.abs(places[:, None] - tf.cast(first + tf.range(rows), tf.float32)))
    return tf.reshape(tf.matmul(weights, tf.reshape(wide, [rows, -1])), [-1, size[1], small.shape[-1]])


def to_bytes(values: tf.Tensor) -> tf.Tensor:
    """Floats on 0..255, clipped and rounded to uint8."""
    return tf.cast(tf.clip_by_value(values + 0.5, 0.0, 255.0), tf.uint8)
