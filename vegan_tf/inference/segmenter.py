"""Photos in, results out: the Python way to segment."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from vegan_tf.data.photos import Photo, PhotoSource, read_photo
from vegan_tf.errors import VeganError
from vegan_tf.inference.result import Result
from vegan_tf.inference.stored import ModelName
from vegan_tf.parallel import cores, default_workers, in_order
from vegan_tf.registry import EFFECTS, GENERATORS
from vegan_tf.runtime import pictures, subjects
from vegan_tf.runtime.graph import Graph
from vegan_tf.runtime.model import LightModel, load_light
from vegan_tf.runtime.network import Look, Network
from vegan_tf.users_code import code_digest
from vegan_tf.video.extra import needs_video

if TYPE_CHECKING:
    from vegan_tf.models.base import Generator

type InMemory = LightModel | Generator  # an alias is evaluated late, so the signature needs no TensorFlow


class Segmenter:
    """Finds the figure in photos. One segmenter may be called from any number of threads, pickled, and forked.

    >>> segmenter = Segmenter.load()
    >>> segmenter("dog.jpg").cutout().save("dog.png")
    """

    def __init__(
        self,
        model: InMemory,
        binarization: str | None = None,
        follow_edges: bool = True,
        int8: bool = True,
        threads: int | None = None,
    ) -> None:
        """Wraps a generator that is in memory, with the weights that it has now. `load` describes the options."""
        if threads is not None and threads < 1:
            raise VeganError(f"threads must be 1 or more, not {threads}")
        if not isinstance(model, LightModel):
            from vegan_tf.export.light import to_light

            model = to_light(model)
        self.settings, self._follow_edges, self._threads = model.settings, follow_edges, threads
        self._network, self._has_looked = Network(model, binarization, int8), False
        own = f"{model.settings.effect}."
        self._effect = {name: Graph(content) for name, content in model.graphs.items() if name.startswith(own)}

    @classmethod
    def load(
        cls,
        model: ModelName = None,
        *,
        binarization: str | None = None,
        backbone: str = "",
        follow_edges: bool = True,
        int8: bool = True,
        bfloat16: bool = True,
        threads: int | None = None,
    ) -> Segmenter:
        """Loads a run, an export or a shipped model; with no `model`, the default shipped one.

        Args:
            binarization: `threshold`, `bilateral` or `superpixels`, in place of the model's own.
            backbone: A folder with the backbone, which is otherwise downloaded on first use.
            follow_edges: Whether the refiner makes real alpha of the model's mask, which is otherwise only enlarged.
            int8: Whether a processor multiplies the backbone's matrices in 8 bits, or in float32 as a server does.
            bfloat16: False is another way to ask for float32.
            threads: How many work on each photo. Default: up to 8 in a call from the main thread, and else a share.
        """
        return cls(load_light(model, backbone), binarization, follow_edges, int8 and bfloat16, threads)

    def __repr__(self) -> str:
        settings, network = self.settings, self._network
        about = f"{settings.generator} at {settings.size} px, for {settings.effect}"
        return f"<Segmenter: {about}, {network.binarization}, {'int8' if network.int8 else 'float32'}>"

    def __call__(self, photo: PhotoSource) -> Result:
        """Segments a path, a file's bytes, a PIL image, or an RGB, RGBA or grey array.

        Raises:
            VeganError: The photo cannot be read, or is too large.
        """
        flat = (photo := read_photo(photo)).flat()
        if not self.settings.main_subject:
            return self._finish(photo, flat, self._look(flat))
        found = subjects.main_subject(photo, flat, self._network, self._look, self._follow_edges, self._threads_here())
        return self._result(photo, *found)

    @property
    def effects(self) -> list[str]:
        """The names that `Result.edit` takes."""
        return list(dict.fromkeys([*EFFECTS.names, *([self.settings.effect] if self._effect else [])]))

    def look(self, photo: PhotoSource) -> Look:
        """The first half of a call: the generator's view of the photo, at the model's size."""
        flat = read_photo(photo).flat()
        return subjects.first_look(flat, self._network, self._look) if self.settings.main_subject else self._look(flat)

    def shrink(self, photo: PhotoSource) -> np.ndarray:
        """The photo's `Look.small`, without running the generator."""
        return self._network.shrink(read_photo(photo).flat())

    def finish(self, photo: PhotoSource, look: Look) -> Result:
        """The second half: the result at the photo's size, from a `look` whose VER may have been changed."""
        photo = read_photo(photo)
        return self._finish(photo, photo.flat(), look)

    def stream(
        self,
        photos: Iterable[PhotoSource],
        on_error: Callable[[PhotoSource, VeganError], None] | None = None,
        workers: int | None = None,
    ) -> Iterator[Result]:
        """Yields the photos' results in order, working on a few ahead in `workers` threads (default: one a core).

        A photo that cannot be read raises in its turn; or, given `on_error`, is passed to that and left out.
        """
        if isinstance(photos, str | bytes | os.PathLike | Image.Image):
            raise VeganError("stream takes many photos, such as a list or find_photos(folder); for one, call directly")
        # A video reader may draw its next frame in the same buffer while this one waits its turn.
        held = ((photo, photo.copy() if isinstance(photo, np.ndarray) else _snapshot(photo)) for photo in photos)
        for (photo, _), future in in_order(lambda pair: self(pair[1]), held, workers):
            try:
                result = future.result()
            except VeganError as error:
                if on_error is None:
                    raise
                on_error(photo, error)
            else:
                yield result

    def track(self, frames: Iterable[PhotoSource] | str | os.PathLike[str]) -> Iterator[Result]:
        """Yields a steady result for each frame of a video file, or of any stream of frames, such as a camera's.

        It holds to one subject, starts afresh at a cut, and reads one frame ahead at most. It needs the video extra.
        """
        with needs_video():
            from vegan_tf.video.streams import tracked
        for found in tracked(frames, self):
            yield self._result(*found)

    def fingerprint(self) -> str:
        """A digest of the weights, settings and users' code that shape results, wherever they lie."""
        network = self._network
        options = (network.model.digest(), network.binarization, self._follow_edges, network.int8)
        classes = [EFFECTS[name] for name in EFFECTS.added]
        classes += [GENERATORS[name] for name in GENERATORS.added if name == self.settings.generator]
        return hashlib.sha256(repr((options, *map(code_digest, classes))).encode()).hexdigest()

    def _threads_here(self) -> int:
        # A core to each photo is faster than all cores on each in turn, and other threads come in pools.
        alone = threading.current_thread() is threading.main_thread()
        return self._threads or (default_workers() if alone else cores() // default_workers())

    def _look(self, flat: np.ndarray) -> Look:
        threads = self._threads_here()
        if self._has_looked or not self._follow_edges:
            return self._network.look(self._network.shrink(flat), threads)
        self._has_looked = True
        with ThreadPoolExecutor(1) as pool:  # opening the graphs takes as long as the look
            pool.submit(pictures.open_graphs, threads)
            return self._network.look(self._network.shrink(flat), threads)

    def _finish(self, photo: Photo, flat: np.ndarray, look: Look) -> Result:
        small_alpha, score = self._network.binarize(look)
        figure = pictures.full_alpha(flat, small_alpha, self._follow_edges, self._threads_here())
        return self._result(photo, score, look, figure)

    def _result(self, photo: Photo, score: float, look: Look, figure: np.ndarray) -> Result:
        return Result(photo, score, look, figure, self.settings.effect, self._effect, self._follow_edges)


def _snapshot(photo: PhotoSource) -> PhotoSource:
    """An open image or file is read at once, as its owner may close it. One that fails is reported in turn."""
    try:
        return read_photo(photo) if isinstance(photo, Image.Image) or hasattr(photo, "read") else photo
    except VeganError:
        return photo
