"""Which cells the clicks and the box mean. Each weighs a few cues, by weights tuned on validation photos."""

import dataclasses

import numpy as np

from vegan_tf.corrections.cues import Cell, Cues, box_cues, click_cues, distances
from vegan_tf.corrections.scene import CELLS, PLACES, Scene, cheapest_ways
from vegan_tf.inference.growing import grow

KEEP = {
    "bias": 2.5,
    "likeness": 2.4,
    "contrast": 2.0,
    "colour": -0.7,
    "depth": 0.4,
    "overreach": -0.5,
    "barrier": -1.7,
    "firmness": -2.2,
    "firmer": -1.7,
    "like_the_frame": -1.5,
    "figure_size": 0.8,
}
DROP = {
    "bias": 5.4,
    "likeness": 3.0,
    "contrast": 1.4,
    "colour": -1.6,
    "depth": 0.9,
    "overreach": -0.9,
    "barrier": -0.6,
    "firmness": -1.9,
    "firmer": -2.0,
    "like_the_other_side": 3.6,
    "like_the_frame": 1.3,
    "figure_size": -0.3,
}
RIVALRY = {"bias": 0, "likeness": 6.0, "colour": -2.5, "distance": -4.0, "barrier": -2.0}
BOX = {"bias": -3.0, "likeness": 0.3, "contrast": 0.9, "colour": 0.7, "outwards": 0.8, "barrier": 1.3, "firmness": 1.8}

GAP = 6.0  # the most toll on a way from a click to a cell that it takes
CROSSING = 3.0  # the toll of a cell of the other side
CRUMB = 3  # cells
SPANS = 0.7  # of a box, by a figure that is the one meant

_BLUR = np.maximum(1 - np.abs(PLACES[:, None] - PLACES) * CELLS / 1.6, 0)
_BLUR /= _BLUR.sum(axis=1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class Region:
    cell: Cell
    logits: np.ndarray  # above 0 in the cells that the click takes
    claim: np.ndarray  # the higher, the more a cell is like the clicked one

    def against(self, others: list[Region]) -> np.ndarray:
        """The logits, without the cells that are more like an opposite click that lies among them."""
        leads = [self.claim - other.claim for other in others if self.logits[other.cell] > -1]
        return np.min([self.logits, *leads], axis=0)


def corrected_logits(scene: Scene, keep: list[Cell], drop: list[Cell], box: np.ndarray | None) -> np.ndarray:
    """The figure's logits, which are infinite where nothing changes it. The order of the clicks does not matter.

    `box` is true in the cells inside it.
    """
    logits = _settled(scene.figure) if box is None else _boxed(scene, box)
    figure = logits > 0
    kept, dropped = [_region(scene, figure, c, True) for c in keep], [_region(scene, figure, c, False) for c in drop]
    for region in kept:
        allowed = ~figure & box if box is not None and box[region.cell] else ~figure
        logits = np.where(allowed, np.maximum(logits, region.against(dropped)), logits)
    for region in dropped:
        logits = np.where(figure, np.minimum(logits, -region.against(kept)), logits)
    return logits


def _region(scene: Scene, figure: np.ndarray, cell: Cell, keeps: bool) -> Region:
    """A click that the result already agrees with takes nothing, and only holds its own against the others."""
    wrong, steps = figure != keeps, distances(cell) * CELLS
    cues = click_cues(scene, wrong, cell, keeps)
    if not wrong[steps < 1.5].any():
        return Region(cell, np.full(wrong.shape, -np.inf, np.float32), _weighed(cues, RIVALRY))
    logits = _weighed(cues, KEEP if keeps else DROP)
    logits += max(1 - logits[cell], 0) * np.exp(-((steps / 3) ** 2))
    # What looks the same elsewhere is left alone: the way there costs what the cells on it lack.
    logits = np.minimum(logits, GAP - _tolls_from(steps == 0, np.where(wrong, np.maximum(-logits, 0), CROSSING)))
    return Region(cell, np.where(_crumbs(wrong, wrong & (logits > 0)), 2, logits), _weighed(cues, RIVALRY))


def _crumbs(side: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The small bits of a side that taking these cells would cut off, such as the buttons of a coat."""
    left = side & ~taken
    is_held = _tolls_from(left & ~grow(taken, CRUMB), ~left) < 0.5
    return left & ~is_held & (_tolls_from(taken, ~side) < 0.5)


def _tolls_from(starts: np.ndarray, tolls: np.ndarray) -> np.ndarray:
    tolls = tolls.astype(np.float32)
    return cheapest_ways(starts, tolls[1:] + tolls[:-1], tolls[:, 1:] + tolls[:, :-1])


def _boxed(scene: Scene, box: np.ndarray) -> np.ndarray:
    """Nothing outside is figure. Unless the figure fits the box, what is unlike the surroundings takes its place."""
    inside = scene.figure & box
    spanned = np.prod([np.ptp(at) + 1 for at in np.nonzero(inside)]) if inside.any() else 0
    if spanned > SPANS * box.sum() and inside.sum() > SPANS * scene.figure.sum():
        return _settled(inside)
    return np.where(box, _weighed(box_cues(scene, box), BOX), -np.inf)


def _settled(figure: np.ndarray) -> np.ndarray:
    return np.where(figure, np.inf, -np.inf).astype(np.float32)


def _weighed(cues: Cues, weights: dict[str, float]) -> np.ndarray:
    total = sum(weight * (1 if name == "bias" else cues[name]) for name, weight in weights.items())
    return _BLUR @ np.asarray(total, np.float32) @ _BLUR.T
