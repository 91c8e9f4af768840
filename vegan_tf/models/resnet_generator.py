"""The paper's variant 2: a ResNet that learned from ImageNet's labels, tuned along with a new decoder."""

import os

import keras
import numpy as np
import safetensors
import safetensors.numpy
import tensorflow as tf

from vegan_tf.backbones.downloading import checked_folder, downloaded_folder
from vegan_tf.errors import VeganError
from vegan_tf.formats.model import Arrays, ModelSettings
from vegan_tf.models.base import Features, Generator
from vegan_tf.models.convolution import Conv, pad
from vegan_tf.models.paper_layers import TransposedUp, VerHead

REPOSITORY = "timm/resnet18.a1_in1k"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


class FoldedConv(Conv):
    """A convolution with its batch normalisation folded in: a batch of one has no statistics of its own."""

    def __init__(self, channels: int, side: int, stride: int) -> None:
        super().__init__(channels, side, stride, margin=side // 2)

    def load(self, arrays: Arrays, conv: str, norm: str) -> None:
        scale = arrays[f"{norm}.weight"] / np.sqrt(arrays[f"{norm}.running_var"] + 1e-5)
        self.kernel.assign(arrays[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale)
        self.bias.assign(arrays[f"{norm}.bias"] - arrays[f"{norm}.running_mean"] * scale)


class BasicBlock(keras.layers.Layer):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.first = FoldedConv(channels, 3, stride)
        self.second = FoldedConv(channels, 3, 1)
        self.shortcut = FoldedConv(channels, 1, stride) if stride > 1 else None

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(self.second(tf.nn.relu(self.first(maps))) + (self.shortcut(maps) if self.shortcut else maps))

    def load(self, arrays: Arrays, name: str) -> None:
        self.first.load(arrays, f"{name}.conv1", f"{name}.bn1")
        self.second.load(arrays, f"{name}.conv2", f"{name}.bn2")
        if self.shortcut:
            self.shortcut.load(arrays, f"{name}.downsample.0", f"{name}.downsample.1")


class ResNetGenerator(Generator):
    """The first three stages of ResNet-18, then four transposed convolutions. `width` sets only the latter."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.stem = FoldedConv(64, 7, 2)
        self.blocks = [BasicBlock(*shape) for shape in [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1)]]
        self.up = [TransposedUp(settings.width * factor) for factor in (4, 4, 2, 1)]
        self.head = VerHead()

    def resnet(self, photos: tf.Tensor) -> tf.Tensor:
        """Photos in 0..255 to the third stage's maps: [batch, size / 16, size / 16, 256]."""
        maps = tf.nn.relu(self.stem((photos - IMAGENET_MEAN) / IMAGENET_DEVIATION))
        maps = tf.nn.max_pool2d(pad(maps, 1), 3, 2, "VALID")
        for block in self.blocks:
            maps = block(maps)
        return maps

    def decode(self, photos: tf.Tensor, features: Features) -> tf.Tensor:
        maps = self.resnet(photos)
        for layer in self.up:
            maps = layer(maps)
        return self.head(maps)

    def load_pretrained(self) -> None:
        given = self.settings.backbone
        folder = checked_folder(given, REPOSITORY) if given else downloaded_folder(REPOSITORY, REVISION)
        path = os.path.join(folder, "model.safetensors")
        try:
            arrays = safetensors.numpy.load_file(path)
            self.stem.load(arrays, "conv1", "bn1")
            for index, block in enumerate(self.blocks):
                block.load(arrays, f"layer{index // 2 + 1}.{index % 2}")
        except (KeyError, ValueError, safetensors.SafetensorError) as error:
            raise VeganError(f"{path} is damaged or is not a ResNet-18; copy the one from {REPOSITORY}") from error
