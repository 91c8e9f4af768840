"""Stage 2: the generator is fitted to its own masks, once their edges have been moved to the photos'."""

import hashlib

import keras
import numpy as np
import tensorflow as tf

from vegan_tf.binarization.bilateral import refine
from vegan_tf.editor import to_alpha
from vegan_tf.inference.quality import quality
from vegan_tf.models.base import Generator, to_ver
from vegan_tf.resizing import rescale
from vegan_tf.training import losses
from vegan_tf.training.cache import Row, Table, read_all
from vegan_tf.training.cluster import Cluster
from vegan_tf.training.feed import Order
from vegan_tf.training.learner import Learner, Scalars, average, logits_of
from vegan_tf.training.loop import Stage
from vegan_tf.training.settings import Settings
from vegan_tf.training.tables import derived_table, to_bytes


class FittingStep(Learner):
    """One update towards the batch's `label`, at a rate that rises and falls once over `steps`."""

    def __init__(self, generator: Generator, peak_rate: float, steps: int) -> None:
        rate = keras.optimizers.schedules.CosineDecay(
            peak_rate / 25, steps, warmup_target=peak_rate, warmup_steps=steps // 10
        )
        super().__init__(generator, keras.optimizers.AdamW(rate, weight_decay=0.01))

    def __call__(self, batch: Row) -> Scalars:
        gradients, scalars = self._gradients(batch)
        self.update(gradients)
        return scalars

    @tf.function(jit_compile=True)
    def _gradients(self, batch: Row) -> tuple[list[tf.Tensor], Scalars]:
        with tf.GradientTape() as tape:
            logits = logits_of(self.generator, batch)
            labels = rescale(tf.cast(batch["label"], tf.float32) / 255, logits.shape[1])
            loss = average(losses.mask_loss(logits, labels))
        area = average(tf.reduce_mean(tf.sigmoid(logits), axis=[1, 2, 3]))
        return tape.gradient(loss, self.generator.trainable_variables), {"loss/masks": loss, "figure_area": area}


def weights_digest(generator: Generator) -> str:
    return hashlib.sha256(b"".join(weight.numpy().tobytes() for weight in generator.own_weights)).hexdigest()


def label_table(teacher: Generator, inputs: list[Table], refined: bool) -> Table:
    """The teacher's mask of each input as its `label`, and how far to trust it as its `score`."""

    def label(row: Row) -> Row:
        photos = tf.cast(row["photo"], tf.float32)
        alpha = to_alpha(to_ver(logits_of(teacher, row), photos.shape[1]), teacher.settings.editor)
        edged = refine(photos, alpha) if refined else alpha
        return {"label": to_bytes(tf.cast(edged > 0.5, tf.float32) * 255), "score": quality(alpha, edged)}

    return derived_table("labels", (weights_digest(teacher), refined), inputs, label, batch=4)


def fitting_stage(
    number: int, generator: Generator, inputs: list[Table], labels: Table, settings: Settings, cluster: Cluster
) -> Stage:
    rows = np.arange(len(labels))
    if "score" in labels.spec:
        rows = np.argsort(-labels.column("score"), kind="stable")[: max(1, round(settings.keep * len(rows)))]
    order, size = Order(np.sort(rows), settings.seed, number, 0), cluster.global_batch(settings.round_batch_size)
    steps = settings.capped(settings.round_steps)
    with cluster.strategy.scope():
        step = FittingStep(generator, settings.round_learning_rate, steps)
    return Stage(
        f"round_{number}", steps, step, lambda n: order.take(n, size), lambda some: read_all(some, *inputs, labels)
    )
