"""Another source's labels, with the parts put back that a subject loses when it fills the frame.

From close by, a face is unlike the hair and the clothes around it, and passes for the figure. From afar the whole
person does, but so may whatever the subject stands on or before. The photo's tokens tell the two apart.
"""

import dataclasses

import tensorflow as tf

from vegan_tf.binarization.parts import CELLS, grown, mean, thick
from vegan_tf.binarization.strips import to_bytes
from vegan_tf.data.views import from_afar, photo_part
from vegan_tf.models.base import Generator
from vegan_tf.resizing import rescale
from vegan_tf.training.cache.digests import model_digest
from vegan_tf.training.cache.encoded import Encoded, Encoder
from vegan_tf.training.cache.photo_tables import derived_table
from vegan_tf.training.cache.table import Row, Table
from vegan_tf.training.engine.learner import alpha_of
from vegan_tf.training.labels.doubted import kinship
from vegan_tf.training.labels.source import Labelled, LabelSource, label_rows
from vegan_tf.training.session import Session

LEAN = 1.5  # logits added to the view from afar
AKIN = 0.43  # the mean kinship with the figure that the parts must have
CUT_OFF = 0.2  # the share of the bottom row that a subject covers if it leaves the frame
LARGE = 0.02  # the share of a photo that figure, parts and ground must each cover
FAINT = 0.002  # the least alpha from afar that casts doubt


@dataclasses.dataclass(frozen=True)
class Mended:
    """The view from afar is labelled by the teacher if `by_teacher`, or else by the stage before."""

    source: LabelSource
    by_teacher: bool = False

    def tables(self, session: Session) -> list[Table]:
        return self.source.tables(session) + self._far(session.inputs, session).tables

    def labelled(self, session: Session) -> Labelled:
        near, judge = self.source.labelled(session), self._judge(session)

        def far_alpha(row: Row) -> Row:
            return {"far": to_bytes(255 * photo_part(alpha_of(judge.generator, row, judge is session.teacher, LEAN)))}

        def label(row: Row) -> Row:
            return mended_rows(row, tf.cast(row["far"], tf.float32) / 255, session.model, LARGE, FAINT)

        shaped_by = (model_digest(judge.generator), LEAN)
        far = derived_table("labels", shaped_by, self._far(near.encoded, session).tables, far_alpha)
        mended = derived_table("labels", ("mended", AKIN, CUT_OFF, LARGE, FAINT), [*near.tables, far], label)
        return dataclasses.replace(near, labels=mended)

    def _judge(self, session: Session) -> Encoder:
        return session.teacher if self.by_teacher and session.teacher else session.encoder

    def _far(self, near: Encoded, session: Session) -> Encoded:
        photos = derived_table("photos", "far", [near.photos], lambda row: {"photo": to_bytes(from_afar(row["photo"]))})
        return self._judge(session).of_table(photos)


def mended_rows(row: Row, far: tf.Tensor, model: Generator, least: float, faint: float) -> Row:
    """A batch of labels and features, mended by the alpha `far`."""
    alpha, weight = (tf.cast(row[name], tf.float32) / 255 for name in ("label", "weight"))
    added, doubted = mend(alpha, far, model.tokens(row).grouping, least, faint)
    trust = tf.where(tf.reduce_any(added > 0, [1, 2, 3]), 1.0, row["trust"])  # these photos are few
    return label_rows(tf.maximum(alpha, added), weight * (1 - doubted), trust)


def mend(
    near: tf.Tensor, far: tf.Tensor, tokens: tf.Tensor, least: float = LARGE, faint: float = FAINT
) -> tuple[tf.Tensor, tf.Tensor]:
    """The parts that `near` lacks, and what lies faintly beyond them and is best left unlabelled: both like `near`.

    `near` and `far` are alphas [batch, side, side, 1] of any two sides, and `tokens` [batch, n, n, channels] are the
    photos'. Only a subject that leaves the frame at the bottom gets either.
    """
    figure, whole = (tf.cast(rescale(alpha, CELLS) > 0.5, tf.float32) for alpha in (near, far))
    whole = tf.maximum(whole, figure)
    parts = thick(whole - figure)
    is_split = tf.reduce_min([mean(figure), mean(parts), mean(1 - whole)], axis=0) > least
    is_cut_off = mean((figure + parts)[:, -1:]) >= CUT_OFF
    is_akin = mean(parts * kinship(tokens, figure, 1 - whole)) > AKIN * mean(parts)
    belong, side = tf.cast(is_split & is_cut_off & is_akin, tf.float32), near.shape[1]
    added = belong * tf.cast(rescale(grown(parts, 1), side) * rescale(far, side) > 0.5, tf.float32)
    beyond = belong * thick(tf.cast(rescale(far, CELLS) > faint, tf.float32) * (1 - figure))
    return added, rescale(beyond, side) * (1 - tf.maximum(near, added))
