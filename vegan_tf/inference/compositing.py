"""Cut-outs and edits at the photo's size, in TensorFlow ops. Pictures are uint8 [h, w, channels], alphas [h, w]."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from vegan_tf.binarization.strips import enlarged_rows, in_strips, to_bytes
from vegan_tf.editor import blend
from vegan_tf.effects import Effect, box_mean
from vegan_tf.resizing import resize

EFFECT_SIDE = 2048
"""An effect that is not pointwise sees the photo with its long side at most this, which bounds its memory."""

_SAMPLES, _GRID = 1024, 256


def flatten(pixels: tf.Tensor, own_alpha: tf.Tensor) -> tf.Tensor:
    """`Photo.flat` inside a graph: the pixels over white."""

    def rows_of(top: tf.Tensor, bottom: tf.Tensor) -> tf.Tensor:
        weight = tf.cast(own_alpha[top:bottom], tf.float32)[..., None] / 255
        return to_bytes(blend(tf.cast(pixels[top:bottom], tf.float32), 255.0, weight))

    return _picture(rows_of, pixels, 3)


def cutout(pixels: tf.Tensor, alpha: tf.Tensor, own_alpha: tf.Tensor | None = None) -> tf.Tensor:
    """RGBA from the figure's alpha and the photo's own.

    Opaque pixels are the photo's, clear ones are zero, and those between lose the colour of the old ground.
    """
    size = tf.shape(alpha)
    nearby = _nearby_colours(pixels, alpha)

    def rows_of(top: tf.Tensor, bottom: tf.Tensor) -> tf.Tensor:
        colours, opacity = pixels[top:bottom], alpha[top:bottom]
        mixed = tf.where(opacity - 1 < 254)  # 1..254, as 0 wraps round
        cells = mixed + tf.cast([top, 0], tf.int64)
        cells = cells * tf.cast(tf.shape(nearby)[:2], tf.int64) // tf.cast(size, tf.int64)
        figure, ground = tf.split(tf.gather_nd(nearby, cells), 2, axis=-1)
        seen = tf.cast(tf.gather_nd(colours, mixed), tf.float32)
        share = tf.cast(tf.gather_nd(opacity, mixed), tf.float32)[:, None] / 255
        # Forte and Pitié's estimate of the figure's colour: the nearby one, and a share of what the mix leaves over.
        unmixed = figure + share * (seen - blend(figure, ground, share))
        colours = tf.tensor_scatter_nd_update(colours, mixed, to_bytes(unmixed))
        return _to_rgba(colours, opacity if own_alpha is None else tf.minimum(opacity, own_alpha[top:bottom]))

    return _picture(rows_of, pixels, 4)


def edit(photo: tf.Tensor, cut: tf.Tensor, effect: Effect) -> tf.Tensor:
    """The photo's cut-out over the photo with the effect: RGB."""
    size = tf.shape(photo)[:2]
    if effect.pointwise:
        return _over(cut, lambda top, bottom: _backdrop(effect, photo[top:bottom], cut[top:bottom, :, 3:]))
    small = tf.clip_by_value(size * EFFECT_SIDE // tf.reduce_max(size), 1, size)
    ground = _backdrop(effect, resize(photo, small[0], small[1]), resize(cut[..., 3:], small[0], small[1]))
    return _over(cut, lambda top, bottom: enlarged_rows(ground, size, top, bottom))


def over(cut: tf.Tensor, ground: tf.Tensor) -> tf.Tensor:
    """The cut-out over an RGB picture of its size, or over one colour [1, 1, 3]."""
    last = tf.shape(ground)[0] - 1
    return _over(cut, lambda top, bottom: tf.cast(ground[tf.minimum(top, last) : bottom], tf.float32))


def _backdrop(effect: Effect, photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    return effect.backdrop(tf.cast(photo, tf.float32)[None], tf.cast(alpha, tf.float32)[None] / 255)[0]


def _over(cut: tf.Tensor, ground_of: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> tf.Tensor:
    def rows_of(top: tf.Tensor, bottom: tf.Tensor) -> tf.Tensor:
        # Matrix products pick and repeat channels much faster than slicing and broadcasting do.
        rgba = tf.reshape(tf.cast(cut[top:bottom], tf.float32), [-1, 4])
        picks = (np.eye(4, 3), np.outer([0, 0, 0, 1], [1, 1, 1]))
        colours, opacity = (tf.reshape(rgba @ pick.astype(np.float32), [bottom - top, -1, 3]) for pick in picks)
        return to_bytes(blend(colours, ground_of(top, bottom), opacity / 255))

    return _picture(rows_of, cut, 3)


def _picture(rows_of: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], like: tf.Tensor, channels: int) -> tf.Tensor:
    size = tf.shape(like)[:2]
    return tf.reshape(in_strips(rows_of, size), [size[0], size[1], channels])


def _to_rgba(colours: tf.Tensor, opacity: tf.Tensor) -> tf.Tensor:
    """Packs each pixel into one integer: `tf.concat` would copy it byte by byte. Float32 is exact for 24 bits."""
    rgb = tf.reshape(tf.cast(colours, tf.float32), [-1, 3]) @ np.array([[1], [1 << 8], [1 << 16]], np.float32)
    opacity = tf.cast(tf.reshape(opacity, [-1, 1]), tf.int32)
    return tf.bitcast(tf.minimum(opacity, 1) * tf.cast(rgb, tf.int32) + tf.bitwise.left_shift(opacity, 24), tf.uint8)


def _nearby_colours(pixels: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """The mean colours of the figure and of the ground around each cell of a grid over the photo: [n, m, 6]."""
    samples = tf.clip_by_value(tf.shape(alpha) // 2, 1, _SAMPLES)
    colours, share = (tf.cast(tf.image.resize(x, samples, "nearest"), tf.float32) for x in (pixels, alpha[..., None]))
    colours = tf.pad(colours, [[0, 0], [0, 0], [0, 1]], constant_values=1.0)
    means = []
    for weight in (share / 255, 1 - share / 255):
        sums = tf.nn.avg_pool2d((colours * tf.square(tf.square(weight)))[None], 2, 2, "SAME")
        sums = box_mean(sums, 3)
        sums += 0.01 * box_mean(sums, 9)
        means.append(sums[0, ..., :3] / (sums[0, ..., 3:] + 1e-20))
    return tf.concat(means, axis=-1)
