"""One photo's figure, and the pictures that can be made of it."""

import dataclasses
import functools

import numpy as np
import tensorflow as tf
from PIL import Image

from vegan_tf.data.photos import Photo
from vegan_tf.errors import VeganError
from vegan_tf.inference import pipeline
from vegan_tf.inference.backgrounds import Background, fit_background
from vegan_tf.inference.growing import grow
from vegan_tf.inference.stages import Stages


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """All arrays and pictures are upright and of the photo's size, and are made when they are asked for."""

    photo: Photo = dataclasses.field(repr=False)
    score: float
    """How far to trust the mask, in 0..1, judged without labels. A photo with no subject gets a low score."""

    _pixels: tf.Tensor = dataclasses.field(repr=False)
    _figure: tf.Tensor = dataclasses.field(repr=False)  # the alpha, before the photo's own transparency
    _ver: tf.Tensor = dataclasses.field(repr=False)
    _stages: Stages = dataclasses.field(repr=False)

    @functools.cached_property
    def alpha(self) -> np.ndarray:
        """uint8 [h, w]: 255 in the figure, 0 in the ground, and soft at the edge. Never above the photo's own."""
        return np.minimum(np.asarray(self._figure), 255 if self.photo.alpha is None else self.photo.alpha)

    @functools.cached_property
    def mask(self) -> np.ndarray:
        """uint8 [h, w]: 255 where `alpha` is over a half, else 0."""
        return pipeline.to_mask(self._figure, self.photo.alpha).numpy()

    @property
    def ver(self) -> np.ndarray:
        """float32 [h, w] in -1..1: the generator's output, before any binarization."""
        return tf.image.resize(self._ver, self._figure.shape).numpy()[..., 0]

    def box(self, margin: int = 0) -> tuple[int, int, int, int] | None:
        """Left, top, right and bottom of the figure and `margin` pixels around it, as `Image.crop` takes them.

        None where no figure was found.
        """
        if self.alpha.max() < 128:
            return None
        left, top, right, bottom = Image.fromarray(self.alpha).getbbox() or (0, 0, 0, 0)
        height, width = self.alpha.shape
        return max(left - margin, 0), max(top - margin, 0), min(right + margin, width), min(bottom + margin, height)

    def grown(self, pixels: int) -> "Result":
        """This result with its figure grown by so many pixels, or shrunk where they are negative."""
        figure = tf.constant(grow(np.asarray(self._figure), pixels)) if pixels else self._figure
        return dataclasses.replace(self, _figure=figure)

    def cutout(self) -> Image.Image:
        """RGBA. Opaque pixels are the photo's own, and clear ones are zero."""
        return self._image(self._cut(self.photo.alpha))

    def edit(self, effect: str | None = None, background: Background | None = None) -> Image.Image:
        """The figure over the photo with an `effect` (default: the model's), or else over a `background`.

        A background is a colour ("white", "#ffcc00", (255, 204, 0)), or a photo, which is scaled and cropped to fill
        the frame. The picture is RGB, or RGBA where an effect leaves the photo's own transparency.
        """
        if effect and background is not None:
            raise VeganError("an edit has an effect or a background, not both")
        if background is not None:
            ground = tf.constant(fit_background(background, self.photo))
            return self._image(self._stages.over(self._cut(self.photo.alpha), ground))
        effect = effect or self._stages.generator.settings.effect
        if self.photo.alpha is None:
            return self._image(self._stages.edit(self._pixels, self._cut(None), effect))
        # What lies under clear pixels must not be blurred into view.
        seen = tf.constant(np.where(self.photo.alpha[..., None] > 0, self.photo.pixels, np.uint8(255)))
        edited = self._stages.edit(seen, self._cut(None), effect)
        return self._image(self._stages.cutout(edited, tf.ones_like(self._figure) * 255, tf.constant(self.photo.alpha)))

    def _cut(self, own_alpha: np.ndarray | None) -> tf.Tensor:
        own = () if own_alpha is None else (tf.constant(own_alpha),)
        return self._stages.cutout(self._pixels, self._figure, *own)

    def _image(self, picture: tf.Tensor) -> Image.Image:
        image = Image.fromarray(np.asarray(picture))
        kept = {"icc_profile": self.photo.profile, "dpi": self.photo.dpi}
        image.info.update({name: value for name, value in kept.items() if value})
        return image
