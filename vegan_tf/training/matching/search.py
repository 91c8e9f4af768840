"""From known figures to each input's logits, patch by patch."""

import dataclasses

import numpy as np
from scipy.special import expit

from vegan_tf.training.matching import critic
from vegan_tf.training.matching.detector import Detector, fit_examples, fit_inputs
from vegan_tf.training.matching.known import Known, at_side, pooled_iou
from vegan_tf.training.matching.token_space import Patches, unit

NEAREST, MOST_QUERIES = 5, 400
FIRST_BAND = 0.5, 0.65  # of `nearness`: ground below it, figure above, and unknown within
LATER_BAND = 0.2, 0.5  # the same, of the last detector's probability
EXAMPLES_BAND = 0.35, 0.5
EXAMPLES_LEAN = 0.35  # logits; a detector fitted to few photos doubts what differs from them
EXAMPLES_DOUBT = 1.0  # logits taken off the examples' finds, where they are added to the samples'
FOLDS = 4
SHIFTS = np.arange(-1, 3, 0.25)
REFUSED = -6.0


@dataclasses.dataclass(frozen=True)
class Match:
    logits: np.ndarray  # [photos, patches]
    refused: np.ndarray  # bool [photos]: those whose find the critic took for another kind of thing
    detector: Detector
    held_out_iou: float | None = None


def by_samples(inputs: Patches, pasted: Known, foreign: bool, judged: bool, mixed: bool = False) -> Match:
    """Where the finds are `judged`, the critic refuses those of another kind, and sees to their size."""
    logits = fit_inputs(inputs, first_sight(inputs, pasted, foreign, mixed), FIRST_BAND, [pasted])(inputs)
    logits = fit_inputs(inputs, expit(logits), LATER_BAND, [pasted])(inputs)
    match = _taught(inputs, logits, [pasted], LATER_BAND, rounds=2, judged=judged)
    shift = critic.size_shift(match.logits, pasted) if judged and not foreign else 0
    return dataclasses.replace(match, logits=match.logits + np.float32(shift))


def by_examples(inputs: Patches, examples: Known, judged: bool) -> Match:
    """Each example is also labelled by a detector that never saw it. That sets the threshold."""
    folds, unseen = np.arange(len(examples)) % FOLDS, np.zeros_like(examples.figure)
    tested = [fold for fold in set(folds) if examples.figure[folds != fold].any()]
    for fold in tested:
        unseen[folds == fold] = fit_examples(examples[folds != fold], inputs)(examples.patches[folds == fold])
    held = np.isin(folds, tested)
    iou, shift = _best_shift(unseen[held], examples[held]) if examples.figure[held].any() else (None, 0.5)
    logits = fit_examples(examples, inputs)(inputs) + shift
    match = _taught(inputs, logits.astype(np.float32), [examples], EXAMPLES_BAND, rounds=1, judged=judged)
    return dataclasses.replace(match, logits=match.logits + EXAMPLES_LEAN, held_out_iou=iou)


def corrected(inputs: Patches, first: Match, pasted: Known, examples: Known, judged: bool) -> Match:
    """The samples' match, with what the examples are sure of added, and what they mark as ground trained away.

    People mark the photos that went worst. A threshold that suits those would spoil the rest.
    """
    logits, iou = first.logits, None
    if examples.figure.any():  # or they only say "not here"
        own = by_examples(inputs, examples, judged)
        logits = np.maximum(logits, own.logits - EXAMPLES_DOUBT)
        iou = max(own.held_out_iou or 0, _best_shift(first.detector(examples.patches), examples)[0])
    match = _taught(inputs, logits, [pasted, examples], LATER_BAND, rounds=2, judged=False)
    return dataclasses.replace(match, held_out_iou=iou)


def first_sight(inputs: Patches, pasted: Known, foreign: bool, mixed: bool) -> np.ndarray:
    """Each patch's `nearness` before any self-training, which may drift from shoes to bags.

    `foreign` samples differ from the inputs' figures in scale or setting, so only their meaning counts. `mixed`
    ones, such as flowers of many species, are also sought one by one, or the commonest kind would drive out the others.
    """
    near = nearness(inputs.meaning, pasted.patches.meaning, pasted, discount=1 if foreign else 0.5)
    if not foreign:
        near = (near + nearness(inputs.look, pasted.patches.look, pasted, discount=0)) / 2
    return np.maximum(near, _one_by_one(inputs.meaning, pasted)) if mixed else near


def nearness(inputs: np.ndarray, tokens: np.ndarray, pasted: Known, discount: float) -> np.ndarray:
    """Each input patch's cosine to the figure's direction, where 1 is usual among the samples' nearest patches.

    Whatever is pasted looks pasted, and so do the decoys: `discount` is how much of their mean is taken off.
    """
    cosines, usual = _cosines(inputs, tokens, pasted.figure, discount * _mean(tokens, pasted.ground**2), MOST_QUERIES)
    return cosines / usual


def _one_by_one(inputs: np.ndarray, pasted: Known) -> np.ndarray:
    """The nearness to the nearest sample. One that has no like in the inputs is held to the others' standard."""
    tokens, shown = pasted.patches.meaning, np.flatnonzero(pasted.figure.any(axis=1))
    decoys, queries = _mean(tokens, pasted.ground**2) / 2, MOST_QUERIES // len(shown) + 1
    each = [_cosines(inputs, tokens[[row]], pasted.figure[[row]], decoys, queries) for row in shown]
    least = np.median([usual for _, usual in each])
    return np.max([cosines / max(usual, least) for cosines, usual in each], axis=0)


def _cosines(
    inputs: np.ndarray, tokens: np.ndarray, figure: np.ndarray, decoys: np.ndarray, most_queries: int
) -> tuple[np.ndarray, float]:
    """Each input patch's cosine to the figure's direction, and the median among the figure's nearest patches."""
    queries = tokens[figure >= 0.6 * figure.max()]
    queries, rows = queries[:: len(queries) // most_queries + 1], inputs.reshape(-1, inputs.shape[-1])
    count, chunks = min(NEAREST, len(rows)), np.array_split(queries, len(queries) // 64 + 1)
    nearest = rows[np.concatenate([np.argpartition(some @ rows.T, -count)[:, -count:].ravel() for some in chunks])]
    direction = unit(_mean(tokens, figure**2) - decoys) + unit(nearest.mean(axis=0))
    return inputs @ direction, max(float(np.median(nearest @ direction)), 1e-6)


def _taught(
    inputs: Patches, logits: np.ndarray, known: list[Known], band: tuple[float, float], rounds: int, judged: bool
) -> Match:
    """Self-training, in which the finds that the critic refuses count as near misses."""
    refused = critic.of_another_kind(inputs, logits, known[0]) if judged else np.zeros(len(logits), bool)
    for _ in range(rounds):
        scores = np.minimum(expit(logits), np.where(refused, 0.9 * band[0], 1)[:, None])
        logits = (detector := fit_inputs(inputs, scores, band, known))(inputs)
    return Match(np.where(refused[:, None], np.minimum(logits, REFUSED), logits), refused, detector)


def _best_shift(logits: np.ndarray, examples: Known) -> tuple[float, float]:
    """The pooled IoU at the middle of the best stretch of shifts, and that shift."""
    side = 2 * round(logits.shape[1] ** 0.5)
    logits, figure, ground = (at_side(maps, side) for maps in (logits, examples.figure, examples.ground))
    figure, ground = figure > np.maximum(ground, 0.05), ground > np.maximum(figure, 0.05)
    ious = [pooled_iou(logits + shift > 0, figure, ground) for shift in SHIFTS]
    best = int(np.argmax(np.convolve(ious, [1, 2, 1], "same")))
    if not examples.is_complete:  # scribbles mark little of the ground near the figure, so too much costs nothing
        best = int(np.argmax(np.array(ious) >= 0.9 * max(ious)))
    return ious[best], float(SHIFTS[best])


def _mean(tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.tensordot(weights, tokens, 2) / (weights.sum() + np.float32(1e-9))
