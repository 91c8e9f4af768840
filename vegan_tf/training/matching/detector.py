"""A linear detector of the figure's patches, and the two ways to fit one."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from vegan_tf.training.matching.known import Known
from vegan_tf.training.matching.token_space import Patches

MOST_ROWS = 2500  # of each kind of patch
RIDGE = 3e-3
EXAMPLES_WEIGHT = 2.0

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # tokens with a 1 at the end, their targets, and their weights


@dataclasses.dataclass(frozen=True)
class Detector:
    weights: np.ndarray  # of the look, of the meaning, and the bias

    def __call__(self, patches: Patches) -> np.ndarray:
        """Logits [photos, patches]."""
        of_look, of_meaning = np.split(self.weights[:-1], [patches.look.shape[-1]])
        return patches.look @ of_look + patches.meaning @ of_meaning + self.weights[-1]


def fit_examples(examples: Known, inputs: Patches) -> Detector:
    """Fitted to the examples. The inputs count faintly as ground, for scribbles that mark little or none of it."""
    marked = examples.figure.sum() + 1e-6
    thinned = min(1, (examples.ground.sum() / marked + 1e-6) ** -0.4)
    faint = np.full(inputs.look.shape[:2], 0.1 * marked / inputs.look[..., 0].size)
    return _logistic([*_known_rows(examples, 1, thinned), _rows(inputs, faint, 0)], marked)


def fit_inputs(inputs: Patches, scores: np.ndarray, band: tuple[float, float], known: Sequence[Known]) -> Detector:
    """Fitted to the inputs' patches whose `scores` lie below `band` or above it.

    The known figures weigh as much as those found, which keeps round after round from drifting.
    """
    low, high = band
    found = max(int(np.count_nonzero(scores > high)), 1)
    # Near misses are few, so they are drawn apart from the plain ground.
    sides = [(scores > high, 1), ((scores < low) & (scores > low / 2), 0), (scores <= low / 2, 0)]
    parts = [_rows(inputs, chosen, side) for chosen, side in sides]
    for each in known:
        # Corrections often hold little of the figure, or none. Their ground must not outweigh all that is found.
        least = found * len(each) / len(inputs) if len(known) > 1 and not each.pasted else 0
        weight = found / max(each.figure.sum(), len(each), least) * (1 if each.pasted else EXAMPLES_WEIGHT)
        parts += _known_rows(each, weight, found / (each.ground.sum() + 1) if each.pasted else weight)
    return _logistic(parts, found)


def _known_rows(known: Known, weight: float, of_ground: float) -> list[Rows]:
    rim = (known.figure > 0) * (1 - known.figure if known.pasted else known.ground)
    apart = (known.figure == 0) * known.ground
    shares = [(known.figure * weight, 1), (rim * weight, 0), (apart * of_ground, 0)]
    return [_rows(known.patches, weights, side) for weights, side in shares]


def _rows(patches: Patches, weights: np.ndarray, target: int) -> Rows:
    """A draw of the patches that have weight, which keeps their total."""
    places = np.argwhere(weights > 0)
    drawn = tuple(places[np.random.default_rng(0).permutation(len(places))[:MOST_ROWS]].T)
    ones = np.ones(len(drawn[0]), np.float32)
    tokens = np.column_stack([patches.look[drawn], patches.meaning[drawn], ones])
    return tokens, target * ones, weights[drawn].astype(np.float32) * (len(places) / max(len(ones), 1))


def _logistic(parts: list[Rows], figure_weight: float) -> Detector:
    """Ridge-penalised logistic regression by Newton's method."""
    tokens, targets, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    weights /= figure_weight
    fitted, ridge = np.zeros(tokens.shape[1], np.float32), np.append(np.full(tokens.shape[1] - 1, RIDGE), 1e-5)
    for _ in range(25):
        guessed = expit(tokens @ fitted)
        scaled = tokens * np.sqrt(weights * (guessed * (1 - guessed) + 1e-4))[:, None]
        slope = (weights * (guessed - targets)) @ tokens + ridge * fitted
        step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), slope).astype(np.float32)
        fitted -= step
        if np.linalg.norm(step) < 0.02 * np.linalg.norm(fitted):
            break
    return Detector(fitted)
