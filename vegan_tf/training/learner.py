"""What the loop asks of a stage's step."""

from typing import Any

import keras
import tensorflow as tf

from vegan_tf.models.base import Generator
from vegan_tf.training.cache import Row

Scalars = dict[str, tf.Tensor]


class Learner:
    """Updates a generator from one replica's batch. Make it in the strategy's scope.

    `variables` is all of its state, and so what a checkpoint holds. With a `decay`, the stage's result is a moving
    average of the generator.
    """

    def __init__(self, generator: Generator, optimizer: keras.optimizers.Optimizer, decay: float = 0) -> None:
        self.generator, self.optimizer, self.decay = generator, optimizer, decay
        optimizer.build(generator.trainable_variables)
        same = tf.VariableAggregation.ONLY_FIRST_REPLICA
        self.result = generator.own_weights
        self.variables: list[Any] = [*generator.own_weights, *optimizer.variables]
        if decay:
            self.result = [tf.Variable(weight.numpy(), trainable=False, aggregation=same) for weight in self.result]
            self.variables += self.result

    def __call__(self, batch: Any) -> Scalars:
        """Takes one step, and returns this replica's share of each figure to report."""
        raise NotImplementedError

    def update(self, gradients: list[tf.Tensor]) -> None:
        self.optimizer.apply(gradients, self.generator.trainable_variables)
        if self.decay:
            for mean, weight in zip(self.result, self.generator.own_weights, strict=True):
                mean.assign(self.decay * mean + (1 - self.decay) * weight)


def average(per_photo: tf.Tensor) -> tf.Tensor:
    """This replica's share of the mean over all replicas' photos."""
    return tf.nn.compute_average_loss(tf.cast(per_photo, tf.float32))


def logits_of(generator: Generator, row: Row) -> tf.Tensor:
    """The generator's learned half, on cached photos and features."""
    arrays = {name: tf.cast(array, tf.float32) for name, array in row.items()}
    return tf.cast(generator.decode(arrays.pop("photo"), arrays), tf.float32)
