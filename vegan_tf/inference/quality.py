"""How far to trust a mask, judged without labels. Alphas are [batch, n, n, 1], and scores [batch] in 0..1."""

import math

import tensorflow as tf

from vegan_tf.binarization.parts import CELLS, FAINTEST, logits_of, mean, thick
from vegan_tf.effects import frame_mean
from vegan_tf.resizing import rescale

SPECK = 0.001  # the share of a photo that a figure must cover for half of the full score
HESITANT = 0.6  # ground whose logit is under this share of the ground's mean logit may be a lost part
SLACK = 0.05  # added to the figure's share of the photo, as a small figure has a wide halo for its size
FIRMEST = -math.log(FAINTEST)
OFTEN, LEAST_TRUST = 0.25, 0.25  # the share of photos without a figure from which an empty mask is believed
FRAMED = 0.45  # the share of the frame that head and shoulders may cover


def quality(alpha: tf.Tensor, refined: tf.Tensor) -> tf.Tensor:
    """From a photo's alpha before and after binarization's refinement. An empty mask scores 0."""
    # What passes for the figure in a photo with no subject is often a stretch of ground that runs off most sides.
    is_apart = tf.clip_by_value(1 - 2 * (frame_mean(refined) - FRAMED), 0.0, 1.0)
    return certainty(alpha, refined) * wholeness(alpha) * is_apart


def firmness(alpha: tf.Tensor) -> tf.Tensor:
    """The figure's mean logit, as a share of the largest that float32 tells apart. An empty mask scores 0."""
    logits = logits_of(alpha)
    area = tf.reduce_mean(tf.cast(logits > 0, tf.float32), axis=[1, 2, 3])
    return tf.reduce_mean(tf.nn.relu(logits), axis=[1, 2, 3]) / (area + SPECK / 10) / FIRMEST


def absence(alpha: tf.Tensor, absent: float) -> tf.Tensor:
    """How firmly the likeliest pixel is rejected, on the same scale: 0 if it is figure.

    A figure that is missed is rejected as firmly. So this counts less where it is `absent` from few photos.
    """
    firmly = tf.clip_by_value(-tf.reduce_max(logits_of(alpha), axis=[1, 2, 3]) / FIRMEST, 0.0, 1.0)
    return firmly * trust_in_absence(absent)


def trust_in_absence(absent: float) -> float:
    return min(max(absent / OFTEN, LEAST_TRUST), 1.0)


def certainty(alpha: tf.Tensor, refined: tf.Tensor) -> tf.Tensor:
    """The area that is surely figure over the area that may be."""
    sure = tf.reduce_mean(tf.cast((alpha > 0.98) & (refined > 0.5), tf.float32), axis=[1, 2, 3])
    possible = tf.reduce_mean(tf.cast((alpha > 0.02) | (refined > 0.5), tf.float32), axis=[1, 2, 3])
    return sure / (possible + SPECK)


def wholeness(alpha: tf.Tensor) -> tf.Tensor:
    """The figure's area over that with its possible lost parts, which a model rejects less firmly than true ground."""
    logits = rescale(logits_of(alpha), CELLS)
    ground = tf.cast(logits < 0, tf.float32)
    usual = mean(ground * logits) / (mean(ground) + 1e-6)
    lost, found = mean(thick(ground * tf.cast(logits > HESITANT * usual, tf.float32))), mean(1 - ground) + SLACK
    return tf.reshape(found / (found + lost), [-1])
