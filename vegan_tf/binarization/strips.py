"""Float arithmetic on a large photo, a few rows at a time, so that it needs little memory and stays in the cache."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf


class Strip(NamedTuple):
    """The rows from `top` up to `bottom` of a picture whose `size` is [height, width]."""

    top: tf.Tensor
    bottom: tf.Tensor
    size: tf.Tensor

    def of(self, picture: tf.Tensor) -> tf.Tensor:
        return picture[self.top : self.bottom]

    def enlarged(self, small: tf.Tensor) -> tf.Tensor:
        """These rows of the bilinear resize of `small` [n, m, channels] to the picture's size."""
        count, (height, width) = tf.shape(small)[0], tf.unstack(self.size, 2)
        places = (tf.cast(tf.range(self.top, self.bottom), tf.float32) + 0.5) * tf.cast(count / height, tf.float32)
        places = tf.clip_by_value(places - 0.5, 0.0, tf.cast(count - 1, tf.float32))
        first = tf.cast(places[0], tf.int32)
        # Only the few rows of `small` that the strip lies between are widened; a matrix product then mixes them.
        near = small[first : tf.cast(places[-1], tf.int32) + 2]
        rows = tf.shape(near)[0]
        wide = tf.raw_ops.ResizeBilinear(images=near[None], size=[rows, width], half_pixel_centers=True)
        weights = tf.nn.relu(1 - tf.abs(places[:, None] - tf.cast(first + tf.range(rows), tf.float32)))
        return tf.reshape(weights @ tf.reshape(wide, [rows, -1]), [-1, width, small.shape[-1]])


def strip_height[Width: (int, tf.Tensor)](width: Width) -> Width:
    return (1 << 18) // width + 1


def in_strips(rows_of: Callable[[Strip], tf.Tensor], like: tf.Tensor, *channels: int) -> tf.Tensor:
    """Inside a graph, joins the uint8 strips of a picture [h, w, *channels] as high and wide as `like`."""
    size = tf.shape(like)[:2]
    step = strip_height(size[1])
    count = (size[0] - 1) // step + 1

    def add(i: tf.Tensor, strips: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        return i + 1, strips.write(i, rows_of(Strip(i * step, tf.minimum(i * step + step, size[0]), size)))

    start = (0, tf.TensorArray(tf.uint8, count, infer_shape=False))
    _, strips = tf.while_loop(lambda i, _: i < count, add, start, parallel_iterations=2)
    return tf.reshape(strips.concat(), [size[0], size[1], *channels])


def to_bytes(values: tf.Tensor) -> tf.Tensor:
    """Floats on 0..255, clipped and rounded to uint8."""
    return tf.cast(tf.clip_by_value(values + 0.5, 0.0, 255.0), tf.uint8)
