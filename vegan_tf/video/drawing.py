"""The pictures of a video's frames, as arrays: a frame would take longer to pass through Pillow than to draw."""

from typing import TYPE_CHECKING

import numpy as np

from vegan_tf.data.photos import Photo
from vegan_tf.inference.backgrounds import fit_background
from vegan_tf.inference.outputs import Outputs
from vegan_tf.runtime.cutouts import Cutout

if TYPE_CHECKING:
    from vegan_tf.inference.result import Result

COLOUR_SIDE = 500
"""The colours beside the rim are sampled from no more pixels a side than this."""


class Painter:
    """For the frames of one video, to which a background is fitted once."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._ground: np.ndarray | None = None

    def picture(self, result: Result, kind: str) -> np.ndarray:
        """uint8: grey [h, w], or RGB or RGBA [h, w, channels]."""
        outputs = self._outputs
        if kind == "cutout":
            return _cutout_of(result).pixels()
        if kind != "edit" or not outputs.ground:
            return np.asarray(result.picture(kind, outputs.effect, None, outputs.blur))
        if self._ground is None:
            fitted = fit_background(outputs.ground, result.photo)
            self._ground = np.broadcast_to(fitted, result.photo.pixels.shape).copy()
        ((_, drawn),) = _cutout_of(result).over(iter([(slice(0, len(self._ground)), self._ground.copy())]))
        return drawn


def _cutout_of(result: Result) -> Cutout:
    return Cutout(Photo(result.photo.pixels), result.alpha, stride=max(result.alpha.shape) // COLOUR_SIDE + 1)
