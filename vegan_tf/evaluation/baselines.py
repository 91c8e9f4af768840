"""Methods that learn nothing: a photo, uint8 [h, w, 3], to a bool mask and a uint8 soft mask, of any size."""

import importlib.util
from collections.abc import Callable

import numpy as np
from PIL import Image

from vegan_tf.errors import VeganError, unknown
from vegan_tf.inference.overlays import no_larger

Baseline = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

ELLIPSE_AXES = 0.6
"""Of the photo's width and height."""

GRABCUT_SIDE = 200
GRABCUT_MARGIN = 0.05
GRABCUT_ROUNDS = 5

RANKING_SIDE = 300
RANKING_SIGMA_SQUARED = 0.1
RANKING_ALPHA = 0.99


def ellipse(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centred ellipse: what a set gives away by where its figures lie."""
    down, across = ((2 * np.arange(side) + 1) / side - 1 for side in photo.shape[:2])
    return _hard(down[:, None] ** 2 + across**2 < ELLIPSE_AXES**2)


def grabcut(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """GrabCut (Rother et al. 2004), told only that a margin around the photo is ground."""
    import cv2

    small = _within(photo, GRABCUT_SIDE)
    height, width = small.shape[:2]
    labels = np.zeros((height, width), np.uint8)
    if min(height, width) >= 8:  # fewer pixels cannot fit its colour models
        top, left = (max(1, round(GRABCUT_MARGIN * side)) for side in (height, width))
        box, models = (left, top, width - 2 * left, height - 2 * top), (np.zeros((1, 65)), np.zeros((1, 65)))
        cv2.setRNGSeed(0)
        cv2.grabCut(small, labels, box, *models, GRABCUT_ROUNDS, cv2.GC_INIT_WITH_RECT)
    return _hard(labels == cv2.GC_PR_FGD)


def manifold_ranking(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Graph-based manifold ranking (Yang et al. 2013): superpixels ranked against each side, then against the figure.

    The mask is cut at the superpixels' mean, as the method's own first stage is.
    """
    from vegan_tf.binarization.superpixels import adjacency, oversegment

    labels, colours = oversegment(_within(photo, RANKING_SIDE))
    if len(colours) < 3:
        return _hard(np.zeros(labels.shape, bool))
    sides = np.stack([np.isin(np.arange(len(colours)), s) for s in (labels[0], labels[-1], labels.T[0], labels.T[-1])])
    touching, on_frame = adjacency(labels), sides.any(axis=0)
    linked = touching | (touching @ touching) | np.outer(on_frame, on_frame)
    np.fill_diagonal(linked, False)

    distances = np.linalg.norm(colours[:, None] - colours[None], axis=-1)
    weights = np.zeros_like(distances)
    weights[linked] = np.exp(-_stretch(distances[linked]) / RANKING_SIGMA_SQUARED)
    relevance = np.linalg.inv(np.diag(weights.sum(axis=1)) - RANKING_ALPHA * weights)
    np.fill_diagonal(relevance, 0)  # or each query would rank first by being itself

    first = np.prod([1 - _stretch(relevance @ side) for side in sides], axis=0)
    saliency = _stretch(relevance @ (first > first.mean()))
    return (saliency > saliency.mean())[labels], (saliency * 255).round().astype(np.uint8)[labels]


BASELINES: dict[str, Baseline] = {"ellipse": ellipse, "grabcut": grabcut, "manifold_ranking": manifold_ranking}


def find_baseline(name: str) -> Baseline:
    if name not in BASELINES:
        raise unknown("baseline", name, BASELINES)
    if name == "grabcut" and not importlib.util.find_spec("cv2"):
        raise VeganError('the grabcut baseline needs its extra: pip install ".[grabcut]" in the vegan-tf folder')
    return BASELINES[name]


def _hard(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return mask, mask * np.uint8(255)


def _within(photo: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(no_larger(Image.fromarray(photo), side))


def _stretch(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / max(np.ptp(values), 1e-12)
