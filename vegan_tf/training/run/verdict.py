"""Whether a run took the right figure, judged against its samples and its examples."""

import dataclasses
from typing import ClassVar

import numpy as np

from vegan_tf.training.engine.learner import head_logits
from vegan_tf.training.labels.examples import held_out
from vegan_tf.training.matching.known import at_side, pooled_iou
from vegan_tf.training.matching.matcher import sameness_of
from vegan_tf.training.route import Route
from vegan_tf.training.session import Session

LEAST_LIKENESS = 0.75
CLOSEST = 0.55  # known figures that are more alike than this, as a single one is, are taken to be so alike
MOST_MISFIT = 6.0
MOST_ABSENT, LEAST_SCORE = 0.5, 0.45  # a figure that is rarer than the first should be held more firmly than the second


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A figure is None where the run has nothing to measure it with."""

    least_iou: ClassVar[float] = 0.25

    likeness: float | None = None  # how like the known figures the finds are; 1 is as like as those are to each other
    size_ratio: float | None = None  # the finds' median area over the known figures'
    held_out_iou: float | None = None  # on examples
    absent: float | None = None  # the share of the inputs without a figure
    score: float | None = None  # the others' mean

    @property
    def doubts(self) -> list[str]:
        found = []
        if self.held_out_iou is not None and self.held_out_iou < self.least_iou:
            found.append(f"held-out examples score only {self.held_out_iou:.2f}")
        if self.likeness is not None and self.likeness < LEAST_LIKENESS:
            found.append(f"what it finds is unlike what it was shown (likeness {self.likeness:.2f})")
        if self.size_ratio is not None and not 1 / MOST_MISFIT < self.size_ratio < MOST_MISFIT:
            found.append(f"what it finds is {self.size_ratio:.2g} times the size of what it was shown")
        if self.absent is not None and self.absent > MOST_ABSENT and (self.score or 0) < LEAST_SCORE:
            found.append(f"it finds nothing in {self.absent:.0%} of the inputs, and is unsure of the rest")
        return found


class CorrectedVerdict(Verdict):
    """Examples beside samples are mostly the photos that went worst, so a low score on them says little."""

    least_iou = 0.0


def judge(session: Session, route: Route) -> Verdict:
    matcher = route.matcher
    by_samples = route.matches and bool(matcher.cutouts)
    verdict = (CorrectedVerdict if by_samples else Verdict)(held_out_iou=_held_out_iou(session, route))
    if not (route.is_particular() and len(matcher.figures)):
        return verdict
    found = head_logits(session.model, matcher.probes) > 0
    if not found.any():
        return dataclasses.replace(verdict, likeness=0.0)
    # A sample at another scale than its like in the inputs would make right finds look unlike it.
    known = matcher.figures_in(matcher.in_place) if route.matches and matcher.in_place else matcher.figures
    cosine = float(np.mean(matcher.describe(matcher.probes, found) @ known.T))
    usual = float(np.clip(max(matcher.sameness, sameness_of(known)), 1e-3, CLOSEST))
    verdict = dataclasses.replace(verdict, likeness=cosine / usual)
    if by_samples:  # matching finds a figure at any scale, and corrections have no usual size
        return verdict
    # Samples that were pasted at a size of our choosing, and scribbles, say nothing of the figure's.
    shown = matcher.examples or matcher.pasted
    assert shown
    sized = not matcher.foreign if shown.pasted else matcher.known(shown).is_complete
    if not (sized and shown.figure.any()):
        return verdict
    ours, theirs = (np.median(masks.mean(axis=(1, 2))[masks.any(axis=(1, 2))]) for masks in (found, shown.figure))
    return dataclasses.replace(verdict, size_ratio=float(ours / theirs))


def _held_out_iou(session: Session, route: Route) -> float | None:
    if route.matches:
        return route.matcher.match.held_out_iou
    if not (session.settings.examples and len(rows := held_out(len(session.records["examples"])))):
        return None
    shown = route.matcher.shown_examples(session.settings.size)
    size = session.settings.size
    found = at_side(head_logits(session.model, shown.encoded.subset(rows)), size).reshape(-1, size, size) > 0
    return pooled_iou(found, shown.figure[rows], shown.ground[rows]) if shown.figure[rows].any() else None
