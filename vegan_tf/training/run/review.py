"""A way to judge a run without masks: its scores, and a sheet of its samples beside its results."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from PIL import Image

from vegan_tf.editor import blend
from vegan_tf.formats.runs import REVIEW
from vegan_tf.inference.pipeline import binarize
from vegan_tf.inference.quality import trust_in_absence
from vegan_tf.models.base import to_ver
from vegan_tf.resizing import resize
from vegan_tf.sheets import save_sheet, sheet, stacked
from vegan_tf.training.cache.table import Row, batches
from vegan_tf.training.engine.learner import drafts_of
from vegan_tf.training.route import Route
from vegan_tf.training.run.monitor import Monitor
from vegan_tf.training.run.verdict import Verdict, judge
from vegan_tf.training.session import Session

log = logging.getLogger(__name__)

REVIEWED = 200
ACROSS = 8
SIDE = 160
DOUBTED_QUALITY = 0.25  # what a run's score is multiplied by where it seems to have taken the wrong figure


@dataclasses.dataclass(frozen=True)
class Results:
    """Of some of the inputs, row for row."""

    names: list[str]
    pictures: np.ndarray
    scores: np.ndarray
    found: np.ndarray  # whether the mask holds a figure
    doubt: np.ndarray  # the share of the photo that is neither clearly figure nor clearly ground


def write_review(session: Session, route: Route, monitor: Monitor) -> None:
    """Writes `review.png`, for TensorBoard too, and `review.json`, and says what they come to.

    The model is also told how often it found no figure, which its score needs.
    """
    results, model = _results(session), session.model
    absent = float(np.mean(~results.found))
    score = float(results.scores[results.found].mean()) if results.found.any() else 0.0
    verdict = Verdict()
    if not session.settings.is_trial:
        verdict = dataclasses.replace(judge(session, route), absent=absent, score=score)
    model.settings = dataclasses.replace(model.settings, absent=0.0 if verdict.doubts else round(absent, 3))
    results.scores[~results.found] *= trust_in_absence(model.settings.absent)
    ranked = [row for row in np.argsort(-results.scores, kind="stable") if results.found[row]]
    marked = set(session.records["examples"].names) if "examples" in session.records else set()
    by_doubt = np.argsort(
        -results.doubt * (1 - results.scores * results.found) ** 2, kind="stable"
    )  # not just the longest outlines
    to_mark = [row for row in by_doubt if results.names[row] not in marked][:ACROSS]
    empty = np.flatnonzero(~results.found)
    groups: dict[str, Sequence[int] | np.ndarray] = {
        "Most certain": ranked[: 2 * ACROSS],
        "Least certain": ranked[2 * ACROSS :][-2 * ACROSS :],
        f"No figure found ({len(empty)} of {len(results.names)})": empty[:: len(empty) // ACROSS + 1],
        "Most worth marking, for --examples": to_mark,
    }
    sections = _shown(session, route) | {title: _sheet(results, rows) for title, rows in groups.items() if len(rows)}
    if not session.cluster.is_chief:
        return
    save_sheet(page := stacked(sections, [_warning(verdict)] * bool(verdict.doubts)), session.run.path("review.png"))
    monitor.show("review", page)

    quality = score * (DOUBTED_QUALITY if verdict.doubts else 1)
    summary = {"quality": quality, "route": route.name, "doubts": verdict.doubts, **vars(verdict)}
    by_photo = {results.names[row]: round(float(results.scores[row]), 3) for row in ranked}
    lists = {"no_figure": list(empty), "worth_marking": to_mark}
    named = {name: [results.names[row] for row in rows] for name, rows in lists.items()}
    REVIEW.write(session.run.path("review.json"), summary | named | {"photos": by_photo})
    _say(quality, results, verdict, session)


def _say(quality: float, results: Results, verdict: Verdict, session: Session) -> None:
    found = f"a figure in {results.found.sum()} of {len(results.found)} inputs"
    log.info("quality score %.2f, with %s; look at %s", quality, found, session.run.path("review.png"))
    if verdict.held_out_iou is not None:
        log.info("IoU on held-out examples: %.2f", verdict.held_out_iou)
    if verdict.doubts:
        other = "" if session.settings.route == "figure" else ", or try --route=figure"
        advice = f"Check that the inputs hold that figure, and mark a few of them for --examples{other}."
        log.warning("%s %s", _warning(verdict), advice)


def _warning(verdict: Verdict) -> str:
    return f"WARNING: this model has probably taken the wrong figure: {'; '.join(verdict.doubts)}."


def _results(session: Session) -> Results:
    generator, names = session.model, session.records["inputs"].names

    @tf.function(autograph=False)
    def look(row: Row) -> tuple[tf.Tensor, ...]:
        photos = tf.cast(row["photo"], tf.float32)
        ver = to_ver(drafts_of(generator, row, finest=True)[-1], photos.shape[1])
        _, alpha, scores = binarize(photos, ver, generator.settings.binarization, generator.settings)
        doubt = tf.reduce_mean(1 - tf.square(ver), [1, 2, 3])
        return _dimmed(photos, alpha), scores, tf.reduce_max(alpha, [1, 2, 3]) > 0.5, doubt

    rows = np.linspace(0, len(names) - 1, min(REVIEWED, len(names))).astype(int)
    seen = zip(*map(look, batches(rows, 2, *session.inputs.tables)), strict=True)
    return Results([names[row] for row in rows], *(np.concatenate(column)[: len(rows)] for column in seen))


def _shown(session: Session, route: Route) -> dict[str, Image.Image]:
    """What the run was shown, with the figure that it read there."""
    matcher, sections = route.matcher, {}
    if matcher.cutouts:
        cut = np.stack(
            [np.asarray(sample.image) for sample in matcher.cutouts[:: len(matcher.cutouts) // (ACROSS + 1) + 1]]
        )
        sections["Samples, and the figure read from them"] = cut[..., :3], cut[..., 3] / 255
    marked = matcher.shown_examples(session.settings.size) if session.settings.examples else None
    for title, shown in (("Samples pasted into inputs", route.matches and matcher.in_place), ("Examples", marked)):
        if shown:
            photos = [shown.encoded.photos.row(row)["photo"] for row in range(len(shown.figure))[:ACROSS]]
            sections[title] = np.stack(photos), shown.figure[:ACROSS]
    return {
        title: sheet([list(_dimmed(photos.astype(np.float32), alpha[..., None].astype(np.float32)).numpy())])
        for title, (photos, alpha) in sections.items()
    }


def _dimmed(photos: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """Small pictures with the ground dimmed, and a line round the figure, since that may be dark itself."""
    photos, inside = resize(photos, SIDE, SIDE), tf.cast(resize(alpha, SIDE, SIDE) > 0.5, tf.float32)
    line = tf.nn.max_pool2d(inside, 3, 1, "SAME") - inside
    dimmed = blend(photos, 0.5 * photos + [0, 0, 70], inside)
    return tf.cast(blend(tf.constant([255.0, 230, 0]), dimmed, line), tf.uint8)


def _sheet(results: Results, rows: Sequence[int] | np.ndarray) -> Image.Image:
    grid = [list(results.pictures[rows[start : start + ACROSS]]) for start in range(0, len(rows), ACROSS)]
    return sheet(grid, [f"{results.scores[row]:.2f}  {results.names[row][-18:]}" for row in rows])
