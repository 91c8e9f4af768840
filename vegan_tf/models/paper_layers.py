"""The layers that the paper's generators are made of. All take and give [batch, height, width, channels]."""

import keras
import tensorflow as tf

from vegan_tf.models.convolution import Conv, normal_start


class InstanceNorm(keras.layers.Layer):
    """Each channel of each picture to mean 0 and variance 1, with no learned scale or shift."""

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        exact = tf.cast(maps, tf.float32)
        centred = exact - tf.reduce_mean(exact, axis=[1, 2], keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), axis=[1, 2], keepdims=True)
        return tf.cast(centred * tf.math.rsqrt(variance + 1e-5), maps.dtype)


class NormedConv(keras.layers.Layer):
    """A convolution over mirrored borders, then instance normalisation, which would cancel a bias."""

    def __init__(self, channels: int, side: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv = Conv(channels, side, stride, margin=side // 2, mirror=True, use_bias=False)
        self.norm = InstanceNorm()

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        return self.norm(self.conv(maps))


class ResidualBlock(keras.layers.Layer):
    """Starts as the identity. Nine random blocks would scramble the photo, and the VER would learn to ignore it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = NormedConv(channels)
        self.second = NormedConv(channels)
        self.gain = self.add_weight(shape=(channels,), initializer="zeros")

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        return maps + self.gain * self.second(tf.nn.relu(self.first(maps)))


class TransposedUp(keras.layers.Layer):
    """Doubles the size by a 3x3 transposed convolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = keras.layers.Conv2DTranspose(
            channels, 3, 2, "same", use_bias=False, kernel_initializer=normal_start()
        )
        self.norm = InstanceNorm()

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(self.norm(self.conv(maps)))


class BilinearUp(keras.layers.Layer):
    """Resizes to the size of `skip`, joins the two, and convolves."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = NormedConv(channels)

    def call(self, maps: tf.Tensor, skip: tf.Tensor) -> tf.Tensor:
        larger = tf.cast(tf.image.resize(maps, skip.shape[1:3]), skip.dtype)
        return tf.nn.relu(self.conv(tf.concat([larger, skip], axis=-1)))


class VerHead(keras.layers.Layer):
    """The last 7x7 convolution. The VER is its tanh, so the logit of alpha is twice it."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = Conv(1, 7, margin=3, mirror=True)

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        return 2 * self.conv(maps)
