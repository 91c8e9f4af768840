"""One video or animation to its outputs, streamed."""

import contextlib
import statistics
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vegan_tf.data.photos import read_header, read_photo
from vegan_tf.errors import VeganError
from vegan_tf.inference.outputs import Outputs
from vegan_tf.parallel import in_order
from vegan_tf.progress import progress
from vegan_tf.video.animations import MAX_PIXELS, animation_writer, folder_writer
from vegan_tf.video.drawing import Painter
from vegan_tf.video.extra import ANIMATION_FORMATS, VIDEO_FORMATS, is_video
from vegan_tf.video.reading import Video
from vegan_tf.video.writing import video_writer

if TYPE_CHECKING:
    from vegan_tf.inference.result import Result
    from vegan_tf.inference.segmenter import Segmenter


class Clip:
    """Making one reads only the file's header, and refuses options that do not go with it."""

    def __init__(self, path: Path, outputs: Outputs) -> None:
        self._path, self._outputs = path, outputs
        self._painter = Painter(outputs)
        self._source = Video(path) if is_video(path) else read_header(path)
        if outputs.crop or outputs.canvas:
            raise VeganError(f"{path} is a video or an animation, and --crop and --canvas are for photos")
        if not isinstance(head := self._source, Video) and head.frames * head.width * head.height > MAX_PIXELS:
            limit = f"the limit for an animation is {MAX_PIXELS // 10**6} megapixels in all"
            raise VeganError(f"{path} has {head.frames} frames of {head.width}x{head.height}; {limit}")

    def extension(self, kind: str) -> str | None:
        """Of one kind's file; None for a folder of frames. A format that is not for this sort of file is left aside."""
        asked = self._outputs.format
        if kind not in ("cutout", "edit"):
            return None
        if isinstance(self._source, Video):
            return asked if asked in VIDEO_FORMATS else "webm" if kind == "cutout" else "mp4"
        own = str(self._source.format).lower()
        if asked in ANIMATION_FORMATS:
            return asked
        return own if own in ANIMATION_FORMATS and (own, kind) != ("gif", "cutout") else "webp"

    def write(self, targets: dict[str, Path], segmenter: Segmenter) -> tuple[float, bool]:
        """Writes each kind to its path. Gives the mean score, and whether any frame has a figure."""
        outputs, scores, has_figure = self._outputs, [], False
        with contextlib.ExitStack() as stack:
            writers = {kind: stack.enter_context(self._writer(kind, path)) for kind, path in targets.items()}

            def write(tracked: Result) -> bool:
                result = outputs.shaped(tracked)
                for kind, add in writers.items():
                    add(self._picture(result, kind), result.photo)
                return has_figure or result.box() is not None

            # One frame is drawn and encoded, in one thread so that they keep their order, while the next is tracked.
            written = stack.enter_context(contextlib.closing(in_order(write, segmenter.track(self._path), workers=1)))
            for result, future in progress(written, self._path.name, "frame", total=self._source.frames):
                has_figure = future.result()
                scores.append(result.score)
        return statistics.fmean(scores), has_figure

    def _picture(self, result: Result, kind: str) -> np.ndarray:
        picture = self._painter.picture(result, kind)
        return read_photo(picture).flat() if picture.shape[2:] == (4,) and self.extension(kind) == "mp4" else picture

    def _writer(self, kind: str, path: Path) -> contextlib.AbstractContextManager[Any]:
        if (extension := self.extension(kind)) is None:
            return folder_writer(path, self._outputs.extension(kind, None))
        if isinstance(self._source, Video):
            return video_writer(path, extension, self._source)
        return animation_writer(path, extension, self._source.loop)
