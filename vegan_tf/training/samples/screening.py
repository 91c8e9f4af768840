"""The test of whether a photo shows an effect. Tag searches are noisy, and so are archives."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from vegan_tf.data.photos import read_photo
from vegan_tf.effects import Effect
from vegan_tf.errors import VeganError
from vegan_tf.registry import EFFECTS
from vegan_tf.resizing import resize

log = logging.getLogger(__name__)

SIZE = 224
LEAST_CLEAR = 0.005
"""The share of a cut-out that is transparent, at the least. Rounded corners take less."""


def shows(effect: Effect, photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """Whether a photo [height, width, 3] shows the effect. A cut-out does: its transparent ground can be given any."""
    clear = tf.reduce_mean(tf.cast(alpha < 128, tf.float32))
    return tf.cond(clear > LEAST_CLEAR, lambda: clear < 1, lambda: effect.shown_in(resize(photo, SIZE, SIZE)[None])[0])


def screen(paths: Sequence[Path], effect: str) -> Iterator[tuple[Path, bool]]:
    """Each photo that can be read, and whether it shows the effect. The others are named in the log."""
    layer = EFFECTS[effect]()
    signature = [tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([None, None], tf.uint8)]
    test = tf.function(lambda photo, alpha: shows(layer, photo, alpha), input_signature=signature, autograph=False)
    for path in paths:
        try:
            photo = read_photo(path, at_least=2 * SIZE)
        except VeganError as error:
            log.warning("skipped: %s", error)
            continue
        yield path, bool(test(photo.flat(), np.full((1, 1), 255, np.uint8) if photo.alpha is None else photo.alpha))
