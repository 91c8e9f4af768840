"""The generator of `fast` and `accurate`: a small head on frozen DINOv2 tokens, and a decoder that sees the photo."""

import keras
import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.formats.model import ModelSettings
from vegan_tf.models.backbone import Backbone
from vegan_tf.models.base import Features, Generator, Tokens, unit
from vegan_tf.models.decoder import Decoder
from vegan_tf.models.dinov2 import DinoV2, normalize
from vegan_tf.models.layers import convolution, linear

TAPS = 4  # evenly spaced blocks of the backbone whose tokens the head reads
HEADS = 4


class DinoGenerator(Generator):
    """The head takes tokens of any grid, so a model trained at one size can label photos at a larger one."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.backbone: Backbone = DinoV2(settings.backbone)
        width = settings.width
        if width % HEADS:
            raise VeganError(f"the generator dino needs a --width that is a multiple of {HEADS}, not {width}")
        self.from_layers, self.from_attention = linear(width), linear(width, start=1 / 256)
        self.qkv, self.attended = linear(3 * width, start=1.5), linear(width)
        self.expand, self.contract = linear(2 * width), linear(width)
        self.guess, self.from_prototypes, self.mix = linear(1), convolution(width), convolution(width)
        self.coarse = linear(4, start=0)
        self.decoder = Decoder(width * 3 // 8)

    def encode(self, photos: tf.Tensor) -> Features:
        """`layers` [batch, n, n, TAPS * channels], and the class token's `attention` [batch, n, n, heads]."""
        size, patch = photos.shape[1], self.backbone.patch
        if size % (2 * patch):
            raise VeganError(f"the generator dino needs sizes that are multiples of {2 * patch}, not {size}")
        layers, attention = self.backbone(photos)
        tapped = tf.concat([layers[len(layers) * (tap + 1) // TAPS - 1][:, 1:] for tap in range(TAPS)], axis=-1)
        attention = tf.transpose(attention[:, :, 1:], [0, 2, 1])
        features = {"layers": tapped, "attention": attention - tf.reduce_mean(attention, axis=1, keepdims=True)}
        return {name: tf.reshape(f, [-1, size // patch, size // patch, f.shape[-1]]) for name, f in features.items()}

    def tokens(self, features: Features) -> Tokens:
        channels, layers = self.backbone.channels, tf.cast(features["layers"], tf.float32)
        final = unit(self.backbone.final(layers[..., -channels:]))
        return Tokens(final, grouping=unit(tf.concat([unit(layers[..., -2 * channels : -channels]), final], axis=-1)))

    def drafts(self, photos: tf.Tensor, features: Features, finest: bool) -> list[tf.Tensor]:
        side, width = features["layers"].shape[1], self.settings.width
        hidden = tf.nn.gelu(self.from_layers(features["layers"]) + self.from_attention(features["attention"]))
        hidden = tf.reshape(self._attend(tf.reshape(hidden, [-1, side * side, width])), [-1, side, side, width])
        guess = self.guess(hidden)
        hidden += self.from_prototypes(3 * self._nearness(guess, features["layers"][..., -self.backbone.channels :]))
        hidden += tf.nn.gelu(self.mix(hidden))
        coarse = tf.nn.depth_to_space(self.coarse(hidden), 2)
        return [guess, coarse, *([self.decoder(photos, hidden, coarse)] if finest else [])]

    def decode(self, photos: tf.Tensor, features: Features) -> tf.Tensor:
        return self.drafts(photos, features, finest=True)[-1]

    def context_weights(self) -> list[keras.Variable]:
        return [w for layer in (self.attended, self.contract, self.from_prototypes, self.mix) for w in layer.weights]

    def _attend(self, tokens: tf.Tensor) -> tf.Tensor:
        """A transformer block on [batch, count, width], by which the parts of a photo agree on its figure."""
        _, count, width = tokens.shape
        qkv = tf.reshape(self.qkv(normalize(tokens)), [-1, count, 3 * HEADS, width // HEADS])
        query, key, value = tf.split(tf.transpose(qkv, [0, 2, 1, 3]), 3, axis=1)
        mixed = tf.nn.softmax(tf.matmul(query * (width // HEADS) ** -0.5, key, transpose_b=True)) @ value
        tokens += self.attended(tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, count, width]))
        return tokens + self.contract(tf.nn.gelu(self.expand(normalize(tokens))))

    @staticmethod
    def _nearness(guess: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        """Each token's cosine to the mean token of the guessed figure, and to that of the ground: [batch, n, n, 2]."""
        _, side, _, channels = tokens.shape
        rows = tf.reshape(unit(tokens), [-1, side * side, channels])
        alpha = tf.reshape(tf.sigmoid(tf.cast(guess, tf.float32)), [-1, 1, side * side])
        prototypes = unit(tf.concat([alpha, 1 - alpha], axis=1) @ rows)
        return tf.reshape(tf.matmul(rows, prototypes, transpose_b=True), [-1, side, side, 2])
