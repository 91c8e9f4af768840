"""A convolution that takes the cheapest route to the same result, for networks that train on a CPU.

Every route is made of linear TensorFlow ops, so gradients of any order come by themselves.
"""

import functools

import keras
import numpy as np
import tensorflow as tf

TILE = 6
"""The side of the input tiles of Winograd's method. Larger ones save more, and round worse."""


class Conv(keras.layers.Conv2D):
    """A square convolution after `margin` pixels of zeros, or of the picture's mirror image, on all four sides."""

    def __init__(
        self, channels: int, side: int, stride: int = 1, *, margin: int, mirror: bool = False, use_bias: bool = True
    ) -> None:
        super().__init__(channels, side, stride, use_bias=use_bias, kernel_initializer=normal_start())
        self.margin = margin
        self.mirror = mirror

    def build(self, input_shape: tuple[int, ...]) -> None:
        # Keras would hold the window against the picture without its margin.
        super().build((None, None, None, input_shape[-1]))

    def convolution_op(self, maps: tf.Tensor, kernel: keras.Variable) -> tf.Tensor:
        kernel, stride = tf.convert_to_tensor(kernel), self.strides[0]
        # A GPU's library picks its own route, and an export, whose batch is open, stays plain for its runtime's sake.
        by_hand = stride == 1 and maps.shape.is_fully_defined() and not tf.config.get_visible_devices("GPU")
        if by_hand and kernel.shape[0] in (3, 4) and min(kernel.shape[2:]) >= 64 and maps.shape[1] >= 2 * TILE:
            return winograd(maps, kernel, self.margin, self.mirror)
        padded = pad(maps, self.margin, self.mirror)
        if by_hand and self.filters == 1:
            return by_columns(padded, kernel)
        return tf.nn.conv2d(padded, kernel, stride, "VALID")


def normal_start() -> keras.initializers.Initializer:
    """DCGAN's initial weights."""
    return keras.initializers.RandomNormal(stddev=0.02)


def pad(maps: tf.Tensor, margin: int, mirror: bool = False) -> tf.Tensor:
    return tf.pad(maps, [[0, 0], [margin, margin], [margin, margin], [0, 0]], "REFLECT" if mirror else "CONSTANT")


def by_columns(maps: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """For one output channel, which leaves vector lanes idle: each column of the kernel acts as a channel."""
    side = kernel.shape[0]
    columns = tf.nn.conv2d(maps, tf.transpose(kernel, [0, 3, 2, 1]), 1, "VALID")
    return tf.nn.conv2d(columns, tf.eye(side, dtype=maps.dtype)[None, :, :, None], 1, "VALID")


def winograd(maps: tf.Tensor, kernel: tf.Tensor, margin: int, mirror: bool) -> tf.Tensor:
    """A 3x3 or 4x4 convolution of stride 1 with a quarter of the multiplications, tile by tile."""
    if not mirror:
        maps, margin = pad(maps, margin), 0
    side, _, channels, filters = kernel.shape
    batch, height, width, _ = maps.shape
    step = TILE - side + 1
    pixels = tile_pixels(batch, height, width, margin, step)
    from_tile, from_kernel, to_output = (tf.constant(matrix, maps.dtype) for matrix in transforms(side))

    tiles = tf.reshape(tf.gather(tf.reshape(maps, [-1, channels]), pixels.ravel()), [TILE**2, -1])
    tiles = tf.reshape(from_tile @ tiles, [TILE**2, -1, channels])
    kernel = tf.reshape(from_kernel @ tf.reshape(kernel, [side**2, -1]), [TILE**2, channels, filters])
    outputs = to_output @ tf.reshape(tiles @ kernel, [TILE**2, -1])

    rows, columns = pixels.shape[-2:]
    outputs = tf.transpose(tf.reshape(outputs, [step, step, batch * rows, columns, filters]), [2, 0, 3, 1, 4])
    outputs = tf.reshape(outputs, [batch, rows * step, columns * step, filters])
    return outputs[:, : height + 2 * margin - side + 1, : width + 2 * margin - side + 1]


def tile_pixels(batch: int, height: int, width: int, margin: int, step: int) -> np.ndarray:
    """Which pixel lies at each place of each tile, the margin mirrored: [TILE, TILE, batch, rows, columns]."""
    pixels = np.arange(batch * height * width, dtype=np.int32).reshape(batch, height, width)
    # The last tiles may overhang. What they make of the overhang is cut off again.
    margins = [(margin, margin + (TILE - length - 2 * margin) % step) for length in (height, width)]
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(pixels, [(0, 0), *margins], "reflect"), (TILE, TILE), (1, 2)
    )
    return windows[:, ::step, ::step].transpose(3, 4, 0, 1, 2)


@functools.cache
def transforms(side: int) -> list[np.ndarray]:
    """Toom-Cook's matrices for a flattened tile, kernel and output: polynomials at five points and at infinity."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander([0, 1, -1, 2, -0.5], terms, increasing=True), np.eye(terms)[-1]])

    along_one_axis = np.linalg.inv(evaluation(TILE)).T, evaluation(side), evaluation(TILE - side + 1).T
    return [np.kron(matrix, matrix).astype(np.float32) for matrix in along_one_axis]
