"""The report's charts, as inline SVG."""

import html
from collections.abc import Sequence

import numpy as np

from vegan_tf.evaluation.scores import PhotoScores

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("none", "7 4", "2 3")
_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 12, 460, 280
_MOST_POINTS = 1000


def swatch(number: int) -> str:
    """A piece of the curve of the method at that place."""
    return f'<svg class="swatch" viewBox="0 0 26 10" aria-hidden="true"><path d="M0 5h26" {_stroke(number)}/></svg>'


def sorted_curves(methods: dict[str, Sequence[PhotoScores]]) -> str:
    """Each method's IoUs from worst to best. The area under a curve is its mean IoU."""
    curves = []
    for number, (name, photos) in enumerate(methods.items()):
        shares = np.linspace(0, 1, _MOST_POINTS)
        ious = np.quantile([photo.iou for photo in photos], shares, method="inverted_cdf")
        points = " ".join("{:.1f},{:.1f}".format(*_place(*point)) for point in zip(shares, ious, strict=True))
        curves.append(f'<polyline points="{points}" {_stroke(number)}><title>{html.escape(name)}</title></polyline>')
    return _chart("".join(curves), "Share of the photos, from worst to best")


def quality_scatter(photos: Sequence[PhotoScores], number: int) -> str:
    """True IoU against the label-free score."""
    dots = [
        '<circle cx="{:.1f}" cy="{:.1f}" r="2.5">'.format(*_place(photo.quality or 0, photo.iou))
        + f"<title>{html.escape(photo.name)}</title></circle>"
        for photo in photos[:: -(-len(photos) // _MOST_POINTS)]
    ]
    return _chart(
        f'<g fill="{_COLOURS[number % len(_COLOURS)]}" fill-opacity=".5">{"".join(dots)}</g>', "Quality score"
    )


def learning_curves(runs: dict[str, Sequence[tuple[int, float]]]) -> str:
    """Each run's IoU at each of its steps, as a file of its own."""
    last, marks = -(-max(step for points in runs.values() for step, _ in points) // 5000) * 5000, []
    for number, (name, points) in enumerate(runs.items()):
        line = " ".join("{:.1f},{:.1f}".format(*_place(step / last, iou)) for step, iou in points)
        x, y = _place(0.03, 0.95 - 0.07 * number)
        marks.append(f'<polyline points="{line}" {_stroke(number)}/><path d="M{x:.0f} {y:.0f}h26" {_stroke(number)}/>')
        marks.append(f'<text x="{x + 34:.0f}" y="{y + 4:.0f}">{html.escape(name)}</text>')
    alone = 'xmlns="http://www.w3.org/2000/svg" width="640" style="background:white;font:13px sans-serif"'
    return _chart("".join(marks), "Generator updates", last).replace('class="chart"', alone, 1)


def _chart(marks: str, across: str, last: int = 1) -> str:
    (left, bottom), (right, top) = _place(0, 0), _place(1, 1)
    grid = []
    for tick in np.linspace(0, 1, 6):
        x, y = _place(tick, tick)
        grid.append(
            f'<path d="M{left} {y:.0f}H{right}M{x:.0f} {top}V{bottom}" stroke="#e3e3e3"/>'
            f'<text x="{left - 8}" y="{y + 4:.0f}" text-anchor="end">{tick:.1f}</text>'
            f'<text x="{x:.0f}" y="{bottom + 18}" text-anchor="middle">{tick * last:.{int(last == 1)}f}</text>'
        )
    return (
        f'<svg class="chart" viewBox="0 0 {right + 24} {bottom + 46}" role="img" aria-label="IoU against: {across}">'
        f'{"".join(grid)}<text x="{(left + right) / 2}" y="{bottom + 40}" text-anchor="middle">{across}</text>'
        f'<text transform="translate(14 {(top + bottom) / 2}) rotate(-90)" text-anchor="middle">IoU</text>{marks}</svg>'
    )


def _place(x: float, y: float) -> tuple[float, float]:
    return _LEFT + x * _WIDTH, _TOP + (1 - y) * _HEIGHT


def _stroke(number: int) -> str:
    lap, colour = divmod(number, len(_COLOURS))
    return f'fill="none" stroke="{_COLOURS[colour]}" stroke-width="2.5" stroke-dasharray="{_DASHES[lap % 3]}"'
