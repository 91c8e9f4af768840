"""From marks to an alpha of the photo's size. Pixels away from what the marks take keep their first value."""

import dataclasses
import functools

import numpy as np
from PIL import Image

from vegan_tf.corrections.marks import Marks, Point
from vegan_tf.corrections.regions import corrected_logits
from vegan_tf.corrections.scene import CELLS, Scene
from vegan_tf.inference.growing import grow
from vegan_tf.runtime import pictures
from vegan_tf.runtime.network import Look

SIDE = 4 * CELLS  # of the guide that the refiner is given
LEEWAY = 2  # cells by which the refiner may carry a change further
SAME_COLOUR = 20  # levels


@dataclasses.dataclass(frozen=True, eq=False)
class Correction:
    """A result before any marks. It keeps what every further click needs."""

    flat: np.ndarray  # the photo, uint8 [h, w, 3]
    look: Look
    figure: np.ndarray  # its alpha, uint8 [h, w]
    follow_edges: bool

    @functools.cached_property
    def _scene(self) -> Scene:
        return Scene(self.look, self.figure)

    def alpha(self, marks: Marks) -> np.ndarray:
        """uint8 [h, w]. The marks lie within the photo."""
        (height, width), scene, box = self.figure.shape, self._scene, None
        keep, drop = ([(y * CELLS // height, x * CELLS // width) for x, y in at] for at in (marks.keep, marks.drop))
        if marks.box:
            left, top, right, bottom = marks.box
            (box := np.zeros((CELLS, CELLS), bool))[_cells(top, bottom, height), _cells(left, right, width)] = True
        logits = corrected_logits(scene, keep, drop, box)
        gained, lost = (logits > 0) & ~scene.figure, (logits <= 0) & scene.figure
        alpha = self._redrawn(logits, gained, lost) if gained.any() or lost.any() else self.figure.copy()
        if box is not None:
            allowed = self._stretched(grow(gained & ~box, LEEWAY)).copy()
            allowed[top:bottom, left:right] = 255
            np.minimum(alpha, allowed, out=alpha)
        for points, others, level in ((marks.keep, marks.drop, 255), (marks.drop, marks.keep, 0)):
            for point in points:
                self._obey(alpha, point, others, level)
        return alpha

    def _redrawn(self, logits: np.ndarray, gained: np.ndarray, lost: np.ndarray) -> np.ndarray:
        """The refiner draws the new outline. Near a gain the alpha may only rise, and near a loss only fall."""
        # It is shown no more than the neighbourhood of the changes, as its time goes with the outline's extent.
        shown = np.where(grow(gained | lost, 2 * LEEWAY), logits.clip(-3, 3), -3).astype(np.float32)
        guide = (1 + np.tanh(np.asarray(Image.fromarray(shown).resize((SIDE, SIDE), Image.Resampling.BILINEAR)))) / 2
        drawn, alpha = pictures.full_alpha(self.flat, guide[..., None], self.follow_edges), self.figure
        if gained.any():
            alpha = np.maximum(alpha, np.minimum(drawn, self._stretched(grow(gained, LEEWAY))))
        if lost.any():
            alpha = np.minimum(alpha, np.maximum(drawn, self._stretched(~self._cleared(lost, logits > 0))))
        return alpha

    @staticmethod
    def _cleared(lost: np.ndarray, figure: np.ndarray) -> np.ndarray:
        """The lost cells and their fringe: wisps of hair reach further than an outline moves."""
        return grow(lost, LEEWAY) | (grow(lost, 2 * LEEWAY) & ~grow(figure, LEEWAY))

    def _stretched(self, cells: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(cells * np.uint8(255))
        return np.asarray(picture.resize(self.figure.shape[::-1], Image.Resampling.BILINEAR))

    def _obey(self, alpha: np.ndarray, point: Point, others: tuple[Point, ...], level: int) -> None:
        """What the grid is too coarse for, such as a gap between spokes: the near pixels of the clicked colour."""
        (x, y), reach = point, max(alpha.shape) // CELLS + 2
        if abs(int(alpha[y, x]) - level) < 64:
            return
        near = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        rows, columns = np.ogrid[: alpha.shape[0], : alpha.shape[1]]
        rows, columns = rows[near[0]], columns[:, near[1]]
        distance = np.hypot(columns - x, rows - y)
        difference = np.abs(self.flat[near].astype(np.int16) - self.flat[y, x]).max(axis=-1)
        weight = np.clip(2 - difference / SAME_COLOUR, 0, 1) * np.clip(3 - 3 * distance / reach, 0, 1)
        for other_x, other_y in others:
            weight *= distance < np.hypot(columns - other_x, rows - other_y)
        alpha[near] = np.rint(alpha[near] * (1 - weight) + level * weight)


def _cells(start: int, stop: int, side: int) -> slice:
    return slice(start * CELLS // side, -(-stop * CELLS // side))
