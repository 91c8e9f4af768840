"""The most trusted part of another source's labels."""

import dataclasses

import numpy as np

from vegan_tf.effects import frame_mean
from vegan_tf.training.cache.table import Table, batches
from vegan_tf.training.labels.source import Labelled, LabelSource
from vegan_tf.training.session import Session


@dataclasses.dataclass(frozen=True)
class Surest:
    """The share `keep` of the photos, and at least one. A label loses trust by `frame_doubt` times its share of the
    frame."""

    source: LabelSource
    keep: float
    frame_doubt: float = 0

    def tables(self, session: Session) -> list[Table]:
        return self.source.tables(session)

    def labelled(self, session: Session) -> Labelled:
        every = self.source.labelled(session)
        trust = every.labels.fill(session.cluster).column("trust")
        if self.frame_doubt:
            framed = [frame_mean(row["label"] / np.float32(255)) for row in batches(range(len(every)), 1, every.labels)]
            trust = trust - self.frame_doubt * np.concatenate(framed)
        ranked = np.argsort(-trust, kind="stable")
        return every.subset(np.sort(ranked[: max(1, round(self.keep * len(every)))]))
