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

    def picture(self, result: "Result", kind: str) -> np.ndarray:
        """uint8: grey [h, w], or RGB or RGBA [h, w, channels]."""
        outputs, photo, alpha = self._outputs, Photo(result.photo.pixels), result.alpha
        if kind != "cutout" and not (kind == "edit" and outputs.ground):
            return np.asarray(result.picture(kind, outputs.effect, None, outputs.blur))
        cutout = Cutout(photo, alpha, stride=max(alpha.shape) // COLOUR_SIDE + 1)
        if kind == "cutout" or not outputs.ground:
            return cutout.pixels()
        if self._ground is None:
            self._ground = np.broadcast_to(fit_background(outputs.ground, result.photo), photo.pixels.shape).copy()
        ((_, drawn),) = cutout.over(iter([(slice(0, len(alpha)), self._ground.copy())]))
        return drawn
