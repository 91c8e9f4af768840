"""Large pictures as arrays, made a few rows at a time so that no second copy is held."""

from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

STRIP_PIXELS = 1 << 17


def strip_places(height: int, width: int) -> Iterator[slice]:
    step = STRIP_PIXELS // width + 1
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def image_rows(image: Image.Image, place: slice) -> np.ndarray:
    return np.asarray(image.crop((0, place.start, image.width, place.stop)))


def join_rows(rows_of: Callable[[slice], np.ndarray], height: int, width: int, *channels: int) -> np.ndarray:
    """The uint8 array whose rows at each place are `rows_of(place)`."""
    pixels = np.empty((height, width, *channels), np.uint8)
    for place in strip_places(height, width):
        pixels[place] = rows_of(place)
    return pixels


def to_array(image: Image.Image) -> np.ndarray:
    """Of an L or RGB image. `np.asarray` would hold two more copies on the way."""
    shape = (image.height, image.width) if image.mode == "L" else (image.height, image.width, 3)
    return join_rows(lambda place: image_rows(image, place), *shape)
