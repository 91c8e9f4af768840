"""What an evaluation finds."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from vegan_tf import metrics
from vegan_tf.evaluation.cases import Case
from vegan_tf.evaluation.methods import Guess, fit


@dataclasses.dataclass(frozen=True)
class PhotoScores:
    """One method on one photo. All are in 0..1; `quality` is a model's label-free score."""

    name: str
    iou: float
    boundary_iou: float
    mae: float
    f_curve: np.ndarray = dataclasses.field(repr=False, compare=False)  # [256], one for each threshold
    overlap: metrics.Overlap
    false_find: bool | None
    """Whether a figure was found though the photo has none; None if it has one."""
    alpha_error: float
    soft_error: float | None
    """None where the true mask has no soft pixels."""
    quality: float | None = None

    @classmethod
    def of(cls, case: Case, guess: Guess) -> PhotoScores:
        guess, truth = fit(guess, case.truth.shape), case.truth
        overlap = metrics.Overlap.of(guess.mask, truth)
        return cls(
            case.name,
            overlap.iou,
            metrics.boundary_iou(guess.mask, truth),
            *metrics.soft_scores(guess.soft, truth),
            overlap,
            metrics.false_find(guess.mask, truth),
            *metrics.alpha_errors(guess.soft, case.matte, truth),
            guess.quality,
        )

    @property
    def max_f(self) -> float:
        return float(self.f_curve.max())


@dataclasses.dataclass(frozen=True)
class Scores:
    """One method on a set. A figure is a mean over photos unless it says otherwise."""

    iou: float
    iou_interval: tuple[float, float] | None
    """95%; None for a single photo."""
    boundary_iou: float
    max_f: float
    """The best F-measure that one threshold gives over the whole set."""
    mae: float
    pooled_iou: float
    """Over all pixels of the set, so that a figure found where there is none counts. So are the next three."""
    dice: float
    precision: float
    recall: float
    false_finds: int
    """In how many of the `no_figure` photos over 0.5% of the frame was found."""
    no_figure: int
    alpha_error: float
    soft_error: float | None
    """Over the photos whose true masks have soft pixels; None if none has."""
    quality_spearman: float | None
    """How well the label-free score ranks the photos by IoU, in -1..1; None where there is no such score."""
    gain: float | None
    """The IoU less that of the evaluation's first method; None for that one."""
    gain_interval: tuple[float, float] | None
    """95%, from the differences photo by photo, so it is far tighter than two intervals side by side."""
    photos: Sequence[PhotoScores] = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class Evaluation(Scores):
    """The first method's scores, so that `evaluate(...).iou` works, and those of every method by name."""

    methods: dict[str, Scores] = dataclasses.field(repr=False)
    failed: dict[str, str]
    """Photos that could not be scored, and why. They are left out for every method."""


def summarise(photos: Sequence[PhotoScores], first: Sequence[PhotoScores] | None = None) -> Scores:
    """`first` holds the first method's scores on the same photos."""
    ious = [photo.iou for photo in photos]
    qualities = [photo.quality for photo in photos if photo.quality is not None]
    gains = [ours.iou - theirs.iou for ours, theirs in zip(photos, first, strict=True)] if first else []
    pooled = metrics.Overlap.pooled(photo.overlap for photo in photos)
    finds = [photo.false_find for photo in photos if photo.false_find is not None]
    soft_errors = [photo.soft_error for photo in photos if photo.soft_error is not None]
    return Scores(
        iou=float(np.mean(ious)),
        iou_interval=metrics.mean_interval(ious),
        boundary_iou=float(np.mean([photo.boundary_iou for photo in photos])),
        max_f=float(np.mean([photo.f_curve for photo in photos], axis=0).max()),
        mae=float(np.mean([photo.mae for photo in photos])),
        pooled_iou=pooled.iou,
        dice=pooled.dice,
        precision=pooled.precision,
        recall=pooled.recall,
        false_finds=sum(finds),
        no_figure=len(finds),
        alpha_error=float(np.mean([photo.alpha_error for photo in photos])),
        soft_error=float(np.mean(soft_errors)) if soft_errors else None,
        quality_spearman=metrics.spearman(qualities, ious),
        gain=float(np.mean(gains)) if gains else None,
        gain_interval=metrics.mean_interval(gains),
        photos=photos,
    )
