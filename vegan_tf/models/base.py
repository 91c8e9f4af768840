"""What the training step and the segmenter ask of a generator and of a critic."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.formats.model import ModelSettings
from vegan_tf.models.backbone import Backbone
from vegan_tf.models.weight_names import name_weights
from vegan_tf.registry import GENERATORS
from vegan_tf.resizing import rescale

Features = dict[str, tf.Tensor]


class Tokens(NamedTuple):
    """A backbone's view of each patch: [batch, n, n, channels] of unit length."""

    meaning: tf.Tensor  # to compare across photos
    grouping: tf.Tensor  # to compare within one


class Generator(keras.Model):
    """Photos [batch, size, size, 3] in 0..255 to their VER [batch, size, size, 1] in -1..1.

    It comes in two halves, so that training can run the frozen half once per photo and cache the result.
    """

    def __init__(self, settings: ModelSettings, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.settings = settings
        self.backbone: Backbone | None = None  # frozen, and not stored with the generator's own weights

    def encode(self, photos: tf.Tensor) -> Features:
        """The frozen half."""
        return {}

    def decode(self, photos: tf.Tensor, features: Features) -> tf.Tensor:
        """The learned half: logits of alpha, [batch, n, n, 1], where n need not be the photos' size."""
        raise NotImplementedError

    def drafts(self, photos: tf.Tensor, features: Features, finest: bool) -> list[tf.Tensor]:
        """Logits from coarse to fine, for training. Without `finest`, a costly last refinement may be left out."""
        return [self.decode(photos, features)]

    def tokens(self, features: Features) -> Tokens:
        """For the cut and the likeness loss."""
        raise VeganError(
            f"the generator {self.settings.generator} has no tokens; set the cut and likeness weights to 0"
        )

    def context_weights(self) -> list[keras.Variable]:
        """Those which, at zero, leave each patch to decide alone."""
        raise VeganError(f"the generator {self.settings.generator} has no patches; give --nopatchwise")

    def load_pretrained(self) -> None:
        """Called once before training, by a generator whose learned half starts from published weights."""

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return to_ver(self.decode(photos, self.encode(photos)), self.settings.size)

    @property
    def named_weights(self) -> dict[str, keras.Variable]:
        """All but the backbone's, under the names that they are stored by: renaming an attribute changes the format."""
        return name_weights(self, leave_out=self.backbone)

    @property
    def own_weights(self) -> list[keras.Variable]:
        return list(self.named_weights.values())


class Critic(keras.Model):
    """Pictures [batch, size, size, channels], as `view` gives them, to one score each: [batch]."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def view(self, pictures: tf.Tensor) -> tf.Tensor:
        """What the critic sees of pictures in 0..255. The gradient penalty is taken with respect to this."""
        return pictures / 127.5 - 1


def unit(vectors: tf.Tensor) -> tf.Tensor:
    return tf.math.l2_normalize(tf.cast(vectors, tf.float32), axis=-1)


def to_ver(logits: tf.Tensor, size: int) -> tf.Tensor:
    """The VER at `size`, whose alpha is the sigmoid of the logits."""
    return tf.tanh(rescale(tf.cast(logits, tf.float32), size) / 2)


def build_generator(settings: ModelSettings) -> Generator:
    """A new generator with all of its weights made."""
    generator = GENERATORS[settings.generator](settings)
    # Tracing makes the weights without running the backbone.
    tf.function(generator, autograph=False).get_concrete_function(tf.TensorSpec([1, settings.size, settings.size, 3]))
    return generator
