"""A photo and its first result on a coarse grid, where corrections are worked out. Maps are float32 [CELLS, CELLS]."""

import functools

import numpy as np
from PIL import Image

from vegan_tf.runtime.network import Look

CELLS = 56
PLACES = (np.arange(CELLS, dtype=np.float32) + 0.5) / CELLS
SHARPNESS = 10  # of the weights by which tokens count as alike


class Scene:
    def __init__(self, look: Look, figure: np.ndarray) -> None:
        """`figure` is the result's alpha, uint8 [h, w]."""
        self.figure = shrunk(figure) > 127
        self.colours = np.stack([shrunk(look.small[..., channel]) for channel in range(3)]) / 255
        self.logits = shrunk(2 * np.arctanh(look.ver[..., 0].clip(-0.99999, 0.99999)))
        tokens = _colour_tokens(self.colours) if look.tokens is None else look.tokens
        self._side, self.tokens = len(tokens), tokens.reshape(-1, tokens.shape[-1])
        centres = (PLACES * self._side - 0.5).clip(0, self._side - 1)
        self._spread = np.maximum(1 - np.abs(centres[:, None] - np.arange(self._side, dtype=np.float32)), 0)

    def on_cells(self, of_tokens: np.ndarray) -> np.ndarray:
        """A value for each token, as a map."""
        return self._spread @ of_tokens.reshape(self._side, self._side) @ self._spread.T

    def on_tokens(self, cells: np.ndarray) -> np.ndarray:
        """A map's mean over each token."""
        return (self._spread.T @ cells.astype(np.float32) @ self._spread).ravel() * (self._side / CELLS) ** 2

    def around(self, row: int, column: int) -> np.ndarray:
        """Weights of the tokens that a cell lies between."""
        return np.outer(self._spread[row], self._spread[column]).ravel()

    @functools.cached_property
    def cosines(self) -> np.ndarray:
        """[tokens, tokens]."""
        return self.tokens @ self.tokens.T

    @functools.cached_property
    def affinities(self) -> np.ndarray:
        """[tokens, tokens]: 1 for the same token, and falling fast."""
        return np.exp(SHARPNESS * (self.cosines - 1))

    @functools.cached_property
    def contrasts(self) -> np.ndarray:
        """The cosines without what all of the photo's tokens share."""
        means = self.cosines.mean(axis=0)
        centred = self.cosines - means - (means - means.mean())[:, None]
        lengths = np.sqrt(np.abs(np.diag(centred)) + 1e-4)
        return centred / lengths / lengths[:, None]

    @functools.cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """The change of colour from each cell to the next one down, and to the next one across."""
        down, across = (np.linalg.norm(np.diff(self.colours, axis=axis), axis=0) for axis in (1, 2))
        return np.maximum(down - 0.02, 0) + 0.002, np.maximum(across - 0.02, 0) + 0.002

    @functools.cached_property
    def from_frame(self) -> np.ndarray:
        """The least change of colour on a way in from the frame."""
        return cheapest_ways(np.pad(np.zeros((CELLS - 2, CELLS - 2), bool), 1, constant_values=True), *self.steps)


def shrunk(values: np.ndarray, side: int = CELLS) -> np.ndarray:
    return np.asarray(Image.fromarray(values).resize((side, side), Image.Resampling.BOX), np.float32)


def cheapest_ways(starts: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The cost from the nearest of `starts` to each cell, on ways of up to five turns, given each step's cost."""
    costs, totals = np.where(starts, 0, 1e3).astype(np.float32), np.zeros((2, CELLS, CELLS), np.float32)
    np.cumsum([down, across.T], axis=1, out=totals[:, 1:])
    for total in (*totals, *totals, *totals):
        costs = np.minimum.accumulate(costs - total) + total
        costs = (np.minimum.accumulate((costs + total)[::-1])[::-1] - total).T
    return np.maximum(costs, 0)


def _colour_tokens(colours: np.ndarray) -> np.ndarray:
    """For a generator that has no tokens: unit vectors whose cosines fall as colours differ."""
    angles = np.pi * np.stack([shrunk(plane, CELLS // 2) for plane in colours], axis=-1)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1) / np.float32(3**0.5)
