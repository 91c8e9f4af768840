"""Photos in, masks out."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from vegan_tf.data.photos import PhotoSource, read_photo
from vegan_tf.inference import pipeline
from vegan_tf.inference.stored import load_model
from vegan_tf.models.base import Generator
from vegan_tf.resizing import resize


@dataclasses.dataclass
class Result:
    mask: np.ndarray
    alpha: np.ndarray
    ver: np.ndarray
    score: float


class Segmenter:
    def __init__(self, generator: Generator, binarization: str | None = None, follow_edges: bool = True) -> None:
        self.settings = generator.settings

        @tf.function(input_signature=[tf.TensorSpec([None, None, 3], tf.uint8)], autograph=False)
        def run(photo: tf.Tensor) -> Any:
            small = pipeline.shrink(photo, self.settings.size)[None]
            ver, refined, score = pipeline.predict(generator, small, binarization or self.settings.binarization)
            alpha = pipeline.full_alpha(photo, refined[0], follow_edges)
            ver = resize(ver[0], tf.shape(photo)[0], tf.shape(photo)[1])[..., 0]
            return pipeline.to_mask(alpha), alpha, ver, score[0]

        self._run = run

    @classmethod
    def load(
        cls, model: Any = None, *, binarization: str | None = None, backbone: str = "", follow_edges: bool = True
    ) -> "Segmenter":
        return cls(load_model(model, backbone), binarization, follow_edges)

    def __call__(self, photo: PhotoSource) -> Result:
        mask, alpha, ver, score = self._run(read_photo(photo).flat())
        return Result(mask.numpy(), alpha.numpy(), ver.numpy(), float(score))

    def stream(self, photos: Iterable[PhotoSource]) -> Iterator[Result]:
        return map(self, photos)
