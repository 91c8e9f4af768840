"""Cut-outs and edits at the photo's size, in TensorFlow ops. Pictures are uint8 [h, w, channels], alphas [h, w].

Each is a small summary of the whole photo, then a function of one strip. `flatten`, `cutout` and `edit` join the
strips inside a graph, for exports; `runtime.cutouts` joins them outside one, where that takes less memory.
"""

import numpy as np
import tensorflow as tf

from vegan_tf.binarization.strips import Strip, in_strips, to_bytes
from vegan_tf.editor import blend
from vegan_tf.effects import LUMA, Effect, box_mean
from vegan_tf.resizing import resize

_SAMPLES = 512
_WITHOUT_LUMA = (np.eye(3) - LUMA).astype(np.float32)
_GREYISH = 25.0
"""Colours that differ in hue by less than about this many levels leave no tint on each other."""


def flatten(pixels: tf.Tensor, own_alpha: tf.Tensor) -> tf.Tensor:
    """The pixels over white, as the model sees them."""
    return in_strips(lambda strip: over_white(strip.of(pixels), strip.of(own_alpha)), pixels, 3)


def over_white(colours: tf.Tensor, opacity: tf.Tensor) -> tf.Tensor:
    return _picture(to_bytes(blend(_planes(colours), 255.0, tf.cast(opacity, tf.float32) / 255)))


def cutout(pixels: tf.Tensor, alpha: tf.Tensor, own_alpha: tf.Tensor | None = None) -> tf.Tensor:
    """RGBA from the figure's alpha and the photo's own."""
    nearby = nearby_colours(pixels, alpha)
    return in_strips(lambda strip: cutout_rows(strip, pixels, alpha, nearby, own_alpha), pixels, 4)


def edit(pixels: tf.Tensor, flat: tf.Tensor, alpha: tf.Tensor, effect: Effect) -> tf.Tensor:
    """The figure over the photo with the effect: RGB."""
    nearby, summary = nearby_colours(pixels, alpha), backdrop(flat, alpha, effect)

    def rows(strip: Strip) -> tf.Tensor:
        return over(cutout_rows(strip, pixels, alpha, nearby), ground_rows(strip, pixels, alpha, summary, effect))

    return in_strips(rows, pixels, 3)


def nearby_colours(pixels: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """The mean colours of the figure and of the ground around each cell of a grid over the photo: [n, m, 6]."""
    samples = tf.clip_by_value(tf.shape(alpha) // 2, 1, _SAMPLES)
    colours, share = (
        _planes(tf.image.resize(x, samples, "nearest"), n) for x, n in ((pixels, 3), (alpha[..., None], 1))
    )
    # Pure pixels count far more than mixed ones, and far cells only where near ones have no pure pixel.
    sides = share / 255, 1 - share / 255
    weights = [0.05 * tf.square(tf.square(side)) + tf.cast(side > 0.999, tf.float32) for side in sides]
    sums = tf.concat([part for weight in weights for part in (colours * weight, weight)], axis=0)
    sums = box_mean(tf.nn.avg_pool2d(sums[..., None], 2, 2, "SAME"), 3)
    sums = tf.split(sums + 0.01 * box_mean(sums, 9), [3, 1, 3, 1])
    return tf.transpose(tf.concat([sums[i] / (sums[i + 1] + 1e-20) for i in (0, 2)], axis=0)[..., 0], [1, 2, 0])


def cutout_rows(
    strip: Strip, pixels: tf.Tensor, alpha: tf.Tensor, nearby: tf.Tensor, own_alpha: tf.Tensor | None = None
) -> tf.Tensor:
    """Opaque pixels are the photo's, clear ones are zero, and those between lose the colour of the old ground."""
    colours, opacity = strip.of(pixels), strip.of(alpha)
    mixed = tf.where((opacity > 0) & (opacity < 255))
    places = mixed + tf.cast([strip.top, 0], tf.int64)
    rim = rim_colours(tf.gather_nd(colours, mixed), tf.gather_nd(opacity, mixed), places, strip.size, nearby)
    colours = tf.tensor_scatter_nd_update(colours, mixed, rim)
    return to_rgba(colours, opacity if own_alpha is None else tf.minimum(opacity, strip.of(own_alpha)))


def rim_colours(seen: tf.Tensor, alpha: tf.Tensor, places: tf.Tensor, size: tf.Tensor, nearby: tf.Tensor) -> tf.Tensor:
    """The figure's own colours, for pixels uint8 [n, 3] with this alpha [n] at `places` [n, 2] in a photo of `size`."""
    grid, size = tf.shape(nearby, tf.int64)[:2], tf.cast(size, tf.int64)
    row, column = (places[:, axis] * grid[axis] // size[axis] for axis in (0, 1))
    figure, ground = tf.split(tf.transpose(tf.gather(tf.reshape(nearby, [-1, 6]), row * grid[1] + column)), 2)
    seen, share = tf.transpose(tf.cast(seen, tf.float32)), tf.cast(alpha, tf.float32) / 255
    return tf.transpose(to_bytes(_unmixed(seen, share, figure, ground)))


def backdrop(flat: tf.Tensor, alpha: tf.Tensor, effect: Effect) -> tf.Tensor:
    """What `ground_rows` needs of the whole photo: [n, m, 3]. Flat, so that a blur brings nothing hidden into view."""
    if effect.pointwise:
        return tf.zeros([1, 1, 3])
    size = tf.shape(flat)[:2]
    small = tf.clip_by_value(size * effect.side // tf.reduce_max(size), 1, size)
    samples = tf.image.resize(flat, tf.minimum(size, 2 * small), "nearest")
    return _apply(effect, resize(samples, small[0], small[1]), tf.image.resize(alpha[..., None], small, "nearest"))


def ground_rows(strip: Strip, pixels: tf.Tensor, alpha: tf.Tensor, summary: tf.Tensor, effect: Effect) -> tf.Tensor:
    """Rows of the photo with the effect, RGB, from its `backdrop`. Exports store this graph and that one."""
    if effect.pointwise:
        return to_bytes(_apply(effect, strip.of(pixels), strip.of(alpha)[..., None]))
    return to_bytes(strip.enlarged(summary))


def over(cut: tf.Tensor, ground: tf.Tensor) -> tf.Tensor:
    """Rows of a cut-out over as many rows of a ground on 0..255, or over one colour [1, 1, 3]: RGB."""
    colours, opacity = tf.split(_planes(cut, 4), [3, 1])
    return _picture(to_bytes(blend(colours, _planes(ground), opacity / 255)))


def to_rgba(colours: tf.Tensor, opacity: tf.Tensor) -> tf.Tensor:
    """RGBA that is all zero where it is clear, so that nothing of what was removed can be brought back."""
    seen = tf.cast(_planes(colours) * tf.minimum(tf.cast(opacity, tf.float32), 1.0), tf.uint8)
    return _picture(tf.concat([seen, opacity[None]], axis=0))


def _unmixed(seen: tf.Tensor, share: tf.Tensor, figure: tf.Tensor, ground: tf.Tensor) -> tf.Tensor:
    """The figure's own colour in pixels [3, n] of which it has this share [n], from the two sides' colours nearby."""
    left_over = share * (seen - blend(figure, ground, share))
    # Of that, a tint of the ground's hue is spill, or an error in the share. It goes, and the brightness stays.
    hue, tint = (tf.matmul(_WITHOUT_LUMA, colours) for colours in (ground - figure, left_over))
    spill = tf.reduce_sum(tint * hue, axis=0) / (tf.reduce_sum(hue * hue, axis=0) + _GREYISH**2)
    return figure + left_over - spill * hue


def _planes(picture: tf.Tensor, channels: int = 3) -> tf.Tensor:
    """[h, w, channels] to float32 [channels, h, w]: arithmetic along a short last axis is many times as slow."""
    # Between reshapes, or ONNX Runtime would cancel this transposition against the one back.
    size, planes = tf.shape(picture), tf.transpose(tf.reshape(picture, [-1, channels]))
    return tf.cast(tf.reshape(planes, [channels, size[0], size[1]]), tf.float32)


def _picture(planes: tf.Tensor) -> tf.Tensor:
    size, channels = tf.shape(planes), planes.shape[0]
    return tf.reshape(tf.transpose(tf.reshape(planes, [channels, -1])), [size[1], size[2], channels])


def _apply(effect: Effect, photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    return effect.backdrop(tf.cast(photo, tf.float32)[None], tf.cast(alpha, tf.float32)[None] / 255)[0]
