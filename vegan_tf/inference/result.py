"""One photo's figure, and the pictures that can be made of it."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vegan_tf import storage
from vegan_tf.corrections.correcting import Correction
from vegan_tf.corrections.marks import Marks, Points
from vegan_tf.data.photos import Photo
from vegan_tf.errors import unknown
from vegan_tf.inference.backgrounds import Background, chosen_effect, fit_background
from vegan_tf.inference.encoding import PICTURES, encode, format_of
from vegan_tf.inference.framing import Canvas, Framing, Margin
from vegan_tf.inference.growing import grow, largest_piece
from vegan_tf.inference.overlays import overlay
from vegan_tf.inference.png import encode_png
from vegan_tf.runtime import cutouts, pictures
from vegan_tf.runtime.graph import Graph
from vegan_tf.runtime.network import Look


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """All arrays and pictures are upright and of the photo's size, and are made when they are asked for."""

    photo: Photo
    score: float
    """How far to trust the mask, in 0..1, judged without labels. A photo with no subject gets a low score."""

    look: Look
    """The generator's view of the photo, at the model's size."""

    _figure: np.ndarray  # the alpha, before the photo's own transparency
    _effect: str  # the model's
    _effect_graphs: dict[str, Graph]  # where that is a user's own
    _follow_edges: bool
    _marked: tuple[Correction, Marks] | None = None  # where `_figure` is a correction

    def __repr__(self) -> str:
        figure = f"figure {np.count_nonzero(self.mask) / self.mask.size:.1%}" if self.mask.any() else "no figure"
        return f"<Result {self.mask.shape[1]}x{self.mask.shape[0]}, {figure}, score {self.score:.2f}>"

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        return encode(self.overlay(), "png")

    @functools.cached_property
    def alpha(self) -> np.ndarray:
        """uint8 [h, w]: 255 in the figure, 0 in the ground, and soft at the edge. Never above the photo's own."""
        if self.photo.alpha is None:
            return self._figure
        return np.minimum(self._figure, self.photo.alpha)

    @functools.cached_property
    def mask(self) -> np.ndarray:
        """uint8 [h, w]: 255 where `alpha` is over a half, else 0."""
        return (self.alpha.view(np.int8) >> 7).view(np.uint8)  # the top bit, in all eight

    @property
    def ver(self) -> np.ndarray:
        """float32 [h, w] in -1..1: the generator's output, before any binarization."""
        return pictures.full_ver(self.photo, self.look.ver)

    def ver_picture(self) -> Image.Image:
        """The VER in grey: -1 is black and 1 is white."""
        return pictures.ver_picture(self.photo, self.look.ver)

    def box(self, margin: int = 0) -> tuple[int, int, int, int] | None:
        """Left, top, right and bottom of the figure and `margin` pixels around it, as `Image.crop` takes them.

        None where no figure was found.
        """
        if self.alpha.max() < 128:
            return None
        left, top, right, bottom = Image.fromarray(self.alpha).getbbox() or (0, 0, 0, 0)
        height, width = self.alpha.shape
        return max(left - margin, 0), max(top - margin, 0), min(right + margin, width), min(bottom + margin, height)

    def corrected(self, keep: Points = (), drop: Points = (), box: Sequence[float] | str | None = None) -> Result:
        """This result with the parts at the points `keep` added, those at `drop` removed, and the figure in `box`.

        Points are (x, y) in the photo's pixels, and a box is left, top, right and bottom. The marks of earlier calls
        count too, as if all were given at once. The generator is not run again.
        """
        correction, earlier = self._marked or (self._correction, Marks())
        marks = earlier.then(Marks.parse(keep, drop, box)).within(*self._figure.shape[::-1])
        if marks == earlier:
            return self
        return dataclasses.replace(self, _figure=correction.alpha(marks), _marked=(correction, marks))

    @functools.cached_property
    def _correction(self) -> Correction:
        return Correction(self.photo.flat(), self.look, self._figure, self._follow_edges)

    def grown(self, pixels: int) -> Result:
        """This result with its figure grown by so many pixels, or shrunk where they are negative."""
        return self._with(grow(self._figure, pixels)) if pixels else self

    def largest(self) -> Result:
        """This result with only the largest piece of its figure."""
        return self._with(largest_piece(self.alpha))

    def framed(self, canvas: Canvas, margin: Margin = 0) -> Result:
        """This result with its figure centred on a canvas: scaled to fit a size (`"1000x800"`), or not (`"4:5"`).

        The margin is in the canvas's pixels, or is a share of its shorter side (`"10%"`).
        """
        photo, (height, width) = self.photo, self.mask.shape
        box = Image.fromarray(self.mask).getbbox() or (0, 0, width, height)
        placed = Framing.parse(canvas, margin).place(box, width, height)
        own = None if photo.alpha is None else placed.of(photo.alpha, beyond=0)
        photo = dataclasses.replace(photo, pixels=placed.of(photo.pixels), alpha=own)
        ver = Image.fromarray(placed.of(self.look.ver[..., 0], beyond=-1)).resize(self.look.ver.shape[:2])
        small = np.asarray(Image.fromarray(photo.flat()).resize(ver.size), np.float32)
        look = Look(small, np.asarray(ver).clip(-1, 1)[..., None])
        return dataclasses.replace(self._with(placed.of(self._figure, beyond=0)), photo=photo, look=look)

    def _with(self, figure: np.ndarray) -> Result:
        return dataclasses.replace(self, _figure=figure, _marked=None)

    def overlay(self, side: int = 640) -> Image.Image:
        """The photo at no more than `side` pixels, with the ground dimmed and the figure outlined."""
        return overlay(self.photo, self.alpha, side)

    def cutout(self) -> Image.Image:
        """RGBA. Opaque pixels are the photo's own, and clear ones are zero."""
        return cutouts.cutout(self.photo, self._figure)

    def edit(
        self, effect: str | None = None, background: Background | None = None, blur: float | None = None
    ) -> Image.Image:
        """The figure over the photo with an `effect` (default: the model's), or else over a `background`.

        A background is a colour ("white", "#ffcc00", (255, 204, 0)), or a photo, which is scaled and cropped to fill
        the frame. `blur` is the strength of defocus, where 1 is the usual. The picture is RGB, or RGBA where an effect
        leaves the photo's own transparency.
        """
        effect = chosen_effect(effect, background, blur) or self._effect
        if background is not None:
            return cutouts.over(self.photo, self._figure, fit_background(background, self.photo))
        return cutouts.edit(self.photo, self._figure, effect, self._effect_graphs, blur)

    def picture(
        self, kind: str, effect: str | None = None, background: Background | None = None, blur: float | None = None
    ) -> Image.Image:
        """The `cutout`, `mask`, `alpha`, `ver` or `edit`. The other arguments are the edit's."""
        if kind not in PICTURES:
            raise unknown("kind of picture", kind, PICTURES)
        if kind in ("cutout", "edit"):
            return self.cutout() if kind == "cutout" else self.edit(effect, background, blur)
        image = self.ver_picture() if kind == "ver" else Image.fromarray(getattr(self, kind))
        image.info.update({"dpi": self.photo.dpi} if self.photo.dpi else {})
        return image

    def save(
        self,
        path: str | os.PathLike[str],
        kind: str | None = None,
        *,
        effect: str | None = None,
        background: Background | None = None,
        blur: float | None = None,
    ) -> None:
        """Writes a `picture`, with the photo's profile and DPI: the cut-out, or the edit where its options are given.

        The extension gives the format. In a JPEG, what is clear becomes white.
        """
        path, is_edit = Path(path).expanduser(), any(option is not None for option in (effect, background, blur))
        format, kind = format_of(path), kind or ("edit" if is_edit else "cutout")
        storage.write_bytes(path, self.encoded(kind, format, effect, background, blur))

    def encoded(self, kind: str, format: str, *options: Any) -> bytes:
        """The file of a `picture`. A PNG cut-out is never held whole, for memory's sake."""
        if (kind, format) != ("cutout", "png"):
            return encode(self.picture(kind, *options), format)
        strips, (height, width) = cutouts.Cutout(self.photo, self._figure).strips(), self._figure.shape
        return encode_png(strips, (width, height), "RGBA", self.photo.profile, self.photo.dpi)
