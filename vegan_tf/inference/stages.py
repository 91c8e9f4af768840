"""The pipeline's stages, run for speed and for little memory: NumPy arrays in, arrays and PIL images out.

TensorFlow's allocator never gives memory back, so it is only ever asked for strips and small summaries.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from vegan_tf.binarization import edges
from vegan_tf.binarization.strips import Strip, strip_height, to_bytes
from vegan_tf.data.photos import ALIGNMENT, Photo, aligned_empty
from vegan_tf.effects import Effect
from vegan_tf.inference import compositing, pipeline
from vegan_tf.models.base import Generator
from vegan_tf.models.speed import accelerate
from vegan_tf.registry import EFFECTS

Strips = Iterator[tuple[int, np.ndarray]]


class Stages:
    """Safe to call from threads. Each graph is traced once, for photos of any size, when it is first needed."""

    def __init__(self, generator: Generator, binarization: str, follow_edges: bool, bfloat16: bool) -> None:
        self.generator = generator
        self.binarization = binarization
        self.follow_edges = follow_edges
        self.bfloat16 = bfloat16
        self._graphs: dict[Hashable, Callable[..., Any]] = {}
        self._effects: dict[str, Effect] = {}
        self._tracing = threading.Lock()

    def segment(self, photo: Photo) -> tuple[np.ndarray, np.ndarray, float]:
        """The figure's alpha uint8 [h, w], the VER [size, size, 1] and the score."""

        def summarise(flat: tf.Tensor) -> tuple[tf.Tensor, ...]:
            small = pipeline.shrink(flat, self.generator.settings.size)[None]
            ver, refined, score = pipeline.predict(self.generator, small, self.binarization)
            return ver[0], score[0], *edges.fit_lines(flat, refined[0], self.follow_edges)

        flat = photo.flat()
        ver, score, *lines = self._run("segment", summarise, flat)
        return _array(self._strips("alpha", edges.alpha_rows, flat, *lines), flat), ver.numpy(), float(score)

    def mask(self, alpha: np.ndarray) -> np.ndarray:
        return _array(self._strips("mask", lambda strip, alpha: pipeline.to_mask(strip.of(alpha)), alpha), alpha)

    def ver_picture(self, photo: Photo, ver: np.ndarray) -> Image.Image:
        def rows(strip: Strip, _: tf.Tensor, ver: tf.Tensor) -> tf.Tensor:
            return tf.squeeze(to_bytes(strip.enlarged((ver + 1) * 127.5)), -1)

        return _image(self._strips("ver", rows, photo.pixels, ver), photo, "L")

    def cutout(self, photo: Photo, figure: np.ndarray) -> Image.Image:
        return _image(self._strips("cutout", compositing.cutout_rows, *self._cutting(photo, figure)), photo, "RGBA")

    def over(self, photo: Photo, figure: np.ndarray, ground: np.ndarray) -> Image.Image:
        """`ground` is RGB of the photo's size, or one colour [1, 1, 3]."""
        is_colour = ground.size == 3

        def rows(strip: Strip, *cutting: tf.Tensor) -> tf.Tensor:
            behind = tf.cast(cutting[-1] if is_colour else strip.of(cutting[-1]), tf.float32)
            return compositing.over(compositing.cutout_rows(strip, *cutting[:-1]), behind)

        return _image(self._strips(("over", is_colour), rows, *self._cutting(photo, figure), ground), photo, "RGB")

    def edit(self, photo: Photo, figure: np.ndarray, name: str) -> Image.Image:
        """RGB, or RGBA with the photo's own transparency."""
        with self._tracing:
            effect = self._effects[name] = self._effects.get(name) or EFFECTS[name]()

        def summarise(flat: tf.Tensor, figure: tf.Tensor) -> tf.Tensor:
            return compositing.backdrop(flat, figure[..., None], effect)

        def rows(strip: Strip, ground: tf.Tensor, *cutting: tf.Tensor) -> tf.Tensor:
            edited = compositing.edit_rows(
                strip, cutting[0], compositing.cutout_rows(strip, *cutting[:3]), ground, effect
            )
            return compositing.to_rgba(edited, strip.of(cutting[3])) if cutting[3:] else edited

        # From the flat photo, so that what lies under clear pixels is not blurred into view.
        ground = self._run(("backdrop", name), summarise, photo.flat(), figure)
        strips = self._strips(("edit", name), rows, ground, *self._cutting(photo, figure), like=figure)
        return _image(strips, photo, "RGB" if photo.alpha is None else "RGBA")

    def _cutting(self, photo: Photo, figure: np.ndarray) -> list[Any]:
        """The arguments of `cutout_rows`."""
        nearby = self._run("nearby", compositing.nearby_colours, photo.pixels, figure)
        return [photo.pixels, figure, nearby, *([] if photo.alpha is None else [photo.alpha])]

    def _strips(self, key: Hashable, rows: Callable[..., tf.Tensor], *pictures: Any, like: Any = None) -> Strips:
        """The top and the rows of each strip of a picture as large as `like`, or as the first of `pictures`."""

        def traced(bounds: tf.Tensor, *pictures: tf.Tensor) -> tf.Tensor:
            return rows(Strip(bounds[0], bounds[1], bounds[2:]), *pictures)

        height, width = (pictures[0] if like is None else like).shape[:2]
        tensors, step = [_shared(picture) for picture in pictures], strip_height(width)
        for top in range(0, height, step):
            bounds = np.array([top, min(top + step, height), height, width], np.int32)
            yield top, np.asarray(self._run(key, traced, bounds, *tensors))

    def _run(self, key: Hashable, function: Callable[..., Any], *arrays: Any) -> Any:
        key, tensors = (key, len(arrays)), [_shared(array) for array in arrays]
        with self._tracing:
            if key not in self._graphs:
                any_size = [tf.TensorSpec([None] * len(t.shape[:2]) + list(t.shape[2:]), t.dtype) for t in tensors]
                self._graphs[key] = accelerate(function, *any_size, bfloat16=self.bfloat16)
                # The first call optimises the graph, which threads that came together would each do.
                return self._graphs[key](*tensors)
        return self._graphs[key](*tensors)


def _shared(array: Any) -> tf.Tensor:
    """A large array as a tensor on the same memory, where it is laid out as TensorFlow needs."""
    is_large = isinstance(array, np.ndarray) and array.size > 1 << 20
    if is_large and array.flags.carray and array.ctypes.data % ALIGNMENT == 0:
        return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    return tf.convert_to_tensor(array)


def _array(strips: Strips, like: np.ndarray) -> np.ndarray:
    array = aligned_empty(*like.shape[:2])
    for top, rows in strips:
        array[top : top + len(rows)] = rows
    return array


def _image(strips: Strips, photo: Photo, mode: str) -> Image.Image:
    image = Image.new(mode, (photo.pixels.shape[1], photo.pixels.shape[0]), None)
    for top, rows in strips:
        image.paste(Image.fromarray(rows), (0, top))
    kept = {"icc_profile": mode != "L" and photo.profile, "dpi": photo.dpi}
    image.info.update({name: value for name, value in kept.items() if value})
    return image
