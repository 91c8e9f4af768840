"""Seeded drawings of flowers, products and places, for scenes that need no dataset."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

Random = np.random.Generator

CANVAS = 256


def flower(random: Random) -> Image.Image:
    """A flower seen from above, RGBA."""
    y, x = np.mgrid[-1 : 1 : CANVAS * 1j, -1 : 1 : CANVAS * 1j]
    radius, angle = np.hypot(x, y), np.arctan2(y, x) + random.uniform(0, 7)
    petals, colour = random.integers(5, 14), _colour(random, hue=random.uniform(0.72, 1.16), value=1.0)
    pixels, inside = np.zeros((CANVAS, CANVAS, 3)), np.zeros((CANVAS, CANVAS), bool)
    for ring, (length, light) in enumerate([(0.98, 0.8), (0.8, 1.0)]):
        lobe = np.abs(np.cos(petals * angle / 2 + ring * np.pi / 2))
        here = radius < length * (0.4 + 0.6 * lobe**0.6) * (1 + 0.04 * np.sin(3 * angle + ring) - 0.04)
        veins = 1 + 0.06 * np.sin(petals * 7 * angle)
        shade = light * veins * (0.62 + 0.38 * lobe) * (0.7 + 0.45 * radius)
        pixels[here] = (shade[..., None] * colour)[here]
        inside |= here
    heart = radius < random.uniform(0.16, 0.26)
    seeds = (1.1 - 1.6 * radius) * random.uniform(0.6, 1.15, radius.shape)
    pixels[heart] = (seeds[..., None] * _colour(random, hue=0.12, saturation=0.95, value=1.0))[heart]
    return _rgba(pixels, inside)


def product(random: Random, white: bool = False) -> Image.Image:
    """A bottle, jar or mug with a label, seen from the side, RGBA."""
    return product_and_label(random, white)[0]


def product_and_label(random: Random, white: bool = False) -> tuple[Image.Image, Image.Image]:
    """A `product`, and a picture of the same size in which only its label is opaque."""
    y, x = np.mgrid[0 : 1 : CANVAS * 1j, -0.5 : 0.5 : CANVAS * 1j]
    kind = str(random.choice(["bottle", "jar", "mug"]))
    body = random.uniform(0.17, 0.23) if kind == "bottle" else random.uniform(0.26, 0.31)
    neck = body * {"bottle": 0.38, "jar": 0.85, "mug": 1.0}[kind]
    top, shoulder = {"bottle": (0.01, 0.33), "jar": (0.12, 0.28), "mug": (0.26, 0.3)}[kind]
    half = neck + (body - neck) / (1 + np.exp((shoulder - y) * 28))
    across = np.clip(x / half, -1, 1)
    bend = y - 0.035 * np.sqrt(1 - across**2)  # lines around a cylinder, seen from a little above
    inside = (np.abs(x) < half) & (y > top) & (bend < 0.95)
    colour = np.full(3, 250.0) if white else _colour(random)
    pixels = np.zeros((CANVAS, CANVAS, 3)) + colour
    pixels[bend < top + 0.07] = colour * 0.7 if kind == "mug" else _colour(random, value=0.45)
    label = (bend > 0.5) & (bend < 0.8) & inside
    pixels[(bend > 0.5) & (bend < 0.8)] = _colour(random, saturation=0.12, value=0.97)
    letters = random.random((40, 40))[(bend * 39).astype(int), ((np.arcsin(across) + 2) * 9).astype(int)] > 0.35
    pixels[letters & (np.abs(across) < 0.7) & (np.abs(bend - 0.65) < 0.11) & (bend * 39 % 2 < 1)] = 50
    shade = (0.8 if white else 0.55) + (0.2 if white else 0.45) * np.sqrt(1 - np.clip(across + 0.15, -1, 1) ** 2)
    pixels = pixels * shade[..., None] + 70 * np.exp(-(((across + 0.5) / 0.09) ** 2))[..., None]
    if kind == "mug":
        ring = np.hypot((x - body) / 0.85, y - 0.6)
        handle = (x >= body) & (ring > 0.14) & (ring < 0.21)
        pixels[handle] = ((0.9 - 5 * np.abs(ring - 0.175))[..., None] * colour)[handle]
        inside |= handle
    return _rgba(pixels, inside), _rgba(pixels, label, within=inside)


def outdoors(random: Random, size: int) -> Image.Image:
    """Sky with clouds over hills and a field, RGB."""
    y, x = np.mgrid[0 : 1 : size * 1j, 0 : 1 : size * 1j]
    sky = _colour(random, hue=random.uniform(0.52, 0.62), saturation=0.45, value=0.95)
    pixels = sky + (255 - sky) * np.clip(y + 1.5 * _noise(random, size), 0, 1)[..., None]
    for level in np.sort(random.uniform(0.1, 0.6, 3)):
        land = _colour(random, hue=random.uniform(0.1, 0.38), saturation=random.uniform(0.3, 0.6), value=0.6)
        below = y > level + 0.05 * np.sin(random.uniform(2, 8) * x + random.uniform(0, 7))
        pixels[below] = ((1 + _noise(random, size, roughness=0.9))[..., None] * land)[below]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def indoors(random: Random, size: int) -> Image.Image:
    """A tiled or plain wall behind a wooden table, RGB."""
    y, x = np.mgrid[0 : 1 : size * 1j, 0 : 1 : size * 1j]
    tile = random.choice([1, 6, 10])
    joints = 1 - 0.2 * ((x * tile % 1 < 0.005 * tile) | (y * tile % 1 < 0.005 * tile))
    wall = (joints + 0.3 * _noise(random, size))[..., None] * _colour(random, saturation=0.2, value=0.8)
    grain = 1 + 0.1 * np.sin(150 * y + 14 * _noise(random, size)) + 0.3 * _noise(random, size, roughness=0.9)
    table = grain[..., None] * _colour(random, hue=0.08, saturation=random.uniform(0.3, 0.6), value=0.6)
    return Image.fromarray(np.where(y[..., None] > random.uniform(0.4, 0.7), table, wall).clip(0, 255).astype(np.uint8))


def cast_shadow(ground: Image.Image, box: tuple[int, int, int, int]) -> None:
    """Darkens `ground` under the foot of something that stands in `box`."""
    left, top, right, bottom = box
    shadow, spread = Image.new("L", ground.size), (bottom - top) / 12
    ImageDraw.Draw(shadow).ellipse((left - spread, bottom - 1.5 * spread, right + 3 * spread, bottom + spread), fill=90)
    ground.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(spread / 2)))


def _colour(
    random: Random, hue: float | None = None, saturation: float | None = None, value: float = 0.8
) -> np.ndarray:
    hue = random.random() if hue is None else hue % 1
    return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation or random.uniform(0.45, 0.9), value))


def _noise(random: Random, size: int, roughness: float = 0.5) -> np.ndarray:
    """Fractal noise around 0, [size, size]."""
    octaves = (Image.fromarray(random.normal(0, 0.1, (4 << n, 4 << n)).astype(np.float32)) for n in range(6))
    return np.sum([roughness**n * np.asarray(octave.resize((size, size))) for n, octave in enumerate(octaves)], axis=0)


def _rgba(pixels: np.ndarray, inside: np.ndarray, within: np.ndarray | None = None) -> Image.Image:
    """What is `inside`, trimmed to its own box or to that of `within`."""
    image = Image.fromarray(np.dstack([pixels.clip(0, 255), inside * 255]).astype(np.uint8))
    return image.crop(Image.fromarray(inside if within is None else within).getbbox())
