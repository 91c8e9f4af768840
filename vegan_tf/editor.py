"""The editor: from a photo and its VER to a picture with the effect."""

import keras
import tensorflow as tf

from vegan_tf.effects import Effect


def blend(photos: tf.Tensor, grounds: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """Eq. 1, on 0..255: the photo where `weight` is 1, the ground where it is 0, and past the ground below 0."""
    return tf.clip_by_value(weight * (photos - grounds) + grounds, 0.0, 255.0)


def to_alpha(ver: tf.Tensor, form: str = "alpha") -> tf.Tensor:
    """A VER in -1..1 as an alpha in 0..1. The `residual` editor has the ground at 0, the `alpha` editor at -1."""
    return tf.nn.relu(ver) if form == "residual" else (ver + 1) / 2


class Editor(keras.layers.Layer):
    """Applies `effect` to the ground. The form `residual` weighs by the VER, as in the paper; `alpha` by its alpha."""

    def __init__(self, effect: Effect, form: str) -> None:
        super().__init__(dtype="float32")
        self.effect = effect
        self.form = form

    def call(self, photos: tf.Tensor, ver: tf.Tensor, grounds: tf.Tensor | None = None) -> tf.Tensor:
        """Photos [batch, n, n, 3] in 0..255 and their VER [batch, n, n, 1] in -1..1, to edits like the photos.

        `grounds` stand in for the effect's own.
        """
        grounds = self.effect(photos) if grounds is None else grounds
        return blend(photos, grounds, ver if self.form == "residual" else to_alpha(ver))

    def figure_area(self, ver: tf.Tensor) -> tf.Tensor:
        """How much of each photo its edit keeps, in 0..1: [batch]."""
        return tf.reduce_mean(to_alpha(ver, self.form), axis=[1, 2, 3])
