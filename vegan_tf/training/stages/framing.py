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


def random_views(random: np.random.Generator, count: int, side: int, crop: float, turn: bool) -> np.ndarray:
    """Transforms for `viewed`, [count, 8]. Each crops every edge by up to the share `crop`, and half are mirrored."""
    near, far = random.uniform(0, crop, (2, count, 2))
    angles, flips = turn * random.uniform(0, 2 * np.pi, count), random.choice([-1, 1], count)
    cos, sin, centre = np.cos(angles), np.sin(angles), (side - 1) / 2
    linear = (1 - near - far)[..., None] * np.array([[cos * flips, -sin], [sin * flips, cos]]).transpose(2, 0, 1)
    shifts = centre * (1 + near - far - linear.sum(axis=2))
    return np.pad(np.dstack([linear, shifts]).reshape(count, 6), [(0, 0), (0, 2)]).astype(np.float32)


def viewed(rows: Row, views: tf.Tensor) -> Row:
    """The rows with each picture and alpha transformed. Past its frame a picture is mirrored."""

    def moved(maps: tf.Tensor) -> tf.Tensor:
        how = {"interpolation": "BILINEAR", "fill_mode": "REFLECT", "fill_value": 0.0, "output_shape": maps.shape[1:3]}
        return tf.raw_ops.ImageProjectiveTransformV3(images=tf.cast(maps, tf.float32), transforms=views, **how)

    return rows | {name: moved(rows[name]) for name in rows.keys() & {"photo", "alpha"}}


def _taps(sources: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(1 - tf.abs(tf.expand_dims(sources, 2) - places))
