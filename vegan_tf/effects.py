"""Visual effects. Pictures are float32 [batch, height, width, 3] in 0..255; alphas are [..., 1] in 0..1."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from vegan_tf.binarization.bilateral import refine
from vegan_tf.flat_grounds import read_figure, shows_flat_ground
from vegan_tf.resizing import rescale, resize

LUMA = (0.299, 0.587, 0.114)
"""Of ITU-R 601."""


class Effect(keras.layers.Layer):
    """The local operation that turns the ground of a photo into the ground of a sample.

    A subclass needs only `call`, which gives the paper's I_effect: the whole photo with the effect applied.
    """

    pointwise = False
    """Whether each pixel of the result depends on that pixel alone, so that a large photo can be done in strips."""

    side: int | tf.Tensor = 1536
    """Unless it is pointwise, `backdrop` gets the photo with its long side at most this, which bounds its memory."""

    tolerance = 25.0
    """The largest change, in levels, that still counts as none."""

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def backdrop(self, photos: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
        """The effect at photo quality, for a photo of any size whose figure is known."""
        return self.call(photos)

    def read_back(self, samples: tf.Tensor, tokens: tf.Tensor | None = None) -> tf.Tensor:
        """The alpha of each sample's figure. Where the effect would change nothing, it is already there: ground.

        `tokens` are the backbone's, [batch, n, n, channels] of unit length, where the recipe has them.
        """
        return self._differs(samples, self.call(samples))

    def trace(self, pictures: tf.Tensor) -> tf.Tensor:
        """How much each pixel has of what the effect removes, such as colour: [..., 1], from 0 to about 3."""
        return _loudness(tf.reduce_mean(tf.square(pictures - self.call(pictures)), axis=-1, keepdims=True) / 16)

    def shown_in(self, samples: tf.Tensor) -> tf.Tensor:
        """Whether each sample shows the effect, [batch]: it has a figure, and most of its frame is ground."""
        alpha = self.read_back(samples)
        area = tf.reduce_mean(alpha, axis=[1, 2, 3])
        return (area > 0.002) & (area < 0.9) & (frame_mean(alpha) < 0.5)

    def _differs(self, pictures: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.reduce_max(tf.abs(pictures - others), axis=-1, keepdims=True) > self.tolerance, tf.float32)


class FlatBackground(Effect):
    """A ground of one grey `level`. In real samples it is only near that: charcoal, or off-white."""

    pointwise = True
    level = 0.0

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(photos) + self.level

    def read_back(self, samples: tf.Tensor, tokens: tf.Tensor | None = None) -> tf.Tensor:
        figures = self._each(samples, lambda picture: read_figure(picture, self.level).figure)
        return tf.cast(tf.ensure_shape(figures, samples.shape[:3]), tf.float32)[..., None]

    def shown_in(self, samples: tf.Tensor) -> tf.Tensor:
        shown = self._each(samples, lambda picture: shows_flat_ground(picture, self.level))
        return tf.ensure_shape(shown, samples.shape[:1])

    def _each(self, samples: tf.Tensor, read: Callable[[np.ndarray], np.ndarray | bool]) -> tf.Tensor:
        # In Python, since TensorFlow has no ops for connected regions. Exports need only `call`.
        pictures = tf.cast(samples, tf.float32)
        return tf.numpy_function(lambda batch: np.array([*map(read, batch)]), [pictures], tf.bool, stateful=False)


class BlackBackground(FlatBackground):
    level = 0.0


class WhiteBackground(FlatBackground):
    level = 255.0


class ColorSelectivo(Effect):
    pointwise = True
    tolerance = 8.0

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return tf.tile(grey(photos), [1, 1, 1, 3])

    def shown_in(self, samples: tf.Tensor) -> tf.Tensor:
        # Black and white grounds have no colour either, but they have no picture in them.
        edge = frame(samples)
        lit = (tf.abs(grey(edge) - 128) < 100) & (self._differs(edge, grey(edge)) == 0)
        return super().shown_in(samples) & (tf.reduce_mean(tf.cast(lit, tf.float32), axis=[1, 2]) > 0.4)


class Defocus(Effect):
    side = 448

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return box_mean(photos, 11)

    def backdrop(self, photos: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
        # Blurred at a fixed size, so that the blur scales with the photo. The figure has no weight: no halo.
        size = tf.shape(photos)[1:3]
        small = tf.maximum(size * self.side // tf.reduce_max(size), 1)
        weight = 1.001 - tf.nn.max_pool2d(resize(alpha, small[0], small[1]), 3, 1, "SAME")
        weighted = tf.concat([resize(photos, small[0], small[1]) * weight, weight], axis=-1)
        blurred = box_mean(box_mean(weighted, 11), 7)
        return resize(blurred[..., :3] / blurred[..., 3:], size[0], size[1])

    def read_back(self, samples: tf.Tensor, tokens: tf.Tensor | None = None) -> tf.Tensor:
        # Detail alone misses a sharp figure's smooth parts, so like patches share theirs.
        side = 16 if tokens is None else tokens.shape[1]
        sharpness = tf.reshape(tf.math.log(rescale(detail(samples), side) + 0.5), [-1, side * side, 1])
        if tokens is not None:
            rows = tf.reshape(tokens, [-1, side * side, tokens.shape[3]])
            sharpness = tf.nn.softmax(10 * tf.matmul(rows, rows, transpose_b=True)) @ sharpness
        low, high = tf.split(tf.gather(tf.sort(sharpness, axis=1), [side**2 // 10, side**2 * 9 // 10], axis=1), 2, 1)
        contrast = tf.reshape((sharpness - (low + high) / 2) / (high - low + 1e-6), [-1, side, side, 1])
        return tf.cast(refine(samples, tf.sigmoid(10 * rescale(contrast, samples.shape[1]))) > 0.5, tf.float32)

    def trace(self, pictures: tf.Tensor) -> tf.Tensor:
        return _loudness(tf.square(detail(pictures)))

    def shown_in(self, samples: tf.Tensor) -> tf.Tensor:
        # A blurred patch has coarse contrast without fine detail; a clear sky or a black ground has neither.
        smooth = box_mean(grey(samples), 3)
        fine, coarse = rescale(detail(samples), 16), rescale(tf.abs(smooth - box_mean(grey(samples), 11)), 16)
        kinds = tf.concat([(fine < 0.22 * coarse + 0.15) & (coarse > 0.6), fine > 2.5, coarse < 0.1], axis=-1)
        blurred, sharp, blank = tf.unstack(tf.reduce_mean(tf.cast(kinds, tf.float32), axis=[1, 2]), axis=1)
        return (blurred > 0.25) & (sharp > 0.02) & (blank < 0.25)


def _loudness(power: tf.Tensor) -> tf.Tensor:
    return tf.math.log1p(power) / 2


def grey(pictures: tf.Tensor) -> tf.Tensor:
    """The luma: [..., 1]."""
    return tf.reduce_sum(pictures * LUMA, axis=-1, keepdims=True)


def box_mean(pictures: tf.Tensor, side: int) -> tf.Tensor:
    """Average pooling over side x side with stride 1, over the part of the window inside the picture."""
    return tf.nn.avg_pool2d(tf.nn.avg_pool2d(pictures, [side, 1], 1, "SAME"), [1, side], 1, "SAME")


def detail(pictures: tf.Tensor) -> tf.Tensor:
    """How far each pixel's luma lies from its 3x3 mean: [..., 1]."""
    luma = grey(pictures)
    return tf.abs(luma - box_mean(luma, 3))


def frame(pictures: tf.Tensor) -> tf.Tensor:
    """The outermost rows and columns of [batch, n, n, channels], end to end: [batch, 4 * n, channels]."""
    return tf.concat([pictures[:, 0], pictures[:, -1], pictures[:, :, 0], pictures[:, :, -1]], axis=1)


def frame_mean(alpha: tf.Tensor) -> tf.Tensor:
    """The figure's share of the frame: [batch]."""
    return tf.reduce_mean(frame(alpha), axis=[1, 2])
