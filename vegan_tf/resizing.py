"""The one way that pictures change size, in training and in segmenting."""

import tensorflow as tf


def resize(images: tf.Tensor, height: int | tf.Tensor, width: int | tf.Tensor) -> tf.Tensor:
    """Antialiased bilinear resize of [..., height, width, channels] of any type, to float32 on the same scale."""
    return tf.image.resize(images, [height, width], antialias=True)


def rescale(maps: tf.Tensor, size: int) -> tf.Tensor:
    """Square maps [batch, n, n, channels] of a known size at `size`. Cheaper than `resize`, and XLA compiles it."""
    side = maps.shape[1]
    if side == size:
        return maps
    if side % size == 0:
        return tf.nn.avg_pool2d(maps, side // size, side // size, "VALID")
    return tf.image.resize(maps, [size, size])
