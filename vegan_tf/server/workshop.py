"""The threads that segment, and the few results that are kept for the next click."""

import asyncio
import contextlib
import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import cachetools

from vegan_tf.data.decoding.ends import holds_second_picture
from vegan_tf.data.photos import read_header
from vegan_tf.errors import VeganError
from vegan_tf.inference.result import Result
from vegan_tf.inference.segmenter import Segmenter

VERY_LARGE = 28_000_000  # pixels
KEPT_PIXELS = 64_000_000
LEAST_PIXELS = 4_000_000  # that a kept result counts as, for its tokens


class Workshop:
    def __init__(self, segmenter: Segmenter, workers: int) -> None:
        self.segmenter, self._pool = segmenter, ThreadPoolExecutor(workers)
        self._kept = cachetools.LRUCache[bytes, Result](KEPT_PIXELS, getsizeof=_room_for)
        self._keeping, self._very_large = threading.Lock(), threading.Lock()

    async def run[Done](self, work: Callable[[], Done]) -> Done:
        """In its turn."""
        return await asyncio.wrap_future(self._pool.submit(work))

    @contextlib.contextmanager
    def segmented(self, file: BinaryIO, keep: bool = False) -> Iterator[Result]:
        """An uploaded photo's result. With `keep`, the same bytes will not need the generator again for a while."""
        header = read_header(content := whole(file))
        if header.frames > 1 or holds_second_picture(content):
            raise VeganError("the file holds more than one picture; send one, or give it to vegan_segment")
        is_very_large = header.width * header.height > VERY_LARGE
        with self._very_large if is_very_large else contextlib.nullcontext():  # one at a time, for memory's sake
            yield self._recalled(content) if keep else self.segmenter(content)

    def _recalled(self, content: bytes) -> Result:
        key = hashlib.sha256(content).digest()
        with self._keeping:
            result = self._kept.get(key)
        result = result or self.segmenter(content)
        with self._keeping:
            self._kept[key] = result
        return result


def whole(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def _room_for(result: Result) -> int:
    height, width, _ = result.photo.pixels.shape
    return min(max(height * width, LEAST_PIXELS), KEPT_PIXELS)
