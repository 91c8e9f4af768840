"""The one training loop. It runs a stage from its last checkpoint to its end."""

import logging
import math

import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.progress import progress
from vegan_tf.training.engine.feed import feed
from vegan_tf.training.engine.learner import Lesson, Scalars
from vegan_tf.training.run.folder import RunFolder
from vegan_tf.training.run.monitor import Monitor

log = logging.getLogger(__name__)

REPORT_STEPS = 10


def run_lesson(number: int, lesson: Lesson, run: RunFolder, monitor: Monitor) -> None:
    """Leaves stage `number`'s result in its learner, and in the run folder."""
    strategy, learner = run.cluster.strategy, lesson.learner
    done = run.checkpoints.restore(number, learner.state)
    if done:
        log.info("resuming %s at step %d", lesson.name, done)

    next_batch = feed(run.cluster, range(done, lesson.steps), lesson.plan, lesson.load)

    @tf.function(autograph=False)
    def take_step() -> Scalars:
        shares = strategy.run(learner.__call__, args=(next_batch(),))
        return {name: strategy.reduce("SUM", share, axis=None) for name, share in shares.items()}

    bar = progress(range(done + 1, lesson.steps + 1), lesson.name, "step", initial=done, total=lesson.steps)
    for step in bar:
        scalars = {name: float(value) for name, value in take_step().items()}
        if broken := [name for name, value in scalars.items() if not math.isfinite(value)]:
            raise VeganError(
                f"{broken[0]} became NaN or infinite at step {step} of {lesson.name}, and nothing was exported; "
                "try lower learning rates or --precision=float32, in a new --run_dir"
            )
        if step % REPORT_STEPS == 0 or step in (1, lesson.steps):
            monitor.report(lesson.name, step, scalars)
        if step % run.settings.checkpoint_steps == 0 and step < lesson.steps:
            monitor.inspect(lesson.name, step, learner.result, settled=step > lesson.steps / 2, sparse=lesson.sparse)
            run.checkpoints.save(number, step, learner.state)
    monitor.inspect(lesson.name, lesson.steps, learner.result, settled=True, sparse=lesson.sparse)
    run.checkpoints.finish(number, learner.result)
