"""Composes scenes with exact masks, of the kinds that self-training labels wrongly. docs/models.md has their use.

A printed thing is one subject, whatever its bands and pictures. A small person in a busy scene has no stray pieces,
and neither their shadow nor a poster behind them belongs to them. The people are cut out by a model.
"""

import argparse
import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy import ndimage
from skimage.transform import estimate_transform

from vegan_tf import Segmenter
from vegan_tf.data.folders import find_photos
from vegan_tf.progress import progress
from vegan_tf.training.refiner.shapes import log_uniform, noise

SIDE = 448
SURE = 0.8


def pick(random, items):
    return items[random.integers(len(items))]


def colour(random, pale=False):
    return tuple(random.integers(205, 256, 3) if pale else random.integers(0, 256, 3))


def people_in(results):
    """Cut-outs of sure subjects that stand upright and leave their frame at the bottom at most."""
    for result in results:
        if result.score > SURE and not (result.mask[0].any() or result.mask[:, [0, -1]].any()):
            cutout = result.largest().cutout()
            yield cutout.crop(cutout.getbbox()), bool(result.mask[-1].any())


def grounds_in(results, random):
    """The largest of some random parts of each photo that holds none of its subject."""
    for result in results:
        size = np.array(result.mask.shape)
        for share in np.linspace(0.9, 0.35, 80):
            extent = (size * np.minimum(share * np.exp(random.uniform(-0.3, 0.3) * np.array([1, -1])), 1)).astype(int)
            top, left = random.integers(0, size - extent + 1)
            if not result.alpha[part := np.s_[top : top + extent[0], left : left + extent[1]]].any():
                yield Image.fromarray(result.photo.flat()[part])
                break


def table_top(random):
    """Plain, mottled or with a grain."""
    grain = Image.fromarray(random.normal(0, 1, random.choice([3, 12, 60, 200], 2)).astype(np.float32))
    shade = 1 + log_uniform(random, 0.01, 0.15) * np.asarray(grain.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    base = random.uniform(30, 235) * np.array([1, 0.75, 0.5]) ** random.uniform(-0.4, 1.3)
    return Image.fromarray((base * shade[..., None]).clip(0, 255).astype(np.uint8))


def printed(random, photos):
    """A card, a page or a poster, as RGBA: bands of colour, pictures, lines of text and bars."""
    width, height = size = np.round(400 * np.exp(random.uniform(-0.3, 0.3) * np.array([1, -1]))).astype(int)
    paper = Image.new("RGB", (width, height), colour(random, pale=random.random() < 0.75))
    draw = ImageDraw.Draw(paper)
    for _ in range(random.integers(0, 3)):
        low, high, axis = np.zeros(2), size.astype(float), int(random.random() < 0.75)
        low[axis] = size[axis] * pick(random, [0, 0, 0.8, random.uniform(0, 0.8)])
        high[axis] = low[axis] + size[axis] * random.uniform(0.12, 0.3)
        draw.rectangle([*low, *high], colour(random))
    for _ in range(random.integers(1, 4)):
        (x, y), pitch = size * random.uniform(0.03, [0.45, 0.7]), log_uniform(random, 14, 60)
        ink, font = pick(random, ["black", "black", "white", colour(random)]), ImageFont.load_default(0.75 * pitch)
        for line in range(random.integers(1, max(2, int(200 / pitch)))):
            letters = random.choice([*string.ascii_letters, *string.digits, *" " * 12], int(width / pitch * 1.2))
            draw.text((x, y + line * pitch), "".join(letters), ink, font)
    for _ in range(pick(random, [0, 1, 1, 1, 2])):
        extent = (size * random.uniform(0.2, 0.6, 2)).astype(int)
        inset = pick(random, photos)
        if random.random() < 0.2:
            inset = Image.fromarray(random.random((pick(random, [1, 21]), 21)) < 0.5).resize((210, 210))
        paper.paste(ImageOps.fit(inset, tuple(extent)), tuple(random.integers(8, size - extent - 7)))
    outline = Image.new("L", paper.size)
    ImageDraw.Draw(outline).rounded_rectangle([1, 1, width - 2, height - 2], pick(random, [0, 0, 10, 24]), 255)
    paper.putalpha(outline)
    return paper


def laid(random, picture, extent, centre, turn):
    """The picture on a clear frame, turned and slightly in perspective. Its longer side is `extent` of the frame's."""
    picture = ImageOps.contain(picture, (round(extent * SIDE),) * 2)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * picture.size
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    places = (corners - corners.mean(axis=0)) * random.uniform(0.92, 1.08, (4, 2)) @ rotation + SIDE * np.array(centre)
    matrix = estimate_transform("projective", places, corners).params
    terms = tuple((matrix / matrix[2, 2]).ravel()[:8])
    return picture.transform((SIDE, SIDE), Image.Transform.PERSPECTIVE, terms, Image.Resampling.BILINEAR)


def shaded(random, scene, figure, reach):
    """The scene with the figure's shadow, up to `reach` pixels away, and then the figure."""
    shadow = ndimage.shift(np.asarray(figure)[..., 3] / 255, random.uniform(-reach, reach, 2), order=0)
    shadow = ndimage.gaussian_filter(shadow, log_uniform(random, 1.5, 10)) * pick(random, [0, 0.3, 0.5, 0.7])
    scene = Image.fromarray((np.asarray(scene) * (1 - shadow)[..., None]).astype(np.uint8))
    return Image.composite(figure.convert("RGB"), scene, figure.getchannel("A"))


def compose(random, photos, grounds, people):
    """A scene and its mask."""
    kind = random.choice(["print", "person", "poster"], p=[0.4, 0.35, 0.25])
    is_plain = random.random() < {"print": 0.55, "person": 0.15, "poster": 0.4}[kind]
    scene = table_top(random) if is_plain else pick(random, grounds).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    centre = random.uniform(0.42, 0.58, 2)
    if kind == "print":
        figure = laid(random, printed(random, photos), random.uniform(0.45, 0.88), centre, random.normal(0, 0.2))
    else:
        if kind == "poster":
            poster = laid(random, printed(random, photos), random.uniform(0.5, 0.9), centre - [0, 0.1], 0)
            scene = shaded(random, scene, poster, 4)
        person, is_cut_off = pick(random, people)
        extent = random.uniform(0.45, 0.8) if kind == "poster" else random.uniform(0.3, 0.75)
        half = extent * person.height / max(person.size) / 2
        across = centre[0] + random.uniform(-0.1, 0.1) * (1 if kind == "poster" else 3)
        down = 1 - 0.88 * half if is_cut_off else random.uniform(max(half, 0.55), 1 - half)
        figure = laid(random, person, extent, (across, down), 0)
    scene = shaded(random, scene, figure, 8 if kind == "print" else 30)
    light = random.uniform(0.8, 1.05, 3) ** 0.5 * (1 + random.uniform(0, 0.1) * noise(random, SIDE, 2))[..., None]
    pixels = np.asarray(scene.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.9)))) * light
    pixels += random.normal(0, log_uniform(random, 0.5, 4), (SIDE, SIDE, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), Image.fromarray(np.asarray(figure)[..., 3] > 127)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", required=True, help="small photos of anything, for grounds and printed pictures")
    parser.add_argument("--people", required=True, help="small photos of people")
    parser.add_argument("--model", help="the model that finds their subjects")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--output_dir", type=Path, required=True)
    given = parser.parse_args()
    segmenter, random = Segmenter.load(given.model), np.random.default_rng(0)
    others = list(segmenter.stream(find_photos(given.photos)[:250]))
    portraits = list(segmenter.stream(find_photos(given.people)[::2]))
    photos = [Image.fromarray(result.photo.flat()) for result in others + portraits[::3]]
    grounds, people = list(grounds_in(others + portraits, random)), list(people_in(portraits))
    given.output_dir.mkdir(parents=True, exist_ok=True)
    for number in progress(range(given.count), "composing", "scene"):
        scene, mask = compose(np.random.default_rng([1, number]), photos, grounds, people)
        scene.save(given.output_dir / f"{number:04d}.jpg", quality=90)
        mask.save(given.output_dir / f"{number:04d}_mask.png")
