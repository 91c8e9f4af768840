"""The algorithm: a run's settings as a list of stages."""

from vegan_tf.binarization.bilateral import GENTLE, STRONG
from vegan_tf.training.labels.completed import Completed
from vegan_tf.training.labels.doubted import Doubted
from vegan_tf.training.labels.examples import Examples
from vegan_tf.training.labels.matched import Matched
from vegan_tf.training.labels.mended import Mended
from vegan_tf.training.labels.pasted import Pasted
from vegan_tf.training.labels.previous import Previous
from vegan_tf.training.labels.source import LabelSource
from vegan_tf.training.labels.surest import Surest
from vegan_tf.training.labels.teacher import Teacher
from vegan_tf.training.labels.true_masks import TrueMasks
from vegan_tf.training.labels.viewed import Viewed
from vegan_tf.training.route import Route
from vegan_tf.training.session import Session
from vegan_tf.training.settings import Settings
from vegan_tf.training.settings.groups import FitSettings, ImitationSettings
from vegan_tf.training.stages.fit import Fit
from vegan_tf.training.stages.imitate import Imitate
from vegan_tf.training.stages.stage import Stage

WINDOW = 12  # patches a side


def stages_of(session: Session, route: Route) -> list[Stage]:
    """A particular figure is matched and then fitted. A main subject is imitated, and then each round fits a new
    generator to the labels of the one before. Examples join whatever is fitted."""
    settings, fitting = session.settings, session.settings.only(FitSettings)
    examples: list[LabelSource] = [Examples(hold_out=not route.matches)] if settings.examples else []
    if route.matches:
        pasted: list[LabelSource] = [Pasted(route.matcher)] if route.matcher.cutouts else []
        labels = [Matched(route.matcher), *pasted, *examples]
        return [Fit(1, labels, settings.figure_steps, fitting, decoder=True, window=WINDOW)]
    stages: list[Stage] = [Imitate(settings.only(ImitationSettings))] if settings.imitates else []
    for number in range(1, settings.rounds):
        labels = [_surest(_masks(number, settings), settings), *examples]
        stages.append(Fit(number, labels, settings.round_steps, fitting))
    if settings.rounds:
        labels = [_last_labels(session, route), *examples]
        stages.append(Fit(settings.rounds, labels, settings.last_round_steps, fitting, settings.fit_decoder))
    return stages


def _last_labels(session: Session, route: Route) -> LabelSource:
    """Only these are mended: a model that has learned to keep parts takes the whole photo, if it sees it from afar."""
    settings = session.settings
    masks = _masks(settings.rounds, settings)
    mends = settings.mend_labels and session.model.backbone and not settings.fits_true_masks
    if mends:
        masks = Mended(masks, by_teacher=isinstance(masks, Teacher))
    if route.mender:
        masks = Completed(masks, route.mender)
    viewed = Viewed(_surest(masks, settings), settings.views, settings.close_ups)
    return Doubted(viewed) if mends else viewed


def _masks(round_number: int, settings: Settings) -> LabelSource:
    if settings.fits_true_masks:
        return TrueMasks("inputs")
    if settings.teacher and round_number == 1:
        return Teacher()
    strength = STRONG if settings.imitates and round_number == 1 else GENTLE
    lean = settings.early_lean if round_number < settings.rounds else settings.last_lean
    return Previous(settings.label_size, strength if settings.refine_labels else None, lean)


def _surest(masks: LabelSource, settings: Settings) -> LabelSource:
    return masks if settings.fits_true_masks else Surest(masks, settings.keep, settings.frame_doubt)
