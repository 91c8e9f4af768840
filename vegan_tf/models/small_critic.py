"""The critic of `fast` and `accurate`."""

import keras
import tensorflow as tf

from vegan_tf.models.base import Critic
from vegan_tf.resizing import rescale

SIDE = 32


class SmallCritic(Critic):
    """Three strided convolutions and a dense output, on a small picture."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.convolutions = [keras.layers.Conv2D(width * times, 4, 2, "same") for times in (1, 2, 4)]
        self.score = keras.layers.Dense(1)

    def view(self, pictures: tf.Tensor) -> tf.Tensor:
        return rescale(super().view(pictures), SIDE)

    def call(self, views: tf.Tensor) -> tf.Tensor:
        for convolution in self.convolutions:
            views = convolution(views)
            views = tf.maximum(views, 0.2 * views)  # a leaky ReLU that TensorFlow does not try, and fail, to fuse
        return self.score(tf.reshape(views, [-1, views.shape[1:].num_elements()]))[:, 0]
