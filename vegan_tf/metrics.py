"""How well a mask matches the truth. A truth is int8 [h, w]: 1 figure, 0 ground, -1 left out of the score."""

import math
from collections.abc import Sequence

import numpy as np

BETA_SQUARED = 0.3
"""Of the F-measure: the saliency literature weighs precision above recall."""

BOUNDARY_WIDTH = 0.02
"""Of the picture's diagonal."""


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Intersection over union of a bool mask [h, w] and the figure; 1 where both are empty."""
    mask, figure = np.asarray(mask, bool), truth == 1
    union = np.count_nonzero(figure) + np.count_nonzero(mask & (truth == 0))
    return float(np.count_nonzero(mask & figure) / union) if union else 1.0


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
