"""Drawn alphas: solid things with thin parts and holes, lettering, spots, hair and fur.

Each function gives float32 [side, side] in 0..1. `unit` is how many of those pixels make one of the outline's.
"""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from vegan_tf.data.drawing import Random

FINE = 2
"""Drawn at this many times the size and reduced, for antialiasing."""


def noise(random: Random, side: int, cells: int) -> np.ndarray:
    """Smooth noise of about unit variance, with so many bumps across."""
    return np.asarray(Image.fromarray(random.normal(0, 1.2, (cells, cells)).astype(np.float32)).resize((side, side)))


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def solid(random: Random, side: int, unit: int) -> np.ndarray:
    """A rounded or angular body, with limbs, gaps, a wheel or lettering."""
    canvas, size = Image.new("L", (side * FINE,) * 2), side * FINE
    if random.random() < 0.6:
        canvas.paste(
            255,
            mask=Image.fromarray(_body(random, side)).resize((size, size)).point(lambda v: v * 1e5 + 128).convert("L"),
        )
    else:
        turns = np.sort(random.uniform(0, 2 * np.pi, random.integers(4, 14)))
        corners = random.uniform(0.2, 0.8, 2) + random.uniform(0.25, 0.9, (len(turns), 1)) * _heading(turns)
        ImageDraw.Draw(canvas).polygon((corners * size).ravel().tolist(), fill=255)
    draw = ImageDraw.Draw(canvas)
    for _ in range(random.integers(0, 4)):
        path = _paths(random, random.uniform(0.2, 0.8, (1, 2)) * size, random.uniform(0, 7, 1), size * 0.6, curl=0.1)[0]
        width = round(log_uniform(random, 0.8, 12) * unit * FINE)
        draw.line(path.ravel().tolist(), fill=255 * int(random.random() < 0.7), width=width, joint="curve")
    if (extra := random.random()) < 0.12:
        hub, radius = random.uniform(0.2, 0.8, 2) * size, random.uniform(0.25, 0.5) * size
        draw.ellipse(
            [*(hub - radius), *(hub + radius)], fill=0, outline=255, width=int(random.integers(2, 7)) * unit * FINE
        )
        width = round(random.uniform(0.4, 1.5) * unit * FINE)
        for end in hub + radius * _heading(np.linspace(0, 2 * np.pi, random.integers(6, 24)) + random.random()):
            draw.line([*hub, *end], fill=255, width=width)
    elif extra < 0.2:
        draw.rectangle((0, 0, size, size), fill=0)
        font, word = ImageFont.load_default(size * random.uniform(0.25, 0.7)), random.choice([*string.ascii_letters], 6)
        draw.text((size / 2, size / 2), "".join(word), 255, font, "mm", stroke_width=int(random.integers(2 * unit)))
    return np.asarray(canvas.reduce(FINE), np.float32) / 255


def spots(random: Random, side: int, unit: int) -> np.ndarray:
    """A few small things, such as cells or far cars."""
    y, x = np.mgrid[:side, :side] + 1.5 * unit * np.stack([noise(random, side, 12) for _ in range(2)])
    depths = [
        log_uniform(random, 3, 18) * unit - np.hypot((y - top) * random.uniform(0.7, 1.4), x - left)
        for top, left in random.uniform(0.15, 0.85, (random.integers(1, 5), 2)) * side
    ]
    return np.clip(np.max(depths, axis=0) + 0.5, 0, 1).astype(np.float32)


def hair(random: Random, side: int, unit: int) -> tuple[np.ndarray, np.ndarray]:
    """A body with hair that runs along its edge or fur that stands off it, and the strands' brightness around 1."""
    body = _body(random, side)
    down, across = np.gradient(body)
    depth = body / (np.hypot(down, across) + 1e-6) / unit
    along, curl = random.choice([0, 0.6, 1.2, 1.4, 1.5]) * random.choice([-1, 1]), log_uniform(random, 0.04, 0.5)
    length = (log_uniform(random, 3, 16) if abs(along) < 1 else log_uniform(random, 15, 70)) * unit * FINE
    alpha, light = Image.new("L", (side * FINE,) * 2), Image.new("L", (side * FINE,) * 2, 128)
    draw_alpha, draw_light = ImageDraw.Draw(alpha), ImageDraw.Draw(light)
    inner, rim = np.argwhere(depth > 0), np.argwhere((depth > 0) & (depth < 3))
    strands = round(log_uniform(random, 100, 700))
    for roots, count, wild in ((inner, 150, 0.1), (rim, strands, random.uniform(0.05, 0.3)), (rim, strands // 12, 0.7)):
        per_lock = random.choice([1, 4, 12])
        rows, columns = roots[random.integers(len(roots), size=count // per_lock + 1)].T
        headings = np.arctan2(-down, -across)[rows, columns] + along + random.normal(0, wild, len(rows))
        locks = _paths(random, np.stack([columns, rows], 1) * FINE, headings, length, curl).repeat(per_lock, axis=0)
        fan = random.normal(0, 0.7 * unit * FINE, (2, len(locks), 1, 2))
        paths = locks + fan[0] + fan[1] * np.linspace(0, 1, locks.shape[1])[:, None]
        width, least = int(random.choice([1, 1, 1, 2, 3])), random.integers(60, 255)
        for path, opacity in zip(paths, np.sort(random.integers(least, 256, len(paths))), strict=True):
            points = path[: random.integers(6, len(path) + 1)].ravel().tolist()
            draw_alpha.line(points, int(opacity), width)
            draw_light.line(points, int(random.integers(40, 216)), width + 1)
    strand_alpha, brightness = (np.asarray(image.reduce(FINE), np.float32) for image in (alpha, light))
    haze = ndimage.gaussian_filter(strand_alpha, unit) * random.uniform(0, 0.7) / 255
    core = np.clip(depth / random.uniform(0.5, 3) + 0.5, 0, 1)
    return 1 - (1 - strand_alpha / 255) * (1 - haze) * (1 - core), brightness / 128


def _body(random: Random, side: int) -> np.ndarray:
    """A smooth field that is positive over about half of the square."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    field = np.tensordot(_heading(random.uniform(0, 7)), [y, x], 1) * random.uniform(0.3, 2) - x * x - y * y
    field += 0.4 * noise(random, side, 3) + random.uniform(0, 0.15) * noise(random, side, int(random.integers(5, 12)))
    return (field - np.quantile(field[::8, ::8], random.uniform(0.35, 0.65))).astype(np.float32)


def _heading(angles: np.ndarray | float) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _paths(random: Random, starts: np.ndarray, headings: np.ndarray, length: float, curl: float) -> np.ndarray:
    """Curves of 12 points from `starts` [n, 2]: [n, 12, 2]."""
    turns = random.normal(0, curl, (len(starts), 1)) + random.normal(0, curl, (len(starts), 12))
    return starts[:, None] + np.cumsum(_heading(headings[:, None] + 0.7 * turns.cumsum(1)) * length / 12, axis=1)
