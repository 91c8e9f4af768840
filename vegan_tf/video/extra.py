"""What can be said of videos without their libraries."""

import contextlib
from pathlib import Path

from vegan_tf.errors import needs_extra

VIDEO_FORMATS = ("mp4", "webm", "mov")
ANIMATION_FORMATS = ("gif", "webp", "png")

_VIDEOS = frozenset("mp4 m4v mov webm mkv avi mts m2ts mpg mpeg wmv 3gp flv ogv".split())  # noqa: SIM905


def is_video(path: Path) -> bool:
    return path.suffix[1:].lower() in _VIDEOS


def needs_video() -> contextlib.AbstractContextManager[None]:
    """For imports from this package."""
    return needs_extra("video", "videos and animations need")
