"""Self-training's labels: the masks of the stage before, moved to the photos' edges."""

import dataclasses

import tensorflow as tf

from vegan_tf.binarization.bilateral import Strength, refine
from vegan_tf.inference.quality import certainty
from vegan_tf.training.cache.digests import model_digest
from vegan_tf.training.cache.photo_tables import derived_table
from vegan_tf.training.cache.table import Row, Table
from vegan_tf.training.engine.learner import alpha_of
from vegan_tf.training.labels.source import Labelled, label_rows
from vegan_tf.training.session import Session

SHARP, FEW = 336, 800
"""Without a `label_size`, so few inputs are labelled at this side. For more, that pass would be most of the run."""


@dataclasses.dataclass(frozen=True)
class Previous:
    """The head labels the inputs from their tokens at `label_size`. The less a mask moves, the more it is trusted."""

    label_size: int
    refine: Strength | None
    lean: float = 0
    """Logits added before refinement, which wears away parts that have the ground's colour, such as hair."""

    def tables(self, session: Session) -> list[Table]:
        size = self.label_size or (SHARP if len(session.inputs) <= FEW else 0)
        if size <= session.settings.size:
            return session.inputs.tables
        _, *features = session.encoder.of_records(session.records["inputs"], size).tables
        return [session.inputs.photos, *features]

    def labelled(self, session: Session) -> Labelled:
        def label(row: Row) -> Row:
            alpha = alpha_of(session.model, row, finest=False, lean=self.lean if self.refine else 0)
            if not self.refine:
                return label_rows(alpha, trust=certainty(alpha, alpha))
            refined = refine(tf.cast(row["photo"], tf.float32), alpha, self.refine)
            before, after = (tf.cast(each > 0.5, tf.float32) for each in (alpha, refined))
            both, either = (tf.reduce_sum(f(before, after), [1, 2, 3]) for f in (tf.minimum, tf.maximum))
            return label_rows(after, trust=both / tf.maximum(either, 1))

        shaped_by = ("previous", model_digest(session.model), self.refine, self.lean)
        return Labelled(session.inputs, derived_table("labels", shaped_by, self.tables(session), label))
