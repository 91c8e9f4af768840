"""The full-size half of segmenting: from a small alpha or VER to arrays and PIL images of the photo's size.

Each graph gives a few rows at a time, for memory's sake.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from vegan_tf.data.decoding.rows import strip_places
from vegan_tf.data.photos import Photo
from vegan_tf.runtime.graph import shipped_graph

Run = Callable[..., list[np.ndarray]]
Strips = Iterator[tuple[slice, np.ndarray]]


def open_graphs(threads: int) -> None:
    """Those that every cut-out needs."""
    shipped_graph("outlined").session(threads)
    for name in ("alpha_rows", "nearby_colours", "rim_colours", "to_rgba"):
        shipped_graph(name).session()


def full_alpha(flat: np.ndarray, small_alpha: np.ndarray, follow_edges: bool, threads: int = 1) -> np.ndarray:
    """A photo uint8 [h, w, 3] and its alpha [n, n, 1] in 0..1, to its alpha uint8 [h, w]."""
    if not follow_edges:
        return enlarged_alpha(flat, *shipped_graph("hardened")(small_alpha))
    flat = np.ascontiguousarray(flat)
    alpha, sizes = shipped_graph("outlined")(flat, small_alpha, threads=threads)
    pixels, photo_size = flat.reshape(-1, 3), np.array(flat.shape[:2], np.int32)
    for size in sizes:
        (alpha,) = shipped_graph("detailed")(pixels, photo_size, alpha, size, threads=threads)
    return enlarged_alpha(flat, alpha)


def enlarged_alpha(flat: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """An alpha [y, x, 1] in 0..1 at the photo's size: uint8 [h, w]."""
    return _array(strips_of(shipped_graph("alpha_rows"), flat, alpha), flat, np.uint8)


def full_ver(photo: Photo, ver: np.ndarray) -> np.ndarray:
    strips = strips_of(shipped_graph("ver_rows"), photo.pixels, ver)
    return _array(((place, rows[..., 0]) for place, rows in strips), photo.pixels, np.float32)


def ver_picture(photo: Photo, ver: np.ndarray) -> Image.Image:
    return joined(strips_of(shipped_graph("ver_picture_rows"), photo.pixels, ver), photo, "L")


def strips_of(rows_of: Run, like: np.ndarray, *inputs: np.ndarray) -> Strips:
    """The place and the rows of each strip of a picture as large as `like`."""
    inputs = tuple(map(np.ascontiguousarray, inputs))
    for place in strip_places(*like.shape[:2]):
        yield place, rows_of(np.array([place.start, place.stop, *like.shape[:2]], np.int32), *inputs)[0]


def _array(strips: Strips, like: np.ndarray, dtype: Any) -> np.ndarray:
    array = np.empty(like.shape[:2], dtype)
    for place, rows in strips:
        array[place] = rows
    return array


def joined(strips: Strips, photo: Photo, mode: str) -> Image.Image:
    image = Image.new(mode, (photo.pixels.shape[1], photo.pixels.shape[0]), None)
    for place, rows in strips:
        image.paste(Image.fromarray(rows), (0, place.start))
    return described(image, photo)


def described(image: Image.Image, photo: Photo) -> Image.Image:
    """With the photo's profile and DPI."""
    kept = {"icc_profile": image.mode != "L" and photo.profile, "dpi": photo.dpi}
    image.info.update({name: value for name, value in kept.items() if value})
    return image
