"""The full-size half of segmenting: from a small alpha to arrays and PIL images of the photo's size.

Each is a small summary of the whole photo, and then a graph that gives a few rows at a time, for memory's sake.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from vegan_tf.data.photos import Photo
from vegan_tf.errors import VeganError
from vegan_tf.registry import EFFECTS
from vegan_tf.runtime.graph import Graph, shipped_graph

Run = Callable[..., list[np.ndarray]]
Strips = Iterator[tuple[slice, np.ndarray]]

STRIP_PIXELS = 1 << 17


def full_alpha(flat: np.ndarray, small_alpha: np.ndarray, follow_edges: bool) -> np.ndarray:
    """A photo uint8 [h, w, 3] and its alpha [n, n, 1] in 0..1, to its alpha uint8 [h, w]."""
    if not follow_edges:
        return enlarged_alpha(flat, *shipped_graph("hardened")(small_alpha))
    flat = np.ascontiguousarray(flat)
    alpha, sizes = shipped_graph("outlined")(flat, small_alpha)
    for size in sizes:
        (alpha,) = shipped_graph("detailed")(flat.reshape(-1, 3), np.array(flat.shape[:2], np.int32), alpha, size)
    return enlarged_alpha(flat, alpha)


def enlarged_alpha(flat: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """An alpha [y, x, 1] in 0..1 at the photo's size: uint8 [h, w]."""
    return _array(_strips(shipped_graph("alpha_rows"), flat, alpha), flat, np.uint8)


def full_ver(photo: Photo, ver: np.ndarray) -> np.ndarray:
    strips = _strips(shipped_graph("ver_rows"), photo.pixels, ver)
    return _array(((place, rows[..., 0]) for place, rows in strips), photo.pixels, np.float32)


def ver_picture(photo: Photo, ver: np.ndarray) -> Image.Image:
    return _image(_strips(shipped_graph("ver_picture_rows"), photo.pixels, ver), photo, "L")


def cutout(photo: Photo, figure: np.ndarray) -> Image.Image:
    """`figure` is the alpha before the photo's own transparency."""
    return _image(_cutout_strips(photo, figure), photo, "RGBA")


def over(photo: Photo, figure: np.ndarray, ground: np.ndarray) -> Image.Image:
    """`ground` is RGB of the photo's size, or one colour [1, 1, 3]."""
    graph, cuts = shipped_graph("over"), _cutout_strips(photo, figure)
    strips = ((place, graph(cut, ground if ground.size == 3 else ground[place])[0]) for place, cut in cuts)
    return _image(strips, photo, "RGB")


def edit(photo: Photo, figure: np.ndarray, effect: str, stored: dict[str, Graph], blur: float | None) -> Image.Image:
    """RGB, or RGBA with the photo's own transparency. `stored` has the graphs of the model's own effect."""
    backdrop, ground_rows = (_effect_graph(effect, part, stored) for part in ("backdrop", "ground_rows"))
    flat = photo.flat()
    ground = backdrop(flat, figure) if blur is None else shipped_graph("blurred")(flat, figure, np.array(blur, "f4"))
    grounds = _strips(ground_rows, figure, photo.pixels, figure, *ground)
    pairs = zip(_cutout_strips(dataclasses.replace(photo, alpha=None), figure), grounds, strict=True)
    strips = ((place, shipped_graph("over")(cut, behind)[0]) for (place, cut), (_, behind) in pairs)
    if (own := photo.alpha) is None:
        return _image(strips, photo, "RGB")
    return _image(((place, shipped_graph("to_rgba")(rows, own[place])[0]) for place, rows in strips), photo, "RGBA")


def _effect_graph(effect: str, part: str, stored: dict[str, Graph]) -> Run:
    """An effect's module, where it is imported, counts over what a model has stored of it."""
    name = f"{effect}.{part}"
    if effect in EFFECTS.added:
        return _traced_effect(effect, EFFECTS[effect])[name]
    if name in stored:
        return stored[name]
    try:
        EFFECTS.check(effect)
    except VeganError as error:
        raise VeganError(f"{error}; for an effect of your own, name its module with --import_module") from error
    return shipped_graph(name)


@functools.cache
def _traced_effect(name: str, _class: type) -> dict[str, Run]:
    from vegan_tf.export.light import effect_graphs  # the effect's module has imported TensorFlow

    return effect_graphs(name)


def _cutout_strips(photo: Photo, figure: np.ndarray) -> Strips:
    (nearby,) = shipped_graph("nearby_colours")(photo.pixels, figure)
    own = figure if photo.alpha is None else photo.alpha
    return _strips(shipped_graph("cutout_rows"), figure, photo.pixels, figure, nearby, own)


def _strips(rows_of: Run, like: np.ndarray, *inputs: np.ndarray) -> Strips:
    """The place and the rows of each strip of a picture as large as `like`."""
    (height, width), inputs = like.shape[:2], tuple(map(np.ascontiguousarray, inputs))
    step = STRIP_PIXELS // width + 1
    for top in range(0, height, step):
        bottom = min(top + step, height)
        yield slice(top, bottom), rows_of(np.array([top, bottom, height, width], np.int32), *inputs)[0]


def _array(strips: Strips, like: np.ndarray, dtype: Any) -> np.ndarray:
    array = np.empty(like.shape[:2], dtype)
    for place, rows in strips:
        array[place] = rows
    return array


def _image(strips: Strips, photo: Photo, mode: str) -> Image.Image:
    image = Image.new(mode, (photo.pixels.shape[1], photo.pixels.shape[0]), None)
    for place, rows in strips:
        image.paste(Image.fromarray(rows), (0, place.start))
    kept = {"icc_profile": mode != "L" and photo.profile, "dpi": photo.dpi}
    image.info.update({name: value for name, value in kept.items() if value})
    return image
