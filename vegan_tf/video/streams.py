"""From a file or a camera's frames, through the tracker, to what a `Result` is made of."""

import collections
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vegan_tf.data.photos import Photo, PhotoSource, read_frames, read_photo
from vegan_tf.runtime.network import Look
from vegan_tf.video.extra import is_video
from vegan_tf.video.following import Sighting
from vegan_tf.video.motion import shrunk
from vegan_tf.video.reading import Video
from vegan_tf.video.tracking import track

if TYPE_CHECKING:
    from vegan_tf.inference.segmenter import Segmenter


def tracked(
    frames: Iterable[PhotoSource] | str | os.PathLike[str], segmenter: Segmenter
) -> Iterator[tuple[Photo, float, Look, np.ndarray]]:
    """Each frame, its score, a `Look` whose VER is the tracked alpha's, and that alpha."""
    if isinstance(frames, str | os.PathLike):
        frames = Video(frames) if is_video(Path(frames)) else read_frames(frames)
    waiting, size = collections.deque[tuple[Photo, np.ndarray]](), segmenter.settings.size

    def flat(frame: PhotoSource) -> np.ndarray:
        # A camera may draw its next frame in the same buffer while this one waits.
        photo = read_photo(frame.copy() if isinstance(frame, np.ndarray) else frame)
        waiting.append((photo, shrunk(pixels := photo.flat(), size, size)))
        return pixels

    def model(pixels: np.ndarray) -> Sighting:
        result = segmenter.finish(photo := Photo(pixels), segmenter.look(photo))
        return Sighting(result.alpha, result.score)

    for alpha, score in track(map(flat, frames), model):
        photo, small = waiting.popleft()
        ver = shrunk(alpha, size, size)[..., None] / np.float32(127.5) - 1
        yield photo, score, Look(small.astype(np.float32), ver), alpha
