"""The critic of found figures. It compares them with the known ones as wholes: in kind, and in size.

It is linear in a figure's mean token, with a slope of 1. Eq. 3's best such critic points from one group's mean to the
other's, so it is solved for and not trained.
"""

import numpy as np
from scipy.special import expit

from vegan_tf.training.matching.known import Known
from vegan_tf.training.matching.token_space import Patches, unit

LEAST_FOUND, LEAST_KNOWN = 20, 4  # with fewer, no spread can be measured
SETTINGS = 3  # directions in which the photos' grounds differ
NARROWER = 1.4  # how many times the known figures' spread the found ones must have
APART = 0.26  # the least spread, in cosine, of finds that are of two kinds
AGREED = 0.22  # the least correlation between the critic's scores and the detector's sureness
MARGIN = 0.05
SHIFTS = np.arange(0, 1.6, 0.25)


def descriptors(patches: Patches, weights: np.ndarray) -> np.ndarray:
    """Each photo's mean meaning under `weights` [photos, patches], at unit length: [photos, components]."""
    return unit((weights[:, None] @ patches.meaning)[:, 0])


def found_weights(logits: np.ndarray) -> np.ndarray:
    return expit(logits) * (logits > 0)


def of_another_kind(inputs: Patches, logits: np.ndarray, known: Known) -> np.ndarray:
    """Which photos' finds to refuse, bool [photos]: bare legs and skirts, say, where the samples are trousers.

    It refuses none unless the finds are of two kinds far apart, the known figures are as alike as one kind, and the
    detector is surer of one kind than of the other.
    """
    weights, known = found_weights(logits), known[known.figure.sum(axis=1) > 0]
    areas = weights.sum(axis=1)
    if np.count_nonzero(areas) < LEAST_FOUND or len(known) < LEAST_KNOWN:
        return np.zeros(len(logits), bool)
    solid = areas >= np.median(areas[areas > 0]) / 3
    found, samples = _in_themselves(inputs, weights, known, solid)
    sureness = np.sum(weights * logits, axis=1)[solid] / areas[solid]
    first = _sharpened((sureness - sureness.mean()) @ found[solid], found[solid])
    scores = found @ _sharpened(first, found[solid])
    two_kinds = np.std(scores[solid]) > APART
    one_sided = np.std(found[solid] @ first) > NARROWER * np.std(samples @ first)
    if not (two_kinds and one_sided and np.corrcoef(sureness, scores[solid])[0, 1] > AGREED):
        return np.zeros(len(logits), bool)
    # Size and ground must not pass for a second kind. But where there are two, they help to tell them apart.
    whole = descriptors(inputs, weights)
    whole -= whole[solid].mean(axis=0)
    scores = whole @ _sharpened((sureness - sureness.mean()) @ whole[solid], whole[solid])
    return (scores < -MARGIN) & (areas > 0)


def size_shift(logits: np.ndarray, known: Known) -> float:
    """What to add to the logits to bring the finds half way to the known figures' size."""
    sizes = known.figure.mean(axis=1)
    present = logits[(logits > 0).mean(axis=1) > np.quantile(sizes, 0.1) / 3]
    if not len(present):
        return 0.0
    wanted = np.sqrt(sizes.mean() * np.mean(present > 0))
    return float(min(SHIFTS, key=lambda shift: abs(np.mean(present + shift > 0) - wanted)))


def _in_themselves(inputs: Patches, weights: np.ndarray, known: Known, solid: np.ndarray) -> list[np.ndarray]:
    """The found and the known figures' descriptors, less what their size and their ground would lead one to expect."""
    pairs = [(inputs, weights), (known.patches, known.figure)]
    grounds = [((1 - shares)[:, None] @ patches.meaning)[:, 0] / shares.shape[1] for patches, shares in pairs]
    settings = np.linalg.svd(grounds[0] - grounds[0].mean(axis=0), full_matrices=False)[2][:SETTINGS].T
    causes = [
        np.column_stack([ground @ settings, np.log1p(shares.sum(axis=1)), np.ones(len(ground))])
        for ground, (_, shares) in zip(grounds, pairs, strict=True)
    ]
    figures = [descriptors(inputs, weights), descriptors(known.patches, known.figure**2)]
    expected = np.linalg.lstsq(causes[0][solid], figures[0][solid])[0]
    return [figure - cause @ expected for figure, cause in zip(figures, causes, strict=True)]


def _sharpened(direction: np.ndarray, found: np.ndarray) -> np.ndarray:
    """From the third of the finds that score lowest to the third that score highest, where nothing is pasted."""
    ranked, third = found[np.argsort(found @ direction)], max(1, round(0.35 * len(found)))
    return unit(ranked[-third:].mean(axis=0) - ranked[:third].mean(axis=0))
