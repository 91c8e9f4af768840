"""Stage 2: a new generator is fitted to the last one's masks, once their edges have been moved to the photos'."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vegan_tf.binarization.bilateral import Strength, refine
from vegan_tf.editor import to_alpha
from vegan_tf.models.base import Generator, to_ver
from vegan_tf.resizing import rescale
from vegan_tf.training import losses
from vegan_tf.training.cache import Row, Table, read_all
from vegan_tf.training.cluster import Cluster
from vegan_tf.training.feed import Order
from vegan_tf.training.learner import Learner, Scalars, average, drafts_of, gradients_of
from vegan_tf.training.loop import Stage
from vegan_tf.training.settings import Settings
from vegan_tf.training.tables import derived_table, to_bytes, weights_digest

DRAFT_WEIGHT = 0.5  # of each draft's loss, against the next finer one's


class OneCycle(keras.optimizers.schedules.LearningRateSchedule):
    """Up to `peak` over the first tenth of `steps`, and down to zero over the rest."""

    def __init__(self, peak: float, steps: int) -> None:
        self.peak, self.steps = peak, steps

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        progress = tf.cast(step, tf.float32) / self.steps
        return self.peak * tf.minimum(progress / 0.1 + 0.04, (1 - progress) / 0.9)


class FittingStep(Learner):
    """One update towards the batch's `label`. Its `kept` [batch, channels] scales the backbone's `layers`."""

    def __init__(self, generator: Generator, steps: int, finest: bool, settings: Settings) -> None:
        rate = OneCycle(settings.round_learning_rate, steps)
        super().__init__(generator, keras.optimizers.AdamW(rate, weight_decay=0.05, beta_2=0.99))
        self.finest = finest
        self._compiled = tf.function(self._gradients, jit_compile=settings.xla, autograph=False)

    def __call__(self, batch: Row) -> Scalars:
        gradients, scalars = self._compiled(batch)
        self.update(gradients)
        return scalars

    def _gradients(self, batch: Row) -> tuple[list[tf.Tensor], Scalars]:
        labels = tf.cast(batch["label"], tf.float32) / 255
        if "kept" in batch:
            batch = batch | {"layers": tf.cast(batch["layers"], tf.float32) * batch["kept"][:, None, None]}
        with tf.GradientTape() as tape:
            drafts = drafts_of(self.generator, batch, self.finest)
            drafts[-1] = rescale(drafts[-1], max(drafts[-1].shape[1], labels.shape[1] // 2))
            loss = average(sum(DRAFT_WEIGHT**i * losses.mask_loss(d, labels) for i, d in enumerate(reversed(drafts))))
        area = average(tf.reduce_mean(tf.sigmoid(drafts[0]), axis=[1, 2, 3]))
        return gradients_of(loss, self.generator, tape), {"loss/masks": loss, "figure_area": area}


def label_table(teacher: Generator, inputs: list[Table], size: int, finest: bool, strength: Strength | None) -> Table:
    """The teacher's refined mask of each input as its `label`, and their `agreement`: the IoU before and after."""

    def label(row: Row) -> Row:
        photos = tf.cast(row["photo"], tf.float32)
        alpha = to_alpha(to_ver(drafts_of(teacher, row, finest)[-1], photos.shape[1]), teacher.settings.editor)
        masks = tf.concat([alpha, refine(photos, alpha, strength) if strength else alpha], axis=-1) > 0.5
        both, either = (
            tf.reduce_sum(tf.cast(f(masks, -1), tf.float32), [1, 2]) for f in (tf.reduce_all, tf.reduce_any)
        )
        mask = rescale(tf.cast(masks[..., 1:], tf.float32), size)
        return {"label": to_bytes(mask * 255), "agreement": both / tf.maximum(either, 1)}

    return derived_table("labels", (weights_digest(teacher.own_weights), finest, strength), inputs, label)


def fitting_stage(
    number: int, generator: Generator, inputs: list[Table], labels: Table, settings: Settings, cluster: Cluster
) -> Stage:
    rows = np.arange(len(labels))
    if "agreement" in labels.spec and settings.refine_labels:
        rows = np.argsort(-labels.column("agreement"), kind="stable")[: max(1, round(settings.keep * len(rows)))]
    order, size = Order(np.sort(rows), settings.seed, number, 0), cluster.global_batch(settings.round_batch_size)
    layers, steps = inputs[-1].spec.get("layers"), settings.schedule[number]
    with cluster.strategy.scope():
        step = FittingStep(generator, steps, number == settings.rounds, settings)

    def plan(done: int) -> dict[str, np.ndarray]:
        planned = {"rows": order.take(done, size)}
        if layers is not None:
            draws = np.random.default_rng([settings.seed, number, 1, done]).random((size, layers.shape[-1]))
            planned["kept"] = np.float32(draws >= settings.dropout) / np.float32(1 - settings.dropout)
        return planned

    def load(planned: Row) -> Any:
        return planned | read_all(planned["rows"], *inputs, labels)

    return Stage(f"round_{number}", steps, step, plan, load)
