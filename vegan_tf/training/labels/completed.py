"""Another source's labels, with the parts put back that a model of whole subjects finds, such as hair and clothes."""

import dataclasses

from vegan_tf.models.base import Generator
from vegan_tf.training.cache.digests import model_digest
from vegan_tf.training.cache.photo_tables import derived_table
from vegan_tf.training.cache.table import Row, Table
from vegan_tf.training.engine.learner import alpha_of
from vegan_tf.training.labels.mended import AKIN, CUT_OFF, mended_rows
from vegan_tf.training.labels.source import Labelled, LabelSource
from vegan_tf.training.session import Session

LEAST = 0.01  # the share of a photo that the parts must cover
HESITANT = 0.02  # the least alpha that casts doubt


@dataclasses.dataclass(frozen=True)
class Completed:
    """The `judge` has the run's backbone, and so reads the features that are cached. It only ever adds to a figure."""

    source: LabelSource
    judge: Generator

    def tables(self, session: Session) -> list[Table]:
        return self.source.tables(session)

    def labelled(self, session: Session) -> Labelled:
        def label(row: Row) -> Row:
            whole = alpha_of(self.judge, row, finest=True)
            return mended_rows(row, whole, session.model, LEAST, HESITANT)

        given, shaped_by = self.source.labelled(session), (model_digest(self.judge), AKIN, CUT_OFF, LEAST, HESITANT)
        return dataclasses.replace(given, labels=derived_table("labels", shaped_by, given.tables, label))
