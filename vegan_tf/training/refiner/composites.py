"""Composites with exact alpha: drawn shapes filled from photos, and figures read off flat grounds, on other photos."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from vegan_tf.data.drawing import Random
from vegan_tf.data.photos import read_photo
from vegan_tf.flat_grounds import read_figure
from vegan_tf.training.refiner import shapes
from vegan_tf.training.refiner.shapes import log_uniform, noise

SIDE, TILE = 96, 64
TILES = 3


class Composite(NamedTuple):
    """Pictures are uint8 RGBA, whose last channel is the true alpha."""

    whole: np.ndarray  # [SIDE, SIDE, 4], at the outline's scale
    tiles: np.ndarray  # [TILES, TILE, TILE, 4]: parts of its edge, 2 to 4 times as large
    boxes: np.ndarray  # [TILES, 4]: where those lie in `whole`, as `crop_and_resize` takes it


def cut_outs(paths: Sequence[Path]) -> list[Image.Image]:
    """The figures of photos on white or black, as RGBA, but for those that are mostly thin lines."""
    return [figure for figure in map(_cut_out, paths) if np.mean(np.asarray(figure)[..., 3] > 127) > 0.1]


def _cut_out(path: Path) -> Image.Image:
    """Less the rim, which holds some of the ground."""
    photo = Image.fromarray(read_photo(path).flat())
    picture = np.asarray(photo.resize((256, 256), Image.Resampling.BILINEAR), np.float32)
    figure = ndimage.binary_erosion(
        read_figure(picture, 255 if np.median(picture[[0, -1]]) > 127 else 0).figure, iterations=2
    )
    photo.putalpha(Image.fromarray(np.uint8(255 * ndimage.gaussian_filter(figure * 1.0, 1))).resize(photo.size))
    return photo


def composite(random: Random, photos: Sequence[Image.Image], cutouts: Sequence[Image.Image]) -> Composite:
    unit = int(random.integers(2, 5))
    side, kind = SIDE * unit, random.choice(["cutout", "solid", "hair", "spots"], p=[0.25, 0.35, 0.32, 0.08])
    source, other = (photos[i] for i in random.integers(len(photos), size=2).tolist())
    ground, figure = _ground(random, source, side), _part(random, source if random.random() < 0.2 else other, side)
    if kind == "cutout":
        figure, alpha = _pasted(random, cutouts[int(random.integers(len(cutouts)))], side)
    elif kind == "hair":
        alpha, light = shapes.hair(random, side, unit)
        tint = log_uniform(random, 15, 230) * np.array([1, 0.8, 0.62]) ** random.uniform(0, 1.6)
        tint = tint * (1 + 0.25 * noise(random, side, 5))[..., None]
        figure += (tint - figure) * random.choice([0.3, 0.8, 0.95])
        figure *= light[..., None] ** random.uniform(0.2, 1)
    else:
        alpha = getattr(shapes, str(kind))(random, side, unit)
        figure += (figure.mean(axis=(0, 1)) - figure) * random.choice([0, 0, 0.5, 0.9])
    if random.random() < (0.5 if kind == "spots" else 0.1):  # a figure much like its ground
        figure += (ground.mean(axis=(0, 1)) - figure.mean(axis=(0, 1))) * random.uniform(0.6, 0.95)
    figure, ground = _lit(random, figure, ground, alpha, unit)

    layers = np.dstack([alpha[..., None] * figure.clip(0, 255) + (1 - alpha[..., None]) * ground, 255 * alpha])
    bands = Image.fromarray((layers + 0.5).clip(0, 255).astype(np.uint8), "CMYK")  # four channels, none special
    if random.random() < 0.5:
        bands = bands.filter(ImageFilter.GaussianBlur(log_uniform(random, 0.4, 0.9 * unit)))
    large, whole = _photographed(random, bands), _photographed(random, bands.reduce(unit))

    edge = np.argwhere((large[..., 3] > 20) & (large[..., 3] < 235))
    centres = edge[random.integers(len(edge), size=TILES)] if len(edge) else np.zeros((TILES, 2), int)
    corners = np.clip(centres - random.integers(8, TILE - 8, (TILES, 2)), 0, side - TILE)
    tiles = np.stack([large[top : top + TILE, left : left + TILE] for top, left in corners])
    boxes = ((np.hstack([corners, corners + TILE - 1]) + 0.5) / unit - 0.5) / (SIDE - 1)
    return Composite(whole, tiles, boxes.astype(np.float32))


def _part(random: Random, photo: Image.Image, side: int) -> np.ndarray:
    """A square of the photo, mirrored where it is too small. Half are sharp, or sharpness would pass for hair."""
    extent = round(side * (random.uniform(0.9, 1.4) if random.random() < 0.5 else log_uniform(random, 0.25, 0.9)))
    pixels = np.pad(
        np.asarray(photo), [(0, max(extent - length, 0)) for length in photo.size[::-1]] + [(0, 0)], "reflect"
    )
    top, left = random.integers(0, np.subtract(pixels.shape[:2], extent - 1))
    return np.asarray(
        Image.fromarray(pixels[top : top + extent, left : left + extent]).resize((side, side)), np.float32
    )


def _ground(random: Random, photo: Image.Image, side: int) -> np.ndarray:
    """A part of the photo, sharp or out of focus; or a wall, a backdrop or a green screen."""
    if (kind := random.random()) < 0.8:
        return _part(random, photo.filter(ImageFilter.BoxBlur(random.uniform(1, 6))) if kind < 0.3 else photo, side)
    colour = (
        random.uniform(0, 255, 3) if kind < 0.9 else random.choice([5, 128, 200, 235, 255]) + random.normal(0, 3, 3)
    )
    return (colour + random.choice([0, 3, 10]) * noise(random, side, 3)[..., None]).astype(np.float32)


def _pasted(random: Random, cutout: Image.Image, side: int) -> tuple[np.ndarray, np.ndarray]:
    inside = np.asarray(cutout.getchannel("A"))
    edge = np.argwhere((inside > 60) & (inside < 200))
    extent = max(cutout.size) * random.uniform(0.3, 0.8)
    top, left = edge[random.integers(len(edge))] - extent * random.uniform(0.25, 0.75, 2)
    box = (left, top, left + extent, top + extent)
    colours, alpha = (
        np.asarray(layer.transform((side, side), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR), np.float32)
        for layer in (cutout.convert("RGB"), cutout.getchannel("A"))
    )
    return colours * random.uniform(0.6, 1), np.clip((alpha / 255 - 0.5) * 2.5 * side / extent + 0.5, 0, 1)


def _lit(
    random: Random, figure: np.ndarray, ground: np.ndarray, alpha: np.ndarray, unit: int
) -> tuple[np.ndarray, np.ndarray]:
    """With the figure's rim shaded or lit from behind, and its shadow on the ground."""
    side = len(alpha)
    if random.random() < 0.5:
        rim = 1 - ndimage.uniform_filter(alpha, round(log_uniform(random, 2, 12) * unit))
        strength = (random.normal(-0.1, 0.5) + 0.3 * noise(random, side, 3)) * rim
        figure = figure + strength[..., None] * np.where(strength[..., None] > 0, 255 - figure, figure)
    if random.random() < 0.2:
        spread = ndimage.uniform_filter(alpha, round(log_uniform(random, 3, 16) * unit))
        shadow = ndimage.shift(spread, random.integers(-5, 6, 2) * unit, order=0, mode="nearest")
        ground = ground * (1 - random.uniform(0.2, 0.8) * shadow)[..., None]
    return figure, ground


def _photographed(random: Random, bands: Image.Image) -> np.ndarray:
    """With a camera's noise, sharpening and compression in the colours, and none in the alpha."""
    layers = np.array(bands)
    grain = random.standard_normal((*layers.shape[:2], 1), np.float32) * log_uniform(random, 0.2, 4)
    photo = Image.fromarray((layers[..., :3] + grain + 0.5).clip(0, 255).astype(np.uint8))
    if random.random() < 0.35:
        photo = photo.filter(ImageFilter.UnsharpMask(random.uniform(0.6, 1.5), int(random.integers(30, 130)), 0))
    if random.random() < 0.75:
        photo.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(70, 97)))
        photo = Image.open(file)
    layers[..., :3] = photo
    return layers
