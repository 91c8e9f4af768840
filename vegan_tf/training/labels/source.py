"""What a source of labels is, and what it yields."""

import dataclasses
from typing import Protocol

import tensorflow as tf

from vegan_tf.binarization.strips import to_bytes
from vegan_tf.data.records import Rows
from vegan_tf.training.cache.encoded import Encoded
from vegan_tf.training.cache.table import Row, Table
from vegan_tf.training.session import Session


@dataclasses.dataclass(frozen=True)
class Labelled:
    """Photos, their features and their labels, row for row and at the run's size. The tables need not be filled yet.

    The rows of `labels` are made by `label_rows`. With a `share`, these photos are repeated or thinned out until they
    are that share of all that their stage fits; the photos without one make up the rest, once each.
    """

    encoded: Encoded
    labels: Table
    share: float | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def tables(self) -> list[Table]:
        return [*self.encoded.tables, self.labels]

    def subset(self, rows: Rows) -> Labelled:
        return dataclasses.replace(self, encoded=self.encoded.subset(rows), labels=self.labels.subset(rows))


class LabelSource(Protocol):
    def tables(self, session: Session) -> list[Table]:
        """The large tables that `labelled` will need. It is asked before any stage, to see that the disk has room."""

    def labelled(self, session: Session) -> Labelled:
        """Asked when its stage begins, so `session.model` is then the result of the stage before."""


def label_rows(alpha: tf.Tensor, weight: tf.Tensor | None = None, trust: tf.Tensor | None = None) -> Row:
    """A batch of labels as every source stores them. A label may be empty.

    `alpha` and `weight` are [batch, size, size, 1] in 0..1, and a pixel of weight 0 is unlabelled. `trust` [batch]
    ranks the photos. Both are 1 unless given.
    """
    return {
        "label": to_bytes(alpha * 255),
        "weight": to_bytes((tf.ones_like(alpha) if weight is None else weight) * 255),
        "trust": tf.ones_like(alpha[:, 0, 0, 0]) if trust is None else trust,
    }
