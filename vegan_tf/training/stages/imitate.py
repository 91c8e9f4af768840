"""Imitation: the generator learns to give the inputs the samples' effect."""

import dataclasses
from typing import Any

import numpy as np
import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.models.base import Generator
from vegan_tf.registry import CRITICS
from vegan_tf.training.cache.table import Row, Table, reader
from vegan_tf.training.engine.feed import Order
from vegan_tf.training.engine.learner import Lesson
from vegan_tf.training.engine.seeding import seeded
from vegan_tf.training.session import Session
from vegan_tf.training.settings.groups import ImitationSettings
from vegan_tf.training.stages.framing import random_views, viewed
from vegan_tf.training.stages.imitation_step import ImitationStep


@dataclasses.dataclass(frozen=True)
class Imitate:
    settings: ImitationSettings
    number: int = 0

    def tables(self, session: Session) -> list[Table]:
        if self.settings.varies_views and session.inputs.features:
            raise VeganError("--jitter and --turn cannot move photos whose features are cached; use --views instead")
        return session.inputs.tables + self._samples(session)

    def lesson(self, generator: Generator, session: Session) -> Lesson:
        reframes = self._reframes(session)
        settings, cluster = dataclasses.replace(self.settings, reframe_samples=reframes), session.cluster
        inputs = [table.fill(cluster) for table in session.inputs.tables]
        samples = [table.fill(cluster) for table in self._samples(session)]
        descriptors = tf.constant(session.sample_figures.column("descriptor")) if settings.likeness_weight else None
        with cluster.strategy.scope(), seeded(settings.seed + 1):
            critic = CRITICS[settings.critic](settings.critic_width)
            step = ImitationStep(generator, critic, session.editor, descriptors, settings)

        tables = {"inputs": inputs} | ({"samples": samples} if settings.critic_weight else {})
        seed, readers = (settings.seed, self.number), {name: reader(tables[name]) for name in tables}
        orders = {name: Order(np.arange(len(tables[name][0])), *seed, i) for i, name in enumerate(tables)}
        size, parts = cluster.global_batch(settings.batch_size), settings.critic_steps

        def plan_part(number: int) -> dict[str, np.ndarray]:
            draws = np.random.default_rng([*seed, 2, number]).random((size, 5), np.float32)
            rows = {name: order.take(number, size) for name, order in orders.items()}
            if settings.mirror:
                rows["mirrored"] = np.random.default_rng([*seed, 3, number]).random((size, 1, 1, 1)) < 0.5
            if settings.reframe_samples:
                rows["zoom"] = np.random.default_rng([*seed, 4, number]).random(size, np.float32)
            if settings.varies_views:
                varied = np.random.default_rng([*seed, 5, number]), size, session.settings.size
                rows |= {f"{name}_views": random_views(*varied, settings.jitter, settings.turn) for name in orders}
            return rows | {"mix": draws[:, 0], "swap": draws[:, 1], "colour": 255 * draws[:, None, None, 2:]}

        def plan(done: int) -> tuple[dict[str, np.ndarray], ...]:
            return tuple(map(plan_part, range(done * parts, (done + 1) * parts)))

        def rows_of(name: str, part: dict[str, tf.Tensor]) -> Row:
            rows = readers[name](part[name])
            return viewed(rows, part[f"{name}_views"]) if settings.varies_views else rows

        def load(planned: tuple[dict[str, tf.Tensor], ...]) -> Any:
            return tuple(part | {name: rows_of(name, part) for name in readers} for part in planned)

        return Lesson("imitation", session.settings.capped(settings.imitation_steps), step, plan, load)

    def _samples(self, session: Session) -> list[Table]:
        if not (self.settings.critic_weight or self.settings.likeness_weight):
            return []
        reads_figures = self.settings.recolours or self.settings.likeness_weight or self._reframes(session)
        return [session.sample_pictures, *([session.sample_figures] if reads_figures else [])]

    def _reframes(self, session: Session) -> bool:
        """Samples that are composed from plain photos are framed as the inputs are."""
        return self.settings.reframe_samples and "samples" in session.records and not session.records["samples"].masked
