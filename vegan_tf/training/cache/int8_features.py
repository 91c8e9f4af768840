"""The backbone's features from ONNX Runtime in 8 bits, as the segmenter computes them."""

import threading
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from vegan_tf.export.converting import Definition
from vegan_tf.export.definitions import weights_by_name
from vegan_tf.export.light import int8_graph
from vegan_tf.models.base import Generator
from vegan_tf.models.dino_generator import DinoGenerator
from vegan_tf.runtime.graph import Graph
from vegan_tf.training.cache.table import Row

LEAST_CHANNELS = 128  # a narrower backbone is done before it could be converted


def gains_by_int8(generator: Generator) -> bool:
    """A user's generator may use ops that ONNX lacks, and a GPU is faster as it is."""
    if type(generator) is not DinoGenerator or tf.config.get_visible_devices("GPU"):
        return False
    return generator.backbone.channels >= LEAST_CHANNELS


class Int8Features:
    """Stands in for the traced `encode`. It is converted on its first call, which a warm cache never makes."""

    def __init__(self, generator: Generator, encode: Callable[[Row], Row], size: int) -> None:
        photo = tf.TensorSpec([1, size, size, 3], tf.uint8)
        self._definition = Definition(lambda photos: encode({"photo": photos}), [photo], weights_by_name(generator))
        self.structured_outputs = self._definition.traced.structured_outputs
        self._generator, self._converting = generator, threading.Lock()
        self._graph: Graph | None = None

    def __call__(self, rows: Row) -> dict[str, np.ndarray]:
        with self._converting:
            self._graph = self._graph or int8_graph(self._definition, self._generator)
        # One at a time: a batch is rounded on one scale, so a photo's features would depend on its neighbours.
        outputs = zip(*(self._graph(photo[None]) for photo in np.asarray(rows["photo"])), strict=True)
        return dict(zip(sorted(self.structured_outputs), map(np.concatenate, outputs), strict=True))
