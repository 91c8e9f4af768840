"""Visual effects. Pictures are float32 [batch, height, width, 3] in 0..255; alphas are [..., 1] in 0..1."""

import keras
import tensorflow as tf

from vegan_tf.resizing import rescale, resize


class Effect(keras.layers.Layer):
    """The local operation that turns the ground of a photo into the ground of a sample.

    A subclass needs only `call`, which gives the paper's I_effect: the whole photo with the effect applied.
    """

    pointwise = False
    """Whether each pixel of the result depends on that pixel alone, so that a large photo can be done in strips."""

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
        change = tf.reduce_max(tf.abs(self.call(samples) - samples), axis=-1, keepdims=True)
        return tf.cast(change > self.tolerance, tf.float32)

    def shown_in(self, samples: tf.Tensor) -> tf.Tensor:
        """Whether each sample shows the effect, [batch]: it has a figure, and most of its frame is ground."""
        alpha = self.read_back(samples)
        area = tf.reduce_mean(alpha, axis=[1, 2, 3])
        return (area > 0.01) & (area < 0.9) & (frame_mean(alpha) < 0.5)

    def cues(self, pictures: tf.Tensor) -> list[tf.Tensor]:
        """Channels, of about 0..1, that make the effect plain to a critic that sees a small picture."""
        return []


class BlackBackground(Effect):
    pointwise = True

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(photos)


class WhiteBackground(Effect):
    pointwise = True

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(photos) + 255.0


class ColorSelectivo(Effect):
    pointwise = True
    tolerance = 8.0

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return tf.tile(grey(photos), [1, 1, 1, 3])

    def cues(self, pictures: tf.Tensor) -> list[tf.Tensor]:
        return [tf.reduce_mean(tf.abs(pictures - grey(pictures)), axis=-1, keepdims=True) / 32]


class Defocus(Effect):
    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return box_mean(photos, 11)

    def backdrop(self, photos: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
        # Blurred at a fixed size, so that the blur scales with the photo. The figure has no weight: no halo.
        size = tf.shape(photos)[1:3]
        small = tf.maximum(size * 448 // tf.reduce_max(size), 1)
        weight = 1.001 - tf.nn.max_pool2d(resize(alpha, small[0], small[1]), 3, 1, "SAME")
        weighted = tf.concat([resize(photos, small[0], small[1]) * weight, weight], axis=-1)
        blurred = box_mean(box_mean(weighted, 11), 7)
        return resize(blurred[..., :3] / blurred[..., 3:], size[0], size[1])

    def read_back(self, samples: tf.Tensor, tokens: tf.Tensor | None = None) -> tf.Tensor:
        return rescale(tf.cast(detail(samples) > 2, tf.float32), samples.shape[1])

    def cues(self, pictures: tf.Tensor) -> list[tf.Tensor]:
        return [detail(pictures) / 8]


def grey(pictures: tf.Tensor) -> tf.Tensor:
    """ITU-R 601 luma: [..., 1]."""
    return tf.reduce_sum(pictures * [0.299, 0.587, 0.114], axis=-1, keepdims=True)


def box_mean(pictures: tf.Tensor, side: int) -> tf.Tensor:
    """Average pooling over side x side with stride 1, over the part of the window inside the picture."""
    return tf.nn.avg_pool2d(tf.nn.avg_pool2d(pictures, [side, 1], 1, "SAME"), [1, side], 1, "SAME")


def detail(pictures: tf.Tensor) -> tf.Tensor:
    """How far each pixel's luma lies from its 3x3 mean: [..., 1]."""
    luma = grey(pictures)
    return tf.abs(luma - box_mean(luma, 3))


def frame_mean(alpha: tf.Tensor) -> tf.Tensor:
    """The mean of [batch, n, n, 1] over its outermost rows and columns: [batch]."""
    frame = tf.concat([alpha[:, 0], alpha[:, -1], alpha[:, :, 0], alpha[:, :, -1]], axis=1)
    return tf.reduce_mean(frame, axis=[1, 2])
