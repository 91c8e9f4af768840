"""A video file as upright frames in sRGB, one at a time."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageFilter

from vegan_tf.data.decoding.colour import HLG, PQ, ColourTags, to_srgb
from vegan_tf.data.photos import Photo
from vegan_tf.errors import VeganError

MAX_PIXELS = 8192 * 4320

# Only containers that hold their own data: a playlist with a video's extension would open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg"
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_UNSPECIFIED = 2
_WIDE_PRIMARIES = (9, 11, 12)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TimedPhoto(Photo):
    time: Fraction = Fraction(0)  # seconds, on the file's own clock


class Video:
    """Iterates over the frames. Making one reads only the file's header."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        with self._naming(), self.open() as file:
            stream = _picture_stream(file)
            width, height = stream.codec_context.width, stream.codec_context.height
            if not 0 < width * height <= MAX_PIXELS:
                raise VeganError(f"its frames are {width}x{height} pixels; the limit is 8192x4320")
            self.rate = stream.average_rate or stream.guessed_rate or Fraction(25)
            self.time_base = stream.time_base or 1 / self.rate
            self.frames = stream.frames or round((file.duration or 0) / av.time_base * self.rate) or None

    def __repr__(self) -> str:
        return f"<Video {self.path}: about {self.frames} frames, {float(self.rate):.3g} a second>"

    def __iter__(self) -> Iterator[TimedPhoto]:
        with self._naming(), self.open() as file:
            stream, size, before = _picture_stream(file), None, None
            scaler = VideoReformatter()
            for frame in _decoded(file, stream):
                # Pixels become square; a stream that changes its size stays at its first.
                size = size or (round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height)
                duration = frame.duration * self.time_base if frame.duration else 1 / self.rate
                time = None if frame.pts is None else frame.pts * self.time_base
                if before is not None and (time is None or time <= before):
                    time = before + duration
                before = time or Fraction(0)
                yield TimedPhoto(*_pixels(frame, scaler, *size), duration=float(duration), time=before)
            if size is None:
                raise VeganError("it has no frames")

    def open(self) -> av.container.InputContainer:
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
        return av.open(self.path.absolute(), container_options=options)

    @contextlib.contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, VeganError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, or not a video"
            raise VeganError(f"cannot read {self.path}: {error if isinstance(error, VeganError) else cause}") from error


def _picture_stream(file: av.container.InputContainer) -> av.VideoStream:
    stream = file.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise VeganError("it has no picture in a known codec")
    return stream


def _decoded(file: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    decoder, end = stream.codec_context, 0.0
    if {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1":
        # FFmpeg's own decoders for WebM drop its transparency.
        decoder = av.CodecContext.create("libvpx-vp9" if decoder.name == "vp9" else "libvpx", "r")
    decoder.thread_type = "AUTO"
    for packet in file.demux():
        if (start := packet.dts if packet.pts is None else packet.pts) is not None:
            end = max(end, float((start + (packet.duration or 0)) * packet.time_base))
        if packet.stream_index == stream.index:
            yield from decoder.decode(packet)
    stated = (file.duration or 0) / av.time_base
    if end and end < min(stated - 0.5, 0.98 * stated):
        raise VeganError(f"it is cut off after {end:.1f} of {stated:.1f} seconds")


def _pixels(
    frame: av.VideoFrame, scaler: VideoReformatter, width: int, height: int
) -> tuple[np.ndarray, np.ndarray | None]:
    # As players do, an untagged video is taken as BT.709 if it is of high definition, and else as BT.601.
    is_hd = frame.width >= 1280 or frame.height > 576
    matrix = Colorspace.ITU709 if frame.colorspace == _UNSPECIFIED and is_hd else None
    has_alpha = any(part.is_alpha for part in frame.format.components)
    converted = scaler.reformat(frame, width, height, "rgba" if has_alpha else "rgb24", matrix, threads=1)
    pixels: np.ndarray = converted.to_ndarray()
    turn = _TURNS.get(round(frame.rotation / 90) * 90 % 360)
    pixels = np.ascontiguousarray(pixels) if turn is None else cv2.rotate(pixels, turn)
    pixels, alpha = (pixels[..., :3].copy(), pixels[..., 3].copy()) if has_alpha else (pixels, None)
    if frame.color_trc in (PQ, HLG) or frame.color_primaries in _WIDE_PRIMARIES:
        pixels = np.array(Image.fromarray(pixels).filter(_to_srgb(ColourTags(frame.color_primaries, frame.color_trc))))
    return pixels, alpha


@functools.cache
def _to_srgb(tags: ColourTags) -> ImageFilter.Color3DLUT:
    """One table for the whole video: a tone curve fitted to each frame would make its brightness jump."""
    steps = np.linspace(0, 65535, 52).round().astype(np.uint16)
    lattice = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)
    table = to_srgb(lattice.reshape(-1, len(steps) * 13, 3), tags)
    return ImageFilter.Color3DLUT(len(steps), table.reshape(-1) / np.float32(255))
