"""Cut-outs and edits. The graphs do the arithmetic, on the figure's rim alone; all other pixels are only copied."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from vegan_tf.data.decoding.rows import strip_places
from vegan_tf.data.photos import Photo
from vegan_tf.errors import VeganError
from vegan_tf.registry import EFFECTS
from vegan_tf.runtime.graph import Graph, shipped_graph
from vegan_tf.runtime.pictures import Run, Strips, described, joined, strips_of

PIXEL = "V3"
"""NumPy copies pixels many times as fast as it copies their channels."""


class Part(NamedTuple):
    """The columns of a strip that hold some of the figure."""

    columns: slice
    colours: np.ndarray  # uint8 [rows, columns, 3], with none of the old ground's in the rim
    opacity: np.ndarray


class Cutout:
    """`figure` is the alpha before the photo's own. Nearby colours are sampled from every `stride`th pixel."""

    def __init__(self, photo: Photo, figure: np.ndarray, stride: int = 1) -> None:
        self._photo, self._figure, sampled = photo, figure, np.s_[::stride, ::stride]
        (self._nearby,) = shipped_graph("nearby_colours")(photo.pixels[sampled], figure[sampled])

    def pixels(self) -> np.ndarray:
        """RGBA."""
        pixels = np.zeros((*self._figure.shape, 4), np.uint8)
        for rows in strip_places(*self._figure.shape):
            self._drawn(rows, pixels[rows])
        return pixels

    def strips(self) -> Iterator[np.ndarray]:
        """The same, a few rows at a time."""
        height, width = self._figure.shape
        for rows in strip_places(height, width):
            yield self._drawn(rows, np.zeros((rows.stop - rows.start, width, 4), np.uint8))

    def _drawn(self, rows: slice, clear: np.ndarray) -> np.ndarray:
        if part := self._part(rows):
            (clear[:, part.columns],) = shipped_graph("to_rgba")(part.colours, part.opacity)
        return clear

    def over(self, grounds: Strips) -> Strips:
        """Draws the figure into each strip of a ground, RGB."""
        for rows, ground in grounds:
            if part := self._part(rows):
                colours, opacity, behind = part.colours, part.opacity, ground[:, part.columns]
                if len(mixed := _mixed(opacity)):
                    cut = np.column_stack([_taken(colours, mixed), opacity.take(mixed)])
                    on_ground = mixed // opacity.shape[1] * (ground.shape[1] - opacity.shape[1]) + part.columns.start
                    (blended,) = shipped_graph("over")(cut[None], _taken(ground, mixed + on_ground)[None])
                    colours.view(PIXEL).put(mixed, blended.view(PIXEL))
                np.copyto(behind.view(PIXEL), colours.view(PIXEL), where=opacity[..., None] > 0)
            yield rows, ground

    def _part(self, rows: slice) -> Part | None:
        if not len(held := np.flatnonzero(self._figure[rows].max(axis=0))):
            return None
        place, own = (rows, slice(held[0], held[-1] + 1)), self._photo.alpha
        colours, opacity = self._photo.pixels[place].copy(), self._figure[place].copy()
        if len(rim := _mixed(opacity)):
            down, across = np.divmod(rim, opacity.shape[1])
            places, size = np.column_stack([down + rows.start, across + held[0]]), np.array(self._figure.shape, "i4")
            seen, share = _taken(colours, rim), opacity.take(rim)
            (own_colours,) = shipped_graph("rim_colours")(seen, share, places, size, self._nearby)
            colours.view(PIXEL).put(rim, own_colours.view(PIXEL))
        return Part(place[1], colours, opacity if own is None else np.minimum(opacity, own[place]))


def cutout(photo: Photo, figure: np.ndarray) -> Image.Image:
    image = Image.fromarray(Cutout(photo, figure).pixels())
    image.readonly = 0  # it shares the array's memory, which nothing else holds
    return described(image, photo)


def over(photo: Photo, figure: np.ndarray, ground: np.ndarray) -> Image.Image:
    """`ground` is RGB of the photo's size, or one colour [1, 1, 3]."""
    rows = ground if ground.size > 3 else np.broadcast_to(ground.repeat(figure.shape[1], axis=1), photo.pixels.shape)
    return joined(Cutout(photo, figure).over((at, rows[at].copy()) for at in strip_places(*figure.shape)), photo, "RGB")


def edit(photo: Photo, figure: np.ndarray, effect: str, stored: dict[str, Graph], blur: float | None) -> Image.Image:
    """RGB, or RGBA with the photo's own transparency. `stored` has the graphs of the model's own effect."""
    backdrop, ground_rows = (_effect_graph(effect, part, stored) for part in ("backdrop", "ground_rows"))
    flat = photo.flat()
    ground = backdrop(flat, figure) if blur is None else shipped_graph("blurred")(flat, figure, np.array(blur, "f4"))
    grounds = strips_of(ground_rows, figure, photo.pixels, figure, *ground)
    strips = Cutout(Photo(photo.pixels), figure).over((place, np.array(rows)) for place, rows in grounds)
    if (own := photo.alpha) is None:
        return joined(strips, photo, "RGB")
    return joined(((place, shipped_graph("to_rgba")(rows, own[place])[0]) for place, rows in strips), photo, "RGBA")


def _mixed(alpha: np.ndarray) -> np.ndarray:
    """The flat indices of the pixels that are neither clear nor opaque."""
    return np.flatnonzero(alpha - 1 < 254)


def _taken(picture: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return picture.reshape(-1, 3).take(indices, axis=0)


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
