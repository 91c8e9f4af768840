"""The generator of `fast` and `accurate`: a small head on frozen DINOv2 tokens."""

import keras
import tensorflow as tf

from vegan_tf.models.base import Features, Generator
from vegan_tf.models.dinov2 import DinoV2
from vegan_tf.models.settings import ModelSettings


class DinoGenerator(Generator):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.backbone: DinoV2 = DinoV2(settings.backbone)
        self.mix = keras.layers.Dense(settings.width, activation="gelu")
        self.local = keras.layers.Conv2D(settings.width, 3, padding="same", activation="gelu")
        self.out = keras.layers.Dense(4, kernel_initializer="zeros")

    def encode(self, photos: tf.Tensor) -> Features:
        layers, _ = self.backbone(photos)
        side = photos.shape[1] // self.backbone.patch
        return {"tokens": tf.reshape(layers[-1][:, 1:], [-1, side, side, self.backbone.channels])}

    def decode(self, photos: tf.Tensor, features: Features) -> tf.Tensor:
        hidden = self.mix(features["tokens"])
        return tf.nn.depth_to_space(self.out(hidden + self.local(hidden)), 2)
