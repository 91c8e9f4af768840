"""Samples' figures pasted into inputs. There their tokens are like a real figure's, and their masks are known."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.ndimage
from PIL import Image

SMALLEST, LARGEST = 0.008, 0.12  # the share of a photo that a figure of unknown scale is given
FILLING, OFF_CENTRE, BULKY = 0.7, 0.1, 0.2  # of the frame
DECOYS, DECOY_AREA = 2, 0.05  # a figure that covers more has only one


@dataclasses.dataclass(frozen=True)
class Picture:
    """A picture that was squeezed into a square, and its true width over its height. A sample's is RGBA."""

    image: Image.Image
    aspect: float


@dataclasses.dataclass(frozen=True)
class Scene:
    photo: np.ndarray  # uint8 [n, n, 3]
    figure: np.ndarray  # bool [n, n]
    decoys: np.ndarray


def fills_frame(sample: Picture) -> bool:
    """Whether it was framed or trimmed round its figure, so that it says nothing of the figure's size in a scene."""
    left, top, right, bottom = np.array(sample.image.getbbox()) / sample.image.width
    # Shops stand things on a line near the foot of the frame. A region, such as a road, runs off it.
    stands = top > 0 and bottom < 1 and np.mean(np.asarray(sample.image.getchannel("A")) > 0) > BULKY
    centred = max(abs(left + right - 1), 0 if stands else abs(top + bottom - 1)) / 2 < OFF_CENTRE
    return bool(centred and max(right - left, bottom - top) > FILLING)


def as_framed(sample: Picture, host: Picture, other: Picture, random: np.random.Generator) -> Scene:
    """The figure where it lies in its own frame. Decoys of its shape are cut from the `other` input."""
    left, top, *_ = box = sample.image.getbbox() or (0, 0, 1, 1)
    return _scene(sample.image.crop(box), (left, top), host, other, random)


def anywhere(sample: Picture, host: Picture, other: Picture, random: np.random.Generator) -> Scene:
    """The figure at a random size and place."""
    share, side = np.exp(random.uniform(np.log(SMALLEST), np.log(LARGEST))), host.image.width
    figure = _trimmed(sample, host)
    figure = _scaled(figure, share * side**2 / _pieces(figure).sum(), side)
    return _scene(figure, _spot(figure, side, random), host, other, random)


def over_find(sample: Picture, host: Picture, logits: np.ndarray) -> Scene:
    """The figure over the surest piece that `logits` [n, n] find in the host, with its own largest piece as large."""
    pieces = scipy.ndimage.label(logits >= min(0, logits.max()))[0]
    rows, columns = np.nonzero(pieces == pieces.flat[logits.argmax()])
    figure = _trimmed(sample, host)
    figure = _scaled(figure, 1.1 * len(rows) / _pieces(figure).max(), host.image.width)
    return _scene(figure, (round(columns.mean() - figure.width / 2), round(rows.mean() - figure.height / 2)), host)


def flipped(samples: Sequence[Picture], number: int) -> Picture:
    """The samples in turn, mirrored on every other pass."""
    turn, sample = number // len(samples), samples[number % len(samples)]
    return Picture(sample.image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), sample.aspect) if turn % 2 else sample


def _scene(
    figure: Image.Image,
    at: tuple[int, int],
    host: Picture,
    other: Picture | None = None,
    random: np.random.Generator | None = None,
) -> Scene:
    photo, marks, alpha = host.image.copy(), Image.new("L", host.image.size), figure.getchannel("A")
    inside, side = alpha.point(lambda level: 255 * (level > 127)), photo.width
    if other and random:
        for _ in range(DECOYS if np.count_nonzero(np.asarray(inside)) < DECOY_AREA * side**2 else 1):
            # Cut from near the middle, where a photo has things and not just ground.
            left, top = (
                int(random.triangular(0, room / 2, room)) for room in np.maximum(side - np.array(alpha.size), 1)
            )
            spot = _spot(figure, side, random)
            photo.paste(other.image.crop((left, top, left + alpha.width, top + alpha.height)), spot, alpha)
            marks.paste(2, spot, inside)
    photo.paste(figure, at, figure)
    marks.paste(1, at, inside)
    return Scene(np.asarray(photo), np.asarray(marks) == 1, np.asarray(marks) == 2)


def _trimmed(sample: Picture, host: Picture) -> Image.Image:
    """The figure's box, squeezed as the host is."""
    figure = sample.image.crop(sample.image.getbbox())
    width = np.clip(round(figure.width * sample.aspect / host.aspect), 1, 8 * host.image.width)
    return figure.resize((int(width), figure.height), Image.Resampling.BILINEAR)


def _pieces(figure: Image.Image) -> np.ndarray:
    """The areas of its separate pieces."""
    return np.maximum(np.bincount(scipy.ndimage.label(figure.getchannel("A"))[0].ravel(), minlength=2)[1:], 1)


def _scaled(figure: Image.Image, area_times: float, longest: int) -> Image.Image:
    times = min(area_times**0.5, longest / max(figure.size))
    size = max(2, round(figure.width * times)), max(2, round(figure.height * times))
    return figure.resize(size, Image.Resampling.BILINEAR)


def _spot(figure: Image.Image, side: int, random: np.random.Generator) -> tuple[int, int]:
    return int(random.integers(max(side - figure.width, 0) + 1)), int(random.integers(max(side - figure.height, 0) + 1))
