"""Reading a figure off a flat ground, as in a shop's photo or a flower on black, from the picture alone.

Pictures are float32 [n, n, 3] in 0..255, and `level` is the ground's ideal grey: 0 or 255. The real ground is a smooth
surface near that. Ground is what matches the surface and can be reached from the frame, with the shadows and the holes.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

PALEST, DARKEST = 180, 45
"""A white ground is at least the one, and a black ground at most the other."""
TINT = 24
"""The most that a ground's channels differ."""
FAINT, CLEAR = 4.0, 40.0
"""Differences from the ground, in levels: the least that can be seen on a clean ground, and one that is plain."""
BORDER = 0.03
"""The thickest drawn border, as a share of the side."""


class Reading(NamedTuple):
    figure: np.ndarray  # bool [n, n]
    even: np.ndarray  # bool [n, n]: where the picture is the bare ground
    is_painted: bool  # whether the ground has one exact colour


def read_figure(picture: np.ndarray, level: float) -> Reading:
    picture = _without_border(picture, level)
    surface, noise = _surface(picture, level)
    change = picture - surface
    distance = _size(change)
    # Dark grounds are never clean: light spills on them, and a JPEG's errors are as large as on white.
    tolerance = FAINT + 3 * noise + (0 if level else 6)
    reach = max(len(picture) // 56, 1)
    strongest = ndimage.maximum_filter(distance, 2 * reach + 1)
    # Next to a strong edge a JPEG rings, and that is no part of the figure.
    open_ground = distance <= np.maximum(tolerance, 0.09 * strongest)
    ground = _spread(_ring(len(picture), 0), distance <= tolerance)
    ground = ndimage.binary_dilation(ground, iterations=2 * reach, mask=open_ground)
    ground |= _holes(open_ground & ~ground, distance, strongest, tolerance)
    if level:
        ground |= _shadows(picture, change, ground)
    spurs = ~ndimage.binary_opening(~ground, iterations=reach) & (distance < np.minimum(0.3 * strongest, CLEAR))
    ground |= spurs
    mixed = ndimage.binary_dilation(ground, np.ones((3, 3))) & (distance < 0.5 * ndimage.maximum_filter(distance, 3))
    even = ground & (distance <= FAINT + 1) & _could_be_ground(picture, level)
    return Reading(_without_specks(~ground & ~mixed, distance), even, noise == 0)


def shows_flat_ground(picture: np.ndarray, level: float) -> bool:
    """Whether there is a figure, of any size, with even ground around it."""
    figure, even, is_painted = read_figure(picture, level)
    if not figure.any() or even.mean() < 0.05 or _is_framed_photo(figure):
        return False
    half, on_frame = len(even) // 2, even & _ring(len(even), 0)
    quarters = [part.sum() / len(even) for rows in np.split(on_frame, [half]) for part in np.split(rows, [half], 1)]
    # A figure that fills the frame still leaves ground towards every corner, which a blank sky does not.
    return bool(np.mean(quarters) > 0.5 or (is_painted and np.mean(quarters) > 0.15 and min(quarters) > 0.05))


def _ring(side: int, depth: int) -> np.ndarray:
    inward = np.minimum(np.arange(side), np.arange(side)[::-1])
    return np.minimum.outer(inward, inward) == depth


def _size(differences: np.ndarray) -> np.ndarray:
    """The largest of the three channels, without its sign. `max(axis=-1)` is ten times as slow."""
    red, green, blue = np.moveaxis(np.abs(differences), -1, 0)
    return np.maximum(np.maximum(red, green), blue)


def _could_be_ground(colours: np.ndarray, level: float) -> np.ndarray:
    low, high = 255 - _size(255 - colours), _size(colours)
    return (low >= PALEST if level else high <= DARKEST) & (high - low <= TINT)


def _without_border(picture: np.ndarray, level: float) -> np.ndarray:
    """The picture with the lines of a drawn border replaced by the first line inside them."""
    depth = min(int(BORDER * len(picture)) + 2, (len(picture) - 1) // 2)
    inside = picture[_ring(len(picture), depth)]
    if not (plain := _could_be_ground(inside, level)).any():
        return picture
    picture = picture.copy()
    for turn in range(4):
        lines = np.rot90(picture, turn)
        near = lines[: depth + 1, depth:-depth]
        colours = np.median(near, axis=1)
        uniform = (_size(near - colours[:, None]) < 12).mean(axis=1) > 0.9
        apart = _size(colours - np.median(inside[plain], axis=0)) > FAINT
        apart &= _size(colours - colours[-1]) > FAINT
        if len(drawn := np.flatnonzero(uniform & apart)):
            first = min(int(drawn[-1]) + 2, depth)
            lines[:first] = lines[first]
    return picture


def _surface(picture: np.ndarray, level: float) -> tuple[np.ndarray, float]:
    """The ground's colour at each pixel, a quadratic in the place, and the ground's noise in levels."""
    side = len(picture)
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=-1)
    known = _ring(side, 0) & _could_be_ground(picture, level)
    if not known.any():
        return np.full_like(picture, level), 0.0
    usual = np.median(picture[known], axis=0)
    errors = _size(picture - usual)
    if np.mean(errors[known] <= 1) > 0.7:
        return np.broadcast_to(usual, picture.shape), 0.0
    # The frame alone cannot tell how the middle is lit, so the fit spreads inwards over what it already explains.
    sparse = np.add.outer(np.arange(side) % 3, np.arange(side) % 3) == 0
    for spread in (False, False, True, True, True):
        limit = min(2 + 3 * np.median(errors[known]), 12 if spread else 60)
        known = _spread(_ring(side, 0), errors <= limit) & sparse | known if spread else known
        fitted = known & (errors <= limit)
        ridge = np.diag([1e-6, 0.01, 0.01, 0.1, 0.1, 0.1])
        weights = np.linalg.solve(terms[fitted].T @ terms[fitted] + ridge, terms[fitted].T @ (picture[fitted] - usual))
        surface = np.clip(usual + terms @ weights.astype(np.float32), 0, 255)
        errors = _size(picture - surface)
    return surface, min(float(np.median(errors[known])), 3.0)


def _spread(start: np.ndarray, passable: np.ndarray) -> np.ndarray:
    """What `start` reaches without squeezing through a gap, such as a break in a white product's faint outline."""
    gap = max(len(passable) // 100, 1)
    reached = _joined(ndimage.minimum_filter(passable, 2 * gap + 1), start) | (passable & start)
    return ndimage.binary_dilation(reached, np.ones((3, 3)), iterations=2 * gap, mask=passable)


def _joined(region: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of `region` that hold a seed."""
    parts, _ = ndimage.label(region)
    return region & np.isin(parts, np.unique(parts[seeds]))


def _holes(enclosed: np.ndarray, distance: np.ndarray, strongest: np.ndarray, tolerance: float) -> np.ndarray:
    """A hole has the ground's very colour and a sharp edge. A highlight or a deep shade fades into the figure."""
    if (distance <= tolerance).all():
        return enclosed
    parts, count = ndimage.label(enclosed)
    edge = enclosed & ~ndimage.binary_erosion(ndimage.binary_fill_holes(enclosed))
    sharp = strongest > min(CLEAR, 0.7 * np.median(distance[distance > tolerance]))

    def counts(where: np.ndarray) -> np.ndarray:
        return np.bincount(parts[where], minlength=count + 1)

    area = counts(enclosed)
    is_hole = (counts(edge & sharp) > 0.7 * counts(edge)) & (counts(distance <= tolerance / 2) > 0.5 * area)
    is_hole &= counts(edge) ** 2 < 70 * area  # not the ragged patch where a white figure is burnt out
    return enclosed & (is_hole & (area > 3e-4 * enclosed.size))[parts]


def _shadows(picture: np.ndarray, change: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Grey that fades into the ground with no edge, and has nothing of the figure beneath it."""
    grey, scale = change @ np.full(3, 1 / 3, np.float32), len(picture) / 224
    slope = ndimage.gaussian_gradient_magnitude(grey, 0.7 * max(scale, 1)) * scale
    bend = np.abs(ndimage.gaussian_laplace(grey, 0.8 * max(scale, 1))) * scale**2
    soft = (_size(change - grey[..., None]) < 8) & (picture[..., 1] > 70) & (slope < 22)
    # The paler the figure, the fainter the edges that it has.
    soft &= bend < (1.5 + 0.3 * slope) * np.clip(-np.quantile(grey, 0.03) / 200, 0.2, 1)
    solid = ~soft & ~ground
    solid = _joined(solid, ndimage.binary_erosion(solid))
    if not solid.any():
        return solid
    above = np.logical_or.accumulate(solid[::-1])[::-1]
    low = np.arange(len(picture))[:, None] > np.nonzero(solid)[0].mean()
    shadows = ndimage.grey_opening(~above & low, (1, len(picture) // 16 | 1))
    return _spread(ground, ground | shadows)


def _without_specks(figure: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Without dust and stains: the parts that hold next to nothing of all that differs from the ground."""
    parts, count = ndimage.label(figure, np.ones((3, 3)))
    weights = np.bincount(parts[figure], distance[figure], count + 1)
    return figure & (weights > max(0.01 * weights.max(), 3 * CLEAR))[parts]


def _is_framed_photo(figure: np.ndarray) -> bool:
    """Whether the figure is a photo between two bars, or in a narrow mount."""
    spans = [np.flatnonzero(lines.mean(axis=1) > 0.05) for lines in (figure, figure.T)]
    if min(map(len, spans)) < 5:
        return False
    (top, bottom), (left, right) = (span[[0, -1]] for span in spans)
    box = figure[top + 1 : bottom, left + 1 : right]
    if box.mean() > 0.98 and max(box.shape) > 0.85 * len(figure):
        return True
    for lines, first, last in ((figure, top, bottom), (figure.T, left, right)):
        ends = lines[first + 1].mean(), lines[last - 1].mean()  # a dark photo may merge with one of its bars
        if min(first, len(lines) - 1 - last) > 0.04 * len(lines) and max(ends) > 0.9 and min(ends) > 0.3:
            return True
    return False
