"""Frames to an animated GIF, WebP or PNG, or to a folder."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vegan_tf.data.photos import Photo, frame_name
from vegan_tf.inference.encoding import encode
from vegan_tf.runtime.pictures import described

MAX_PIXELS = 500_000_000
"""In all of an animation's frames together, since Pillow holds them until the last."""

_OPTIONS: dict[str, dict[str, Any]] = {
    "gif": {"disposal": 2},
    "webp": {"lossless": True, "method": 1, "quality": 20, "background": (0, 0, 0, 0)},
    "png": {},
}

Add = Callable[[np.ndarray, Photo], None]


@contextlib.contextmanager
def animation_writer(path: Path, format: str, loop: int | None) -> Iterator[Add]:
    """`loop` is as in `Header`. Yields a function that takes each picture, with the frame that it was made from."""
    images, durations = list[Image.Image](), list[int]()

    def add(picture: np.ndarray, frame: Photo) -> None:
        image = described(Image.fromarray(picture), frame)
        if format == "gif" and image.mode == "RGBA":  # its pixels are opaque or clear
            image = Image.composite(image, Image.new("RGBA", image.size), image.getchannel("A").point(_is_opaque, "1"))
            image.putalpha(image.getchannel("A").point(_is_opaque))
        images.append(image)
        durations.append(round(1000 * (frame.duration or 0.1)))

    yield add
    repeats = {"loop": loop} if loop is not None else {} if format == "gif" else {"loop": 1}
    kept = {"icc_profile": profile} if (profile := images[0].info.get("icc_profile")) else {}
    options = _OPTIONS[format] | repeats | kept
    images[0].save(path, format, save_all=True, append_images=images[1:], duration=durations, **options)


@contextlib.contextmanager
def folder_writer(path: Path, extension: str) -> Iterator[Add]:
    path.mkdir()
    written = 0

    def add(picture: np.ndarray, frame: Photo) -> None:
        nonlocal written
        image = described(Image.fromarray(picture), frame)
        Path(f"{frame_name(str(path), written)}.{extension}").write_bytes(encode(image, extension))
        written += 1

    yield add


def _is_opaque(alpha: int) -> int:
    return 255 * (alpha > 127)
