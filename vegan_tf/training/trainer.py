"""A whole run: from its settings, through its stages, to its export."""

import contextlib
import itertools
import logging

from vegan_tf.cache import space
from vegan_tf.models.base import Generator, build_generator
from vegan_tf.models.saving import load_model, load_weights, weights_of
from vegan_tf.training.cache.photo_set import PhotoSet
from vegan_tf.training.cache.table import make_room
from vegan_tf.training.engine.cluster import Cluster
from vegan_tf.training.engine.devices import announce_devices
from vegan_tf.training.engine.learner import assign
from vegan_tf.training.engine.loop import run_lesson
from vegan_tf.training.engine.seeding import seeded
from vegan_tf.training.recipe import stages_of
from vegan_tf.training.route import take_route
from vegan_tf.training.run.folder import RunFolder
from vegan_tf.training.run.monitor import Monitor
from vegan_tf.training.run.review import write_review
from vegan_tf.training.run.same_parts import hold_to_parts
from vegan_tf.training.run.same_photos import check_finished, open_photos
from vegan_tf.training.session import Session
from vegan_tf.training.settings import Settings
from vegan_tf.training.stages.stage import Stage

log = logging.getLogger(__name__)


def run_training(settings: Settings) -> str:
    """Trains a model, or resumes or finds the one in the run folder, and returns the path of its export."""
    cluster = Cluster.join()
    run = RunFolder(settings, cluster)
    sets = {name: PhotoSet(*given, settings.mask_form, run.folder) for name, given in settings.photo_sets.items()}
    model = _first_model(settings)
    teacher = load_model(settings.teacher, model.settings.backbone, if_same=True) if settings.teacher else None
    with space.job(), run.locked():
        hold_to_parts(run, model, teacher)
        if run.is_finished():
            check_finished(run, sets)
            log.info("this run is finished")
        else:
            records = open_photos(run, sets)
            _train(Session(run, model, teacher, records), len(records["inputs"]))
        cluster.gather()  # a worker that left now would take the cluster down under the chief
    return run.export


def _train(session: Session, inputs_found: int) -> None:
    announce_devices(session.cluster)
    route = take_route(session)
    stages, settings = stages_of(session, route), session.settings
    with contextlib.closing(Monitor(session)) as monitor:
        # Labels are small, and are counted at two bytes a pixel.
        maps = settings.rounds + 2 * (settings.views + settings.close_ups) + 1
        labels = maps * len(session.inputs) * 2 * settings.size**2
        make_room([*monitor.tables, *(table for stage in stages for table in stage.tables(session))], labels)
        _announce(session, inputs_found)
        session.run.begin()
        _run_stages(stages, session, monitor)
        if session.settings.is_trial:
            log.warning("--steps cut this run short: its model is untrained, and good for a trial only")
        write_review(session, route, monitor)  # on every worker, as all take part in filling a table
    if session.cluster.is_chief:
        session.run.write_export(session.model)


def _first_model(settings: Settings) -> Generator:
    with seeded(settings.seed):
        model = build_generator(settings.model)
    if settings.start_from:
        load_weights(model, settings.start_from)
    else:
        model.load_pretrained()
    return model


def _announce(session: Session, found: int) -> None:
    if not session.run.is_new:
        log.info("going on with the run in %s, with the settings that it began with", session.settings.run_dir)
    used = len(session.inputs)
    of_all = f" (of {found}: no stage has steps for more)" * (used < found)
    log.info("%d inputs%s, %d samples", used, of_all, len(session.samples) if "samples" in session.records else 0)
    if session.settings.samples and "samples" not in session.records:
        log.warning("--samples is not read, as no stage of this run learns from samples")


def _run_stages(stages: list[Stage], session: Session, monitor: Monitor) -> None:
    """Takes the session's model from its first weights to its last."""
    model, restore_result = session.model, session.run.checkpoints.restore_result
    for table in monitor.tables:
        table.fill(session.cluster)
    first_weights = weights_of(model)
    left = list(itertools.takewhile(lambda stage: not restore_result(stage.number, model), reversed(stages)))
    if left:
        with session.cluster.scope(session.settings.precision):
            generator = build_generator(session.settings.model)
    for stage in reversed(left):
        # Every stage starts afresh: imitation ends with logits too large to be corrected.
        assign(generator.named_weights, first_weights)
        lesson = stage.lesson(generator, session)
        run_lesson(stage.number, lesson, session.run, monitor)
        assign(model.named_weights, lesson.learner.result)
