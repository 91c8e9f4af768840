"""The paper's two critics, and the second as its authors' code normalises it.

None uses batch statistics, which would break the per-picture gradient penalty. The patch critic uses no statistics at
all, or every patch would see the whole picture.
"""

import math

import keras
import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.models.base import Critic
from vegan_tf.models.convolution import Conv, normal_start
from vegan_tf.models.paper_layers import InstanceNorm


def leaky_relu(maps: tf.Tensor) -> tf.Tensor:
    """TensorFlow's own has zeros as its second derivative, which the penalty would carry through every layer."""
    return maps * tf.stop_gradient(0.2 + 0.8 * tf.cast(maps > 0, maps.dtype))


class PatchCritic(Critic):
    """Variants 1 to 3: the 70x70 PatchGAN. A picture's score is the mean of its patches'."""

    SMALLEST = 24

    def __init__(self, width: int) -> None:
        super().__init__(width)
        shapes = [(width, 2), (2 * width, 2), (4 * width, 2), (8 * width, 1), (1, 1)]
        self.convs = [Conv(channels, 4, stride, margin=1) for channels, stride in shapes]

    def patch_scores(self, pictures: tf.Tensor) -> tf.Tensor:
        """[batch, n, n, 1], where n is 26 for pictures of 224 pixels."""
        if pictures.shape[1] < self.SMALLEST:
            raise VeganError(f"the patch critic needs a size of at least {self.SMALLEST}, not {pictures.shape[1]}")
        maps = pictures
        for conv in self.convs[:-1]:
            maps = leaky_relu(conv(maps))
        return self.convs[-1](maps)

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.cast(self.patch_scores(pictures), tf.float32), axis=[1, 2, 3])


class FullImageCritic(Critic):
    """Variant 4: WGAN-GP's DCGAN critic, four strided 5x5 convolutions and one linear score of the whole picture."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.convs = [Conv(width * 2**level, 5, 2, margin=2) for level in range(4)]
        self.flatten = keras.layers.Flatten()
        self.score = keras.layers.Dense(1, kernel_initializer=normal_start())

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        maps = pictures
        for conv in self.convs:
            maps = leaky_relu(conv(maps))
        return tf.cast(self.score(self.flatten(maps))[:, 0], tf.float32)


class NormedCritic(FullImageCritic):
    """With instance normalisation after each convolution but the first. It stops halving before a side is under 4."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.convs, self.norm = self.convs[: max(1, int(math.log2(shape[1] / 4)))], InstanceNorm()

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        maps = leaky_relu(self.convs[0](pictures))
        for conv in self.convs[1:]:
            maps = leaky_relu(self.norm(conv(maps)))
        return tf.cast(self.score(self.flatten(maps))[:, 0], tf.float32)
