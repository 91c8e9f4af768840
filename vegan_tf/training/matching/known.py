"""Photos in which the figure is known: examples, and inputs with a sample pasted in."""

import dataclasses

import numpy as np

from vegan_tf.resizing import scaling
from vegan_tf.training.matching.token_space import Patches


@dataclasses.dataclass(frozen=True)
class Known:
    """`figure` and `ground` are the share of each patch that is known to be so: [photos, patches].

    Where samples are `pasted`, the ground is only the decoys, as the rest may hold a real figure.
    """

    patches: Patches
    figure: np.ndarray
    ground: np.ndarray
    pasted: bool

    @property
    def is_complete(self) -> bool:
        """Whether nearly all of each photo is marked, as it is by masks and not by scribbles."""
        return bool(np.mean(self.figure + self.ground) > 0.9)

    def __len__(self) -> int:
        return len(self.figure)

    def __getitem__(self, photos: np.ndarray) -> Known:
        return Known(self.patches[photos], self.figure[photos], self.ground[photos], self.pasted)


def at_side(maps: np.ndarray, side: int) -> np.ndarray:
    """Square maps, [photos, n * n] or [photos, n, n], as float32 [photos, side * side]."""
    now = round(maps[0].size ** 0.5)
    matrix = scaling(now, side)
    return (matrix @ maps.reshape(-1, now, now).astype(np.float32) @ matrix.T).reshape(len(maps), -1)


def pooled_iou(found: np.ndarray, figure: np.ndarray, ground: np.ndarray) -> float:
    """Of masks against the shares that are known to be figure and ground, all of one shape."""
    return float(np.sum(found * figure) / max(np.sum(figure) + np.sum(found * ground), 1e-9))
