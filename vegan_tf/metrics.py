"""How well a mask matches the truth. A truth is int8 [h, w]: 1 figure, 0 ground, -1 left out of the score."""

import dataclasses
import math
from collections.abc import Iterable, Sequence

import numpy as np

BETA_SQUARED = 0.3
"""Of the F-measure: the saliency literature weighs precision above recall."""

BOUNDARY_WIDTH = 0.02
"""Of the picture's diagonal."""

FALSE_FIND = 0.005
"""The share of the frame over which a figure counts as found."""

SOFT_ALPHA = (0.05, 0.95)
"""The true alpha of a matte's soft pixels lies between these."""


@dataclasses.dataclass(frozen=True)
class Overlap:
    """Counts of pixels, in one photo or pooled over a set. A ratio of nothing to nothing is 1: no pixel is wrong."""

    found: int
    missed: int
    extra: int
    """Ground that was taken for figure."""

    @classmethod
    def of(cls, mask: np.ndarray, truth: np.ndarray) -> Overlap:
        mask, figure = np.asarray(mask, bool), truth == 1
        found = int(np.count_nonzero(mask & figure))
        return cls(found, int(np.count_nonzero(figure)) - found, int(np.count_nonzero(mask & (truth == 0))))

    @classmethod
    def pooled(cls, overlaps: Iterable[Overlap]) -> Overlap:
        return cls(*map(sum, zip((0, 0, 0), *map(dataclasses.astuple, overlaps), strict=True)))

    @property
    def iou(self) -> float:
        return self._against(self.missed + self.extra)

    @property
    def dice(self) -> float:
        return self._against((self.missed + self.extra) / 2)

    @property
    def precision(self) -> float:
        return self._against(self.extra)

    @property
    def recall(self) -> float:
        return self._against(self.missed)

    def _against(self, wrong: float) -> float:
        return self.found / (self.found + wrong) if wrong else 1.0


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Intersection over union of a bool mask [h, w] and the figure; 1 where both are empty."""
    return Overlap.of(mask, truth).iou


def false_find(mask: np.ndarray, truth: np.ndarray) -> bool | None:
    """Whether a figure was found in a photo that has none; None if the photo has one."""
    return None if truth.max() == 1 else Overlap.of(mask, truth).extra > FALSE_FIND * truth.size


def alpha_errors(alpha: np.ndarray, matte: np.ndarray, truth: np.ndarray) -> tuple[float, float | None]:
    """The mean absolute difference of two uint8 [h, w] in 0..1: over all, and over the soft pixels if there are any."""
    errors, known = np.maximum(alpha, matte) - np.minimum(alpha, matte), truth >= 0
    soft = known & (matte > 255 * SOFT_ALPHA[0]) & (matte < 255 * SOFT_ALPHA[1])
    whole, in_soft = (float(errors.mean(where=part) / 255) if part.any() else None for part in (known, soft))
    return whole or 0.0, in_soft


def boundary_iou(mask: np.ndarray, truth: np.ndarray, width: float = BOUNDARY_WIDTH) -> float:
    """Boundary IoU: that of the two masks' inner rims, which a large interior cannot flatter."""
    mask, known = np.asarray(mask, bool), truth >= 0
    # Unlabelled pixels side with the mask, so that an outline anywhere inside an unlabelled band is right.
    figure = (truth == 1) | (mask & ~known)
    radius = max(1, round(width * math.hypot(*truth.shape)))
    return iou(_rim(mask, radius) & known, _rim(figure, radius) & known)


def soft_scores(alpha: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """The MAE of a soft mask, uint8 [h, w], and its F-measure at each threshold from 0 to 255: [256].

    As in the saliency benchmarks, the soft mask is first stretched to fill 0..1, unless it is constant.
    """
    bins = (truth + 1).astype(np.uint16) << 8 | alpha
    counts = np.bincount(bins.ravel(), minlength=768).reshape(3, 256)
    ground, figure = counts[1:]
    levels = np.arange(256) / 255
    low, high = levels[np.flatnonzero(counts.sum(axis=0))[[0, -1]]]
    if high > low:
        levels = np.clip((levels - low) / (high - low), 0, 1)
    mae = (ground @ levels + figure @ (1 - levels)) / max(counts[1:].sum(), 1)

    steps = (levels * 255).astype(int)
    false, true = (np.bincount(steps, row, 256)[::-1].cumsum()[::-1] for row in (ground, figure))
    f_measure = (1 + BETA_SQUARED) * true / np.maximum(BETA_SQUARED * figure.sum() + true + false, 1e-9)
    return float(mae), f_measure


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 95% percentile-bootstrap interval of the mean, seeded; None for a single value."""
    if len(values) < 2:
        return None
    sample, random = np.asarray(values), np.random.default_rng(0)
    low, high = np.percentile([random.choice(sample, len(sample)).mean() for _ in range(2000)], [2.5, 97.5])
    return float(low), float(high)


def spearman(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The rank correlation; None where either side is constant or there are under three pairs."""
    from scipy import stats  # half a second that most callers of this module need not pay

    if len(first) < 3 or len(set(first)) < 2 or len(set(second)) < 2:
        return None
    return float(stats.spearmanr(first, second).statistic)


def _rim(mask: np.ndarray, radius: int) -> np.ndarray:
    """The mask less its erosion by a square. Doubling the window is ten times as fast as SciPy's filters."""
    core, side, window = np.pad(mask, radius), 2 * radius + 1, 1
    while window < side:
        step = min(window, side - window)
        core = core[step:] & core[:-step]
        core = core[:, step:] & core[:, :-step]
        window += step
    return mask & ~core
