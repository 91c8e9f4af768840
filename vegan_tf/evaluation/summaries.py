"""An evaluation as text, JSON and CSV."""

from collections.abc import Callable
from typing import Any

from vegan_tf import release
from vegan_tf.data.spreadsheets import csv_bytes
from vegan_tf.evaluation.scores import Evaluation, Scores
from vegan_tf.formats.versions import Format

_RESULTS = Format()

_PER_PHOTO = ("iou", "boundary_iou", "max_f", "mae", "quality", "alpha_error", "soft_error", "false_find")

_TABLES: tuple[dict[str, Callable[[Scores], str]], ...] = (
    {
        "photos": lambda s: str(len(s.photos)),
        "IoU": lambda s: _number(s.iou),
        "95% interval": lambda s: _span(s.iou_interval),
        "boundary IoU": lambda s: _number(s.boundary_iou),
        "max F": lambda s: _number(s.max_f),
        "MAE": lambda s: _number(s.mae),
        "Spearman": lambda s: _number(s.quality_spearman),
        "gain in IoU": lambda s: (
            _number(s.gain, "+") + (f" ({_span(s.gain_interval, '+')})" if s.gain_interval else "")
        ),
    },
    {
        "pooled IoU": lambda s: _number(s.pooled_iou),
        "Dice": lambda s: _number(s.dice),
        "precision": lambda s: _number(s.precision),
        "recall": lambda s: _number(s.recall),
        "false finds": lambda s: f"{s.false_finds} of {s.no_figure}" if s.no_figure else "",
        "alpha error": lambda s: "" if s.soft_error is None else _number(s.alpha_error),
        "soft error": lambda s: _number(s.soft_error),
    },
)


def summary_tables(evaluation: Evaluation) -> list[list[list[str]]]:
    """Each has a row of headings and one for each method, without the columns that no method has."""
    tables = []
    for cells in _TABLES:
        columns = [[heading, *map(cell, evaluation.methods.values())] for heading, cell in cells.items()]
        columns = [["method", *evaluation.methods], *(column for column in columns if any(column[1:]))]
        tables.append([list(row) for row in zip(*columns, strict=True)])
    return tables


def text_table(evaluation: Evaluation) -> str:
    return "\n\n".join(map(_aligned, summary_tables(evaluation)))


def results_json(evaluation: Evaluation, about: dict[str, Any], scored: dict[str, dict]) -> bytes:
    """`about` describes the evaluation, and `scored` each method."""
    methods = {name: vars(one) | {"photos": len(one.photos)} | scored[name] for name, one in evaluation.methods.items()}
    return _RESULTS.dumps({"release": release(), **about, "methods": methods, "failed": evaluation.failed}, indent=1)


def photos_csv(evaluation: Evaluation) -> bytes:
    rows = [
        [name, photo.name, *(None if (value := getattr(photo, key)) is None else round(value, 6) for key in _PER_PHOTO)]
        for name, scores in evaluation.methods.items()
        for photo in scores.photos
    ]
    return csv_bytes([["method", "photo", *_PER_PHOTO], *rows])


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def _number(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.3f}"


def _span(interval: tuple[float, float] | None, sign: str = "") -> str:
    return " to ".join(_number(end, sign) for end in interval or ())
