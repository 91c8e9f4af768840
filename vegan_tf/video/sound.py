"""A video's sound, taken over into another file."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av

# For each container: the codecs that players expect in it, which are copied, and the encoder for any other.
_CODECS = {
    "mp4": (("aac", "mp3", "ac3", "eac3", "alac"), "aac"),
    "mov": (("aac", "alac", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be"), "pcm_s16le"),
    "webm": (("opus", "vorbis"), "libopus"),
}
_RATE = 48_000


class Sound:
    """Every track that can be decoded, written a little at a time so that it stays beside its frames."""

    def __init__(self, source: av.container.InputContainer, target: av.container.OutputContainer, format: str) -> None:
        copied, encoder = _CODECS[format]
        self._target, self._copies, self._encoders = target, dict[int, Any](), dict[int, Any]()
        tracks = [track for track in source.streams.audio if track.codec_context]
        for track in tracks:
            if track.codec_context.codec.canonical_name in copied:
                self._copies[track.index] = target.add_stream_from_template(track)
            else:
                layout = {1: "mono", 6: "5.1"}.get(track.codec_context.channels, "stereo")
                self._encoders[track.index] = target.add_stream(encoder, _RATE, layout=layout)
        self._packets: Iterator[av.Packet] = source.demux(tuple(tracks)) if tracks else iter(())
        self._written = -float("inf")

    def write_until(self, time: Fraction | float) -> None:
        while self._written < time and (packet := next(self._packets, None)) is not None:
            if packet.pts is not None:
                self._written = float(packet.pts * packet.time_base)
            if encoder := self._encoders.get(packet.stream_index):
                for frame in packet.decode():
                    self._target.mux(encoder.encode(frame))
            elif packet.dts is not None:
                packet.stream = self._copies[packet.stream_index]
                self._target.mux(packet)

    def finish(self) -> None:
        self.write_until(float("inf"))
        for encoder in self._encoders.values():
            self._target.mux(encoder.encode(None))
