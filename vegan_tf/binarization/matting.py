"""From a model's small alpha to real alpha: the refiner at up to three sizes, each time near the edge only."""

import math

import tensorflow as tf

from vegan_tf.binarization.planes import clipped, divided_up, enlarged, least, most
from vegan_tf.binarization.refiner import DETAIL, GRAIN, OUTLINE
from vegan_tf.binarization.strips import Strip, in_strips, to_bytes
from vegan_tf.resizing import resize, thin

OUTLINE_PIXELS = 120_000
MOST_PIXELS = 4_400_000
"""A larger photo is matted at this size, and its alpha enlarged."""
LONGEST_STEP = 4.2
"""The most by which the size grows from one pass to the next."""
CORE, HALO = 48, 8
"""A tile is CORE pixels square, and the refiner sees HALO more all round."""
MOST_TILES, TILES_AT_ONCE = 640, 16
CELL, REACH = 8, 3
"""The outline moves by less than REACH cells of CELL pixels."""
TRUST = 0.08
"""A lean to the guide where that is sure, as a real photo misleads the refiner more often than a composite does."""


def matte(photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """A photo uint8 [h, w, 3] and its rough alpha [n, n, 1], to its alpha [y, x, 1]. Both are in 0..1."""
    alpha, sizes = outlined(photo, alpha)

    def finer(done: tf.Tensor, alpha: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return done + 1, detailed(tf.reshape(photo, [-1, 3]), tf.shape(photo)[:2], alpha, sizes[done])

    shapes = tf.TensorShape([]), tf.TensorShape([None, None, 1])
    return tf.while_loop(lambda done, _: done < tf.shape(sizes)[0], finer, (0, alpha), shapes)[1]


def enlarged_alpha(photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """An alpha [y, x, 1] in 0..1 at the photo's size: uint8 [h, w]."""
    return in_strips(lambda strip: alpha_rows(strip, alpha), photo)


def alpha_rows(strip: Strip, alpha: tf.Tensor) -> tf.Tensor:
    return to_bytes(tf.squeeze(strip.enlarged(alpha), -1) * 255)


def hardened(alpha: tf.Tensor, by: float | tf.Tensor = 3) -> tf.Tensor:
    """Stretched about a half. With no refiner, this is all that is done to a model's alpha."""
    return clipped(by * alpha - (by - 1) / 2)


def outlined(photo: tf.Tensor, alpha: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The alpha after the first pass, and the height and width of each further pass: int32 [0 to 2, 2]."""
    size = tf.cast(tf.shape(photo)[:2], tf.float32)
    first, last = (tf.sqrt(pixels / tf.reduce_prod(size)) for pixels in (OUTLINE_PIXELS, MOST_PIXELS))
    first = tf.where(tf.abs(first - 1.1) < 0.3, 1.0, tf.minimum(first, 3.0))  # near enough to need no resizing
    growth = tf.nn.relu(tf.math.log(tf.minimum(last, 1.0) / first))
    passes = tf.math.ceil(growth / math.log(LONGEST_STEP) - 1e-3)
    scales = first * tf.exp(tf.range(passes + 1) * growth / tf.maximum(passes, 1.0))
    sizes = tf.maximum(tf.cast(scales[:, None] * size + 0.5, tf.int32), 1)
    return _outline(photo, alpha, sizes[0]), sizes[1:]


def detailed(pixels: tf.Tensor, photo_size: tf.Tensor, alpha: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """A further pass: the alpha enlarged to `size`, with the tiles on its edge refined.

    It takes the photo's `pixels` end to end, [h * w, 3], since ONNX Runtime would copy them to reshape them.
    """
    alpha, counts = hardened(tf.squeeze(alpha, 2), 1.01), divided_up(size, CORE)  # without the last pass's rim
    # One op, as fresh memory for each step of `enlarged` costs more than the arithmetic at this size.
    guide = tf.squeeze(tf.image.resize(alpha[None, :, :, None], size), [0, 3])
    guide, places = tf.pad(guide, tf.stack([[0, 0], counts * CORE - size], 1)), _edge_tiles(alpha, size, counts)
    steps, levels = tf.cast(photo_size, tf.float32) / tf.cast(size, tf.float32), tf.reshape(guide, [-1])

    def refine(done: tf.Tensor, tiles: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        corners, window = places[done : done + TILES_AT_ONCE] * CORE, tf.range(-HALO, CORE + HALO)
        lines = [tf.minimum(tf.maximum(corners[:, i : i + 1] + window, 0), size[i] - 1) for i in (0, 1)]
        samples = []
        for within in (0.25, 0.75):  # two of the photo's pixels, along the diagonal of each of the tile's
            rows, columns = (tf.cast((tf.cast(lines[i], tf.float32) + within) * steps[i], tf.int32) for i in (0, 1))
            samples.append(tf.cast(_windows(pixels, rows, columns, photo_size[1]), tf.float32))
        guides = tf.expand_dims(_windows(levels, lines[0], lines[1], counts[1] * CORE), 3)
        found = _settled(DETAIL((samples[0] + samples[1]) / 510, guides), guides)[:, HALO:-HALO, HALO:-HALO]
        return done + TILES_AT_ONCE, tf.concat([tiles, tf.reshape(found, [-1, CORE])], axis=0)

    start, shapes = (0, tf.zeros([0, CORE])), (tf.TensorShape([]), tf.TensorShape([None, CORE]))
    _, tiles = tf.while_loop(lambda done, _: done < tf.shape(places)[0], refine, start, shapes, parallel_iterations=1)
    rows = (places[:, :1] * CORE + tf.range(CORE)) * counts[1] + places[:, 1:]
    merged = tf.tensor_scatter_nd_update(tf.reshape(guide, [-1, CORE]), tf.reshape(rows, [-1, 1]), tiles)
    return tf.expand_dims(tf.reshape(merged, counts * CORE)[: size[0], : size[1]], 2)


def _outline(photo: tf.Tensor, alpha: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """The first pass, over the box that holds the edge."""
    extent = divided_up(size, GRAIN) * GRAIN
    picture = resize(thin(photo, 3 * tf.reduce_max(size)), size[0], size[1])
    guide = enlarged(_guide(tf.squeeze(alpha, 2)), size, extent)
    sides = most(guide, CELL, CELL) > 0.5, least(guide, CELL, CELL) < 0.9
    near_figure, near_ground = (most(tf.cast(side, tf.float32), 2 * REACH + 1) for side in sides)
    band, plain = near_figure * near_ground, hardened(guide, 6)

    # The box always holds something, since a convolution takes no empty picture.
    cells = tf.cast(tf.where(band > 0), tf.int32) * CELL // GRAIN * GRAIN
    start = tf.reduce_min(tf.concat([cells, [extent - GRAIN]], 0), axis=0)
    end = tf.reduce_max(tf.concat([cells, [start]], 0), axis=0) + GRAIN
    for axis in (0, 1):
        picture = tf.gather(picture, tf.minimum(tf.range(start[axis], end[axis]), size[axis] - 1), axis=axis)
    within = guide[start[0] : end[0], start[1] : end[1]][None, :, :, None]
    found = OUTLINE(picture[None] / 255, within)
    found = tf.pad(_settled(found, within)[0], tf.stack([start, extent - end], 1))
    faded = plain + enlarged(least(band, 3), extent, extent) * (found - plain)
    return tf.expand_dims(faded[: size[0], : size[1]], 2)


def _guide(alpha: tf.Tensor) -> tf.Tensor:
    """The model's alpha, smooth as in training. A wide stretch of doubt takes a side, or it would be left a ghost."""
    flatness = tf.nn.relu(1 - (most(alpha, 5) - least(alpha, 5)) / 0.6)
    decided = hardened(alpha, 1 + 3 * flatness)
    return tf.squeeze(tf.nn.avg_pool2d(decided[None, :, :, None], 3, 1, "SAME"), [0, 3])


def _edge_tiles(alpha: tf.Tensor, size: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """The row and column of each tile that is neither all figure nor all ground, or of those least so: [n, 2]."""
    samples, across = enlarged(alpha, divided_up(size, 4), counts * (CORE // 4)), CORE // 4
    doubts = tf.minimum(most(samples, across + 2, across), most(1 - samples, across + 2, across))
    doubts, order = tf.math.top_k(tf.reshape(doubts, [-1]), tf.minimum(tf.size(doubts), MOST_TILES))
    order = order[: tf.reduce_sum(tf.cast(doubts > 0.04, tf.int32))]
    return tf.stack([order // counts[1], order % counts[1]], axis=1)


def _windows(pixels: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """From a picture's pixels end to end, those at each tile's rows and columns [n, side]: [n, side, side, ...]."""
    return tf.gather(pixels, tf.expand_dims(rows * width, 2) + tf.expand_dims(columns, 1))


def _settled(found: tf.Tensor, guides: tf.Tensor) -> tf.Tensor:
    """The refiner's output [n, h, w, 1] as alphas [n, h, w]. What is nearly clear or nearly opaque is made so.

    A JPEG smears the ground's colour two pixels into the figure. Those stay one level short of opaque, so that a
    cut-out cleans them with the rest of the rim.
    """
    sides = 2 * tf.squeeze(guides, 3) - 1
    alphas = hardened(tf.squeeze(found, 3) + TRUST * sides * tf.square(sides), 1.06)
    rim = tf.cast(least(alphas, 5) < 0.5, tf.float32)
    return tf.minimum(alphas, 1 - rim / 255)
