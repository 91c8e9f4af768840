"""`train`: from folders of photos to an export."""

import contextlib
import logging
import random
from collections.abc import Iterator
from typing import Any

import keras

from vegan_tf import storage
from vegan_tf.editor import Editor
from vegan_tf.errors import VeganError
from vegan_tf.export.saved_model import export_model
from vegan_tf.inference.stored import find_model, load_model, load_weights
from vegan_tf.models.base import Generator, build_generator
from vegan_tf.registry import EFFECTS
from vegan_tf.training import cache, samples, tables
from vegan_tf.training.cluster import Cluster
from vegan_tf.training.imitation import imitation_stage
from vegan_tf.training.loop import run_stage
from vegan_tf.training.monitor import Monitor
from vegan_tf.training.run_folder import RunFolder
from vegan_tf.training.self_training import fitting_stage, label_table, weights_digest
from vegan_tf.training.settings import Settings, make_settings
from vegan_tf.training.sources import PhotoSource

log = logging.getLogger(__name__)


def train(**settings: Any) -> str:
    """Trains a model, or resumes or finds the one in `run_dir`, and returns the path of its export.

    The keywords are `vegan_train`'s flags: `train(effect="black_bg", inputs="photos", samples="on_black",
    run_dir="runs/b")`. Raises `VeganError` for bad input, and for a run that collapses.
    """
    return run_training(make_settings(**settings))


def run_training(settings: Settings) -> str:
    cluster = Cluster.join()
    masks = {"inputs": settings.input_masks, "samples": settings.sample_masks, "validation": settings.validation_masks}
    used = [name for name in masks if getattr(settings, name) and (name != "samples" or settings.needs_samples)]
    sources = {name: PhotoSource(getattr(settings, name), masks[name], without=settings.run_dir) for name in used}
    run = RunFolder(settings, cluster)
    run.check({})
    with _seeded(settings.seed):
        model = build_generator(settings.model)
    teacher = load_model(settings.teacher, settings.backbone) if settings.teacher else None
    if settings.start_from:
        load_weights(model, find_model(settings.start_from))
    else:
        model.load_pretrained()
    editor = Editor(EFFECTS[settings.effect](), settings.editor)

    with run.locked():
        records = {name: source.open(cluster) for name, source in sources.items()}
        contents = {name: cache.digest(records[name].keys) if name in records else "" for name in ("inputs", "samples")}
        contents["backbone"] = tables.backbone_digest(model)
        contents["start_from"] = weights_digest(model) if settings.start_from else ""
        contents["teacher"] = weights_digest(teacher) if teacher else ""
        run.check(contents)
        if storage.gfile.exists(run.path("export", "1")):
            log.info("this run is finished")
            return run.path("export", "1")

        inputs = tables.input_tables(records["inputs"], settings.size, model)
        taught = tables.input_tables(records["inputs"], teacher.settings.size, teacher) if teacher else []
        truth = [tables.mask_table(records["inputs"], settings.size)] if settings.input_masks else []
        shown, validation = [], []
        if "samples" in records:
            chosen = samples.choose_samples(records["samples"], editor.effect, run)
            shown = [samples.sample_table(chosen, settings.size, editor.effect)]
            if settings.match_framing or settings.likeness_weight:
                shown.append(samples.figure_table(shown[0], editor.effect, model))
        if "validation" in records:
            if not records["validation"].masked:
                raise VeganError("--validation needs masks; give --validation_masks")
            validation = tables.input_tables(records["validation"], settings.size, model)
            validation.append(tables.mask_table(records["validation"], settings.size))
        needed = [*inputs, *taught, *truth, *shown, *validation]
        cache.require_space(sum(len(table.missing()) * table.row_bytes for table in needed))
        log.info("%d inputs, %d samples", len(inputs[0]), len(shown[0]) if shown else 0)
        for table in needed:
            table.fill(cluster)
        run.begin(contents)

        with cluster.strategy.scope(), _dtype_policy(cluster.dtype_policy(settings.precision)):
            generator = build_generator(settings.model)
        _copy(model, generator)
        with contextlib.closing(Monitor(run, model, editor, inputs, validation)) as monitor:
            for number in range(0 if settings.imitation_steps else 1, settings.rounds + 1):
                if run.restore_result(number, generator.own_weights):
                    continue
                if number == 0:
                    with _seeded(settings.seed + 1):
                        stage = imitation_stage(generator, editor, inputs, shown, settings, cluster)
                    run_stage(number, stage, run, monitor)
                    continue
                _copy(generator, model)
                by = (teacher, taught) if teacher and number == 1 else (model, inputs)
                labels = truth[0] if truth else label_table(*by, settings.refine_labels).fill(cluster)
                run_stage(number, fitting_stage(number, generator, inputs, labels, settings, cluster), run, monitor)
        _copy(generator, model)
        if settings.is_trial:
            log.warning("--steps cut this run short: its model is untrained, and good for a trial only")
        return export_model(model, run.path("export")) if cluster.is_chief else run.path("export", "1")


def _copy(source: Generator, target: Generator) -> None:
    for weight, value in zip(target.own_weights, source.own_weights, strict=True):
        weight.assign(value.numpy())


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Keras's initializers draw their seeds from Python's generator. The caller gets its state back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


@contextlib.contextmanager
def _dtype_policy(name: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
