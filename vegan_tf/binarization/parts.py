"""Telling a part of a subject, such as its hair, from the blur along its edge and from a stray piece.

Masks are [batch, CELLS, CELLS, 1].
"""

import math

import tensorflow as tf

CELLS = 56
FAINTEST = 1e-6  # of alphas
FIRM = 0.8  # a piece stays whole if its highest logit is this share of the photo's


def logits_of(alpha: tf.Tensor) -> tf.Tensor:
    held = tf.clip_by_value(alpha, FAINTEST, 1 - FAINTEST)
    return tf.math.log(held / (1 - held))


def without_strays(alpha: tf.Tensor) -> tf.Tensor:
    """Alphas [batch, n, n, 1] in which a separate piece fades by as much as it is held less firmly than the subject.

    Size plays no part, so a second subject stays; and so does a doubtful limb, which is joined to a firm body.
    """
    logits, side = logits_of(alpha), alpha.shape[1]
    step = math.ceil(side / CELLS)
    cells = tf.nn.max_pool2d(tf.pad(logits, [[0, 0], *[[0, -side % step]] * 2, [0, 0]]), step, step, "VALID")
    inside, firm = tf.cast(cells > 0, tf.float32), FIRM * tf.reduce_max(cells, [1, 2], keepdims=True)

    def spread(_: tf.Tensor, highest: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        further = inside * grown(inside * grown(highest, 1), 1)
        return tf.reduce_max(further - highest) > 0, further

    _, highest = tf.while_loop(lambda moved, _: moved, spread, (True, inside * tf.minimum(cells, firm)))
    shortfall = inside * (firm - highest)
    for axis in (1, 2):
        shortfall = tf.gather(shortfall, tf.range(side) // step, axis=axis)
    return tf.sigmoid(logits - 2 * shortfall)


def thick(mask: tf.Tensor) -> tf.Tensor:
    """Without what is under three cells across."""
    return mask * grown(1 - grown(1 - mask, 1), 2)


def grown(mask: tf.Tensor, cells: int) -> tf.Tensor:
    return tf.nn.max_pool2d(mask, 2 * cells + 1, 1, "SAME")


def mean(maps: tf.Tensor) -> tf.Tensor:
    """Over each photo, in a shape that broadcasts against the maps."""
    return tf.reduce_mean(maps, [1, 2], keepdims=True)
