"""Frames to a video file, with the timestamps and the sound of the video that they came from."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from vegan_tf.errors import VeganError
from vegan_tf.video.reading import TimedPhoto, Video
from vegan_tf.video.sound import Sound


class _Codec(NamedTuple):
    name: str
    opaque: str  # the pixel format, without alpha and with it
    clear: str
    options: dict[str, str]


_CODECS = {
    # Without B-frames, an MP4 of variable rate keeps its exact length.
    "mp4": _Codec("libx264", "yuv420p", "yuv420p", {"preset": "superfast", "crf": "20", "bf": "0"}),
    "webm": _Codec(
        "libvpx-vp9",
        "yuv420p",
        "yuva420p",
        {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "crf": "20", "b": "0"},
    ),
    # A fixed quantiser of 4, in FFmpeg's units.
    "mov": _Codec("prores_ks", "yuv444p10le", "yuva444p10le", {"profile": "4444", "global_quality": str(4 * 118)}),
}
_BT709 = 1


@contextlib.contextmanager
def video_writer(path: Path, format: str, source: Video) -> Iterator[Callable[[np.ndarray, TimedPhoto], None]]:
    """Yields a function that takes each picture, RGB or RGBA, with the frame that it was made from."""
    options = {} if format == "webm" else {"movflags": "+faststart"}
    with _naming(), source.open() as heard, av.open(str(path), "w", format, container_options=options) as file:
        pictures = _Pictures(file, _CODECS[format], source)
        sound = Sound(heard, file, format)

        def add(pixels: np.ndarray, frame: TimedPhoto) -> None:
            pictures.add(pixels, frame)
            if pictures.begun:  # the first packet fixes the header, which needs the pictures' size
                sound.write_until(frame.time)

        yield add
        pictures.finish()
        sound.finish()


class _Pictures:
    def __init__(self, file: av.container.OutputContainer, codec: _Codec, source: Video) -> None:
        self._file, self._codec, self._tick = file, codec, source.time_base
        self._stream: Any = file.add_stream(codec.name, source.rate, codec.options, time_base=self._tick)
        self._scaler = VideoReformatter()
        self._durations: dict[int, int] = {}
        self.begun = False

    def add(self, pixels: np.ndarray, source: TimedPhoto) -> None:
        (height, width, channels), encoder = pixels.shape, self._stream.codec_context
        if self._codec.name == "libx264" and (width % 2 or height % 2):
            pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
        if not self.begun:
            encoder.height, encoder.width = pixels.shape[:2]
            encoder.pix_fmt = self._codec.clear if channels == 4 else self._codec.opaque
            encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
            encoder.color_range, encoder.thread_type, encoder.time_base = ColorRange.MPEG, "AUTO", self._tick
            self.begun = True
        frame = av.VideoFrame.from_numpy_buffer(pixels, "rgba" if channels == 4 else "rgb24")
        frame = self._scaler.reformat(
            frame, format=encoder.pix_fmt, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
        )
        frame.pts, frame.time_base = round(source.time / self._tick), self._tick
        self._durations[frame.pts] = round((source.duration or 0) / self._tick)
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._file.mux(packet)


@contextlib.contextmanager
def _naming() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror) from error
        raise VeganError(f"its frames or its sound cannot be written ({error.strerror})") from error
