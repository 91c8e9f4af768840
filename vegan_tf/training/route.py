"""The choice, made from the samples and without labels, between a photo's main subject and a particular figure."""

import dataclasses
import logging

import numpy as np

from vegan_tf.backbones.sources import may_be_same
from vegan_tf.errors import VeganError
from vegan_tf.formats.model import Manifest
from vegan_tf.inference.stored import find_model
from vegan_tf.models.base import Generator
from vegan_tf.models.dino_generator import DinoGenerator
from vegan_tf.models.saving import load_model
from vegan_tf.training.engine.learner import head_logits
from vegan_tf.training.matching.known import at_side
from vegan_tf.training.matching.matcher import MIXED, Matcher
from vegan_tf.training.session import Session

log = logging.getLogger(__name__)

SHIPPED = "default"
ONE_KIND = 0.33  # the least mean cosine between figures of one kind
OVERLAP, SOME_OVERLAP = 0.65, 0.5  # the least mean IoU between the finds and the main subjects, if they are the same
AS_LARGE = 1.3
MOST_PHOTOS = 0.8
PART = 0.38  # the least cosine between the mean tokens of a part and of the rest of its object
SPECK, LARGE = 0.01, 0.04  # shares of a photo

_REASONS = {
    "varied": "learning each photo's main subject, as the %s show many kinds of thing",
    "apart": "imitating the %s, as they show a whole object that each photo has",
    "subject": "imitating the %s, as they show what is each photo's main subject",
    "particular": "learning the particular figure that the %s show, which a photo may lack",
}


@dataclasses.dataclass(frozen=True)
class Route:
    """`matcher` has computed no more than the choice needed."""

    matcher: Matcher
    name: str  # `figure` or `subject`
    able: bool  # whether the run has samples or examples to match, and tokens to match them with
    mender: Generator | None = None  # knows whole subjects, where those are what the run learns

    @property
    def matches(self) -> bool:
        return self.name == "figure"

    def is_particular(self) -> bool:
        """Whether the samples or examples are of one kind, so that the result can be held against them."""
        return self.matches or (self.able and self.matcher.sameness >= ONE_KIND)


def take_route(session: Session) -> Route:
    """Chooses, once for a run, says so, and adjusts the session to it."""
    settings, matcher = session.settings, Matcher(session)
    able = (
        settings.may_match and isinstance(session.model, DinoGenerator) and bool(settings.examples or matcher.cutouts)
    )
    if settings.route == "figure" and not able:
        raise VeganError("--route=figure needs the generator dino, and samples in which a figure can be read")
    kind = {"figure": "particular", "subject": "given"}.get(settings.route if able else "subject")
    if not kind:
        kind = session.run.choice("route", lambda: _decide(session, matcher))
        log.info(_REASONS[kind] + "; --route overrides this", "samples" if settings.samples else "examples")
    if kind == "particular":
        session.adjust(settings.most_matched, route="figure", main_subject=False, size=matcher.size)
        return Route(matcher, "figure", able)
    unsampled = {"critic_weight": 0, "likeness_weight": 0} if "samples" not in session.records else {}
    session.adjust(main_subject=settings.main_subject or kind == "varied", **unsampled)
    is_whole = kind == "subject" or session.settings.main_subject or settings.mend_by != SHIPPED
    mends = is_whole and settings.mend_by and settings.rounds and not settings.fits_true_masks
    return Route(matcher, "subject", able, _on_our_backbone(settings.mend_by, session) if mends else None)


def _decide(session: Session, matcher: Matcher) -> str:
    if matcher.sameness < ONE_KIND:
        return "varied"
    # Examples say where the figure ends, which is all that the cut would add.
    if matcher.examples:
        return "particular"
    found = matcher.rough.logits > 0
    subjects = np.zeros_like(found)
    if shipped := _on_our_backbone(SHIPPED, session):
        subjects = at_side(head_logits(shipped, matcher.probes), round(found.shape[1] ** 0.5)) > 0
    if _is_the_subject(matcher, found, subjects):
        return "subject"
    return "apart" if _is_in_every_photo(matcher, found) and not _is_a_part(matcher, found, subjects) else "particular"


def _on_our_backbone(name: str, session: Session) -> Generator | None:
    """A stored model that can read the run's features. Only the shipped one may be unable to."""
    model, stated = session.model, Manifest.read(find_model(name))
    is_dino = isinstance(model, DinoGenerator) and stated.settings.generator == "dino"
    if is_dino and model.backbone and stated.backbone and may_be_same(model.backbone.identity, stated.backbone):
        return load_model(name, model.settings.backbone, if_same=True)
    if name != SHIPPED:
        raise VeganError(f"--mend_by={name} must have the generator dino and the backbone of this run")
    return None


def _is_in_every_photo(matcher: Matcher, found: np.ndarray) -> bool:
    """Whether samples of several kinds are found large in nearly all inputs. Then the cut serves them best."""
    areas = found.mean(axis=1)
    return bool(matcher.sameness < MIXED and np.mean(areas > SPECK) >= MOST_PHOTOS and np.median(areas) > LARGE)


def _is_a_part(matcher: Matcher, found: np.ndarray, subjects: np.ndarray) -> bool:
    """Whether the finds are like the rest of the main subjects, as hair is. The cut would then take all of those."""
    rest = subjects & ~found
    if not (both := found.any(axis=1) & rest.any(axis=1)).any():
        return False
    side = round(found.shape[1] ** 0.5)
    masks = ((each & both[:, None]).reshape(-1, side, side) for each in (found, rest))
    finds, others = (matcher.describe(matcher.probes, each) for each in masks)
    log.debug("cosine to the rest of the subject %.2f", cosine := np.median(np.sum(finds * others, axis=1)))
    return bool(cosine > PART)


def _is_the_subject(matcher: Matcher, found: np.ndarray, subjects: np.ndarray) -> bool:
    """Whether the rough finds are what the shipped model takes for the main subjects. Both are [photos, patches]."""
    overlap = float(np.mean((found & subjects).sum(axis=1) / np.maximum((found | subjects).sum(axis=1), 1)))
    assert matcher.pasted
    # Matching misses parts of a varied figure, so less overlap will do where the samples have the subjects' size.
    as_large = not matcher.foreign and 1 / AS_LARGE < subjects.mean() / matcher.pasted.figure.mean() < AS_LARGE
    log.debug("overlap %.2f, size %.2f", overlap, subjects.mean() / matcher.pasted.figure.mean())
    return overlap > (SOME_OVERLAP if as_large else OVERLAP)
