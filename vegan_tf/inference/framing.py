"""Cropping to a figure, and centring it on a canvas."""

import dataclasses
import math
import re

import numpy as np
from PIL import Image

from vegan_tf.data.photos import MAX_PIXELS
from vegan_tf.errors import VeganError

Canvas = str | tuple[int, int]
"""A size, as `"1000x800"` or `(1000, 800)`, or a ratio, as `"4:5"`."""

Margin = int | str
"""Pixels, or a share of the picture's shorter side, as `"10%"`."""

Box = tuple[int, int, int, int]

_NUMBER = r"(\d{1,9}(?:\.\d+)?)"


@dataclasses.dataclass(frozen=True)
class Placement:
    """Where a photo, scaled to `size`, lies on a canvas: its corner is at `offset`, which may be outside."""

    canvas: tuple[int, int]
    size: tuple[float, float]
    offset: tuple[float, float]

    def of(self, pixels: np.ndarray, beyond: int | None = None) -> np.ndarray:
        """The canvas from an array that spans the photo. Past its frame is `beyond`, or else its outermost pixels."""
        image, spans, sources = Image.fromarray(pixels), [], []
        for side, size, offset, stored in zip(self.canvas, self.size, self.offset, image.size, strict=True):
            start = min(max(round(offset), 0), side - 1)
            spans.append((start, stop := max(min(round(offset + size), side), start + 1)))
            sources.append([min(max((at - offset) * stored / size, 0), stored) for at in (start, stop)])
        (left, right), (top, bottom) = spans
        box = sources[0][0], sources[1][0], sources[0][1], sources[1][1]
        part = np.asarray(image.resize((right - left, bottom - top), Image.Resampling.BICUBIC, box))
        around = [(top, self.canvas[1] - bottom), (left, self.canvas[0] - right), (0, 0)][: part.ndim]
        return np.pad(part, around, "edge") if beyond is None else np.pad(part, around, constant_values=beyond)


@dataclasses.dataclass(frozen=True)
class Framing:
    """A margin is `pixels` or a `share`; a canvas is a `size` or a `ratio`."""

    pixels: int = 0
    share: float = 0.0
    size: tuple[int, int] | None = None
    ratio: tuple[float, float] | None = None

    @classmethod
    def parse(cls, canvas: Canvas | None, margin: Margin) -> Framing:
        given = re.fullmatch(rf"(\d{{1,9}})(?:px)?|{_NUMBER}%", str(margin).replace(" ", ""))
        if not given or float(given[2] or 0) >= 50:
            raise VeganError(f"a margin is a number of pixels, 0 or more, or a percentage under 50%, not {margin}")
        framing = cls(int(given[1] or 0), float(given[2] or 0) / 100)
        if canvas is None:
            return framing
        text = canvas.lower().replace(" ", "") if isinstance(canvas, str) else "x".join(map(str, canvas))
        if size := re.fullmatch(r"(\d{1,9})(?:[x,*\u00d7](\d{1,9}))?", text):
            width, height = _within_limit(int(size[1]), int(size[2] or size[1]))
            if min(width, height) <= 2 * framing.pixels:
                raise VeganError(f"a canvas of {width}x{height} with a margin of {margin} has no room for a figure")
            return dataclasses.replace(framing, size=(width, height))
        if (ratio := re.fullmatch(f"{_NUMBER}:{_NUMBER}", text)) and float(ratio[1]) and float(ratio[2]):
            return dataclasses.replace(framing, ratio=(float(ratio[1]), float(ratio[2])))
        raise VeganError(f"a canvas is a size such as 1000x800 or a ratio such as 4:5, not {canvas}")

    def margin_around(self, box: Box) -> int:
        """In pixels, for a crop to `box`."""
        return self.pixels or round(min(box[2] - box[0], box[3] - box[1]) * self.share / (1 - 2 * self.share))

    def place(self, box: Box, width: int, height: int) -> Placement:
        """Centres the `box` of a photo. It is scaled to fit a size; for a ratio, the canvas is made to fit it."""
        figure = np.array([box[2] - box[0], box[3] - box[1]])
        shape = np.array(self.size or self.ratio, float)
        room = shape - 2 * self.share * shape.min()
        if self.size:
            canvas, scale = self.size, float(((room - 2 * self.pixels) / figure).min())
        else:
            across, down = shape * ((figure + 2 * self.pixels) / room).max()
            canvas, scale = _within_limit(math.ceil(across - 1e-6), math.ceil(down - 1e-6)), 1.0
        left, top = np.floor((canvas - figure * scale) / 2 + 1e-6) - np.array(box[:2]) * scale
        return Placement(canvas, (width * scale, height * scale), (float(left), float(top)))


def _within_limit(width: int, height: int) -> tuple[int, int]:
    if width * height > MAX_PIXELS:
        raise VeganError(f"a canvas of {width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return width, height
