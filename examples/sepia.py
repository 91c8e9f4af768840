"""Adds an effect and a critic from outside the package:

vegan_train --import_module=examples/sepia.py --effect=sepia --critic=pooled --inputs=... --samples=... --run_dir=...
"""

import keras
import tensorflow as tf

from vegan_tf.effects import Effect, grey
from vegan_tf.models.base import Critic
from vegan_tf.registry import CRITICS, EFFECTS


@EFFECTS.register("sepia")
class Sepia(Effect):
    """The ground in shades of brown. Applying it twice changes nothing, which is how samples are read back."""

    pointwise = True
    tolerance = 12.0

    def call(self, photos):
        return tf.minimum(grey(photos) * [1.155, 0.97, 0.748], 255.0)


@CRITICS.register("pooled")
class PooledCritic(Critic):
    """Scores a picture by the mean of its patches' scores."""

    def __init__(self, width):
        super().__init__(width)
        self.patches = keras.layers.Conv2D(width, 8, 8, activation="leaky_relu")
        self.scores = keras.layers.Conv2D(1, 3, padding="same")

    def call(self, views):
        return tf.reduce_mean(self.scores(self.patches(views)), axis=[1, 2, 3])
