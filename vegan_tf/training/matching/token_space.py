"""The backbone's tokens in the few directions in which the inputs differ."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
import scipy.linalg

COMPONENTS = 128
FLATTENING = 0.15  # the power of its variance that a component is divided by; 0.5 would whiten
MOST_TOKENS = 9000


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@dataclasses.dataclass(frozen=True)
class Patches:
    """Two views of each patch of some photos, [photos, patches, components] of unit length."""

    look: np.ndarray  # from all blocks: it knows texture and colour too
    meaning: np.ndarray  # from the last block: it changes least between a catalogue and a street

    def __len__(self) -> int:
        return len(self.look)

    def __getitem__(self, photos: np.ndarray) -> Patches:
        return Patches(self.look[photos], self.meaning[photos])


class TokenSpace:
    """Made from some inputs' `layers` [n, n, taps * channels], whose last `channels` are the last block's."""

    def __init__(self, layers: Sequence[np.ndarray], channels: int) -> None:
        rows = np.concatenate([each.reshape(-1, each.shape[-1]) for each in layers])
        tokens = rows[np.random.default_rng(0).permutation(len(rows))[:MOST_TOKENS]].astype(np.float32)
        self._mean = tokens.mean(axis=0)
        covariance = (tokens := tokens - self._mean).T @ tokens / len(tokens)
        self._look, self._meaning = _components(covariance), _components(covariance[-channels:, -channels:])

    def patches(self, layers: Iterable[np.ndarray]) -> Patches:
        looks, meanings = [], []
        for each in layers:
            tokens = each.reshape(-1, each.shape[-1]) - self._mean
            looks.append(unit(tokens @ self._look))
            meanings.append(unit(tokens[:, -len(self._meaning) :] @ self._meaning))
        return Patches(np.stack(looks), np.stack(meanings))


def _components(covariance: np.ndarray) -> np.ndarray:
    size = len(covariance)
    variances, directions = scipy.linalg.eigh(covariance, subset_by_index=[max(0, size - COMPONENTS), size - 1])
    return directions * np.maximum(variances, 1e-4 * variances[-1] + 1e-12) ** -FLATTENING
