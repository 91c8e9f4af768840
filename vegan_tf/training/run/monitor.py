"""Watching a run: TensorBoard's scalars and previews, and the check for collapse."""

import logging
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from vegan_tf import storage
from vegan_tf.editor import to_alpha
from vegan_tf.errors import VeganError
from vegan_tf.metrics import iou
from vegan_tf.models.base import to_ver
from vegan_tf.sheets import sheet
from vegan_tf.training.cache.table import Row, Table, batches
from vegan_tf.training.engine.learner import assign, drafts_of
from vegan_tf.training.labels.source import Labelled
from vegan_tf.training.labels.true_masks import TrueMasks
from vegan_tf.training.session import Session

log = logging.getLogger(__name__)

PROBED = 24
SHOWN = 8
EMPTY = 0.002  # of the frame


class Monitor:
    """It copies the weights that it inspects into the session's model, which is outside the strategy."""

    def __init__(self, session: Session) -> None:
        self.run, self.generator, self.editor = session.run, session.model, session.editor
        self._inputs = session.inputs
        self._validation = TrueMasks("validation").labelled(session) if "validation" in session.records else None
        self._writers: dict[str, tf.summary.SummaryWriter] = {}

    @property
    def tables(self) -> list[Table]:
        """What must be filled before `inspect`."""
        return self._inputs.tables + (self._validation.tables if self._validation else [])

    def report(self, stage: str, step: int, scalars: dict[str, float]) -> None:
        with self._writer(stage).as_default(step):
            for name, value in scalars.items():
                tf.summary.scalar(name, value)

    def inspect(self, stage: str, step: int, weights: dict[str, Any], settled: bool, sparse: bool) -> None:
        """Writes previews of these weights. Once training has `settled`, stops it if their masks have collapsed.

        Empty masks are no collapse where the labels are `sparse`.
        """
        assign(self.generator.named_weights, weights)
        probed = np.linspace(0, len(self._inputs) - 1, PROBED).astype(int)
        seen = [self._look(batch) for batch in batches(probed, SHOWN, *self._inputs.tables)]
        photos, ver, edits, _ = (array.numpy() for array in seen[0])
        with self._writer(stage).as_default(step):
            grid = sheet([list(photos), list(to_alpha(ver) * 255), list(np.nan_to_num(edits))])
            tf.summary.image("input, VER, edit", np.asarray(grid)[None])
            if self._validation:
                tf.summary.scalar("validation/iou", self._iou(self._validation))
            tf.summary.flush()
        self._check(np.concatenate([areas for *_, areas in seen]), f"at step {step} of {stage}", settled, sparse)

    def show(self, name: str, page: Image.Image) -> None:
        with self._writer(name).as_default(0):
            tf.summary.image(name, np.asarray(page)[None])

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _check(self, areas: np.ndarray, when: str, settled: bool, sparse: bool) -> None:
        if not np.isfinite(areas).all():
            cause, advice = "the VER became NaN", "lower learning rates"
        elif not settled or self.run.settings.is_trial:
            return
        elif np.mean(areas < EMPTY) >= 0.9 and not sparse:
            cause, advice = (
                "the masks collapsed to empty",
                "samples more like your subjects, or a lower --border_weight",
            )
        elif np.mean(areas > 0.98) >= 0.9:
            cause, advice = "the masks collapsed to full", "samples with more ground, or a higher --border_weight"
        else:
            return
        raise VeganError(f"{cause} {when}, and nothing was exported; try {advice}, in a new --run_dir")

    @tf.function(autograph=False)
    def _look(self, row: Row) -> tuple[tf.Tensor, ...]:
        photos = tf.cast(row["photo"], tf.float32)
        ver = to_ver(drafts_of(self.generator, row, finest=True)[-1], photos.shape[1])
        return photos, ver, self.editor(photos, ver), self.editor.figure_area(ver)

    def _iou(self, truth: Labelled) -> float:
        scores = []
        for row, batch in enumerate(batches(range(len(truth)), SHOWN, *truth.encoded.tables)):
            alphas = to_alpha(self._look(batch)[1], self.editor.form).numpy()
            for number, alpha in zip(range(row * SHOWN, len(truth)), alphas, strict=False):
                marked = truth.labels.row(number)
                scores.append(iou(alpha > 0.5, np.where(marked["weight"] < 128, -1, marked["label"] >= 128)))
        return float(np.mean(scores))

    def _writer(self, stage: str) -> tf.summary.SummaryWriter:
        if not self.run.cluster.is_chief:
            return tf.summary.create_noop_writer()
        if stage not in self._writers:
            self._writers[stage] = tf.summary.create_file_writer(storage.for_tensorflow(self.run.path("logs", stage)))
        return self._writers[stage]
