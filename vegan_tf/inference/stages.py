"""The pipeline's stages as graphs for this processor. Each is traced once, when it is first needed."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from vegan_tf.inference import compositing, pipeline
from vegan_tf.models.base import Generator
from vegan_tf.models.speed import accelerate
from vegan_tf.registry import EFFECTS


class Stages:
    """Safe to call from threads. Arguments are as in `pipeline` and `compositing`."""

    def __init__(self, generator: Generator, binarization: str, follow_edges: bool, bfloat16: bool) -> None:
        self.generator = generator
        self.binarization = binarization
        self.follow_edges = follow_edges
        self.bfloat16 = bfloat16
        self._graphs: dict[Hashable, Callable[..., Any]] = {}
        self._tracing = threading.Lock()

    def segment(self, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The figure's alpha uint8 [h, w], the VER [size, size, 1] and the score."""

        def segment(photo: tf.Tensor) -> tuple[tf.Tensor, ...]:
            small = pipeline.shrink(photo, self.generator.settings.size)[None]
            ver, refined, score = pipeline.predict(self.generator, small, self.binarization)
            return pipeline.full_alpha(photo, refined[0], self.follow_edges), ver[0], score[0]

        return self._run("segment", lambda: segment, photo)

    def cutout(self, pixels: tf.Tensor, *alphas: tf.Tensor) -> tf.Tensor:
        return self._run(("cutout", len(alphas)), lambda: pipeline.cutout, pixels, *alphas)

    def over(self, cut: tf.Tensor, ground: tf.Tensor) -> tf.Tensor:
        return self._run("over", lambda: compositing.over, cut, ground)

    def edit(self, photo: tf.Tensor, cut: tf.Tensor, effect: str) -> tf.Tensor:
        def make() -> Callable[..., tf.Tensor]:
            layer = EFFECTS[effect]()
            return lambda photo, cut: pipeline.edit(photo, cut, layer)

        return self._run(("edit", effect), make, photo, cut)

    def _run(self, key: Hashable, make: Callable[[], Callable[..., Any]], *pictures: tf.Tensor) -> Any:
        with self._tracing:
            if key not in self._graphs:
                any_size = [tf.TensorSpec([None, None, *picture.shape[2:]], tf.uint8) for picture in pictures]
                self._graphs[key] = accelerate(make(), *any_size, bfloat16=self.bfloat16)
                # The first call optimises the graph, which threads that came together would each do.
                return self._graphs[key](*pictures)
        return self._graphs[key](*pictures)
