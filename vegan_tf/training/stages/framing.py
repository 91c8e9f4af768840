"""Other framings, so that a free critic can learn neither their framing nor the pictures themselves."""

import numpy as np
import tensorflow as tf

from vegan_tf.training.cache.table import Row

AREAS = 0.08, 0.4  # the shares of a photo that subjects usually cover
MOST_ZOOM = 2.5


def reframed(pictures: tf.Tensor, alpha: tf.Tensor, draws: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Pictures [batch, n, n, 3] and their figures' alpha, scaled about their centres to an area within `AREAS`.

    People frame a subject on black more tightly than one in a scene.
    `draws` is uniform in [0, 1), [batch]. Past its frame a picture is drawn out, and has no figure.
    """
    wanted, side = AREAS[0] + draws * (AREAS[1] - AREAS[0]), alpha.shape[1]
    scale = tf.clip_by_value(tf.sqrt(tf.reduce_mean(alpha, [1, 2, 3]) / wanted), 1 / MOST_ZOOM, MOST_ZOOM)
    places, profiles = tf.range(side, dtype=tf.float32), [tf.reduce_sum(alpha, [across, 3]) + 1e-6 for across in (2, 1)]
    for profile, formula in zip(profiles, ("bij,bjxc->bixc", "bij,byjc->byic"), strict=True):
        centre = tf.reduce_sum(profile * places, 1, keepdims=True) / tf.reduce_sum(profile, 1, keepdims=True)
        sources = centre + tf.expand_dims(scale, 1) * (places - centre)
        pictures = tf.einsum(formula, _taps(tf.clip_by_value(sources, 0.0, side - 1.0), places), pictures)
        alpha = tf.einsum(formula, _taps(sources, places), alpha)
    return pictures, alpha


def crop_boxes(random: np.random.Generator, count: int, most: float) -> np.ndarray:
    """Top, left, bottom and right in 0..1, each at `most` so far inside: [count, 4]. Half are mirrored."""
    boxes = np.abs(np.array([0, 0, 1, 1]) - random.uniform(0, most, (count, 4))).astype(np.float32)
    return np.where(random.random((count, 1)) < 0.5, boxes, boxes[:, [0, 3, 2, 1]])


def cropped(rows: Row, boxes: tf.Tensor) -> Row:
    """The rows with each picture and alpha cut to its box, and enlarged to the size that it had."""
    each, size = tf.range(tf.shape(boxes)[0]), rows["photo"].shape[1:3]
    maps = rows.keys() & {"photo", "alpha"}
    return rows | {name: tf.image.crop_and_resize(rows[name], boxes, each, size) for name in maps}


def _taps(sources: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(1 - tf.abs(tf.expand_dims(sources, 2) - places))
