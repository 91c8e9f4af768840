"""Where in a frame the model looks, and which of the pieces that it finds belong to the subject."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from vegan_tf.video.motion import Box, around, box_of, within

MARGIN = 0.1
"""Around the subject, as a share of its longer side. A close look sees finer detail, and no rival subject."""

SURVEY_EVERY = 5
"""Close looks between looks at the whole frame, which find what has come in and what the close ones have lost."""

WITNESSES = 3
"""Surveys in a row that must find a new piece together with the subject, before it joins the subject."""


class Sighting(NamedTuple):
    alpha: np.ndarray  # uint8 [h, w]
    score: float


class Follower:
    """Follows the subject through one shot. `model` gives the `Sighting` of a picture, uint8 [h, w, 3]."""

    def __init__(self, model: Callable[[np.ndarray], Sighting]) -> None:
        self._model = model
        self._window: Box | None = None
        self._looks = self._witnessed = 0
        self._closely = True

    def find(self, frame: np.ndarray) -> Sighting:
        """With nothing to go on. A model that sees another figure from close up is shown whole frames from here on."""
        whole, self._window, self._looks = self._model(frame), None, 0
        if not box_of(whole.alpha):
            return whole
        self._closely = True
        close = self._look_around(frame, whole.alpha, whole)
        self._closely = min(_share(whole.alpha, close.alpha), _share(close.alpha, whole.alpha)) > 0.5
        return Sighting(_touching(close.alpha, whole.alpha), close.score) if self._closely else whole

    def follow(self, frame: np.ndarray, expected: np.ndarray) -> Sighting:
        """`expected` is the subject's alpha from a moment before."""
        if not box_of(expected):
            return self.find(frame)
        self._looks += 1
        is_due = self._looks % SURVEY_EVERY == 0 or self._witnessed or not self._closely
        survey = self._model(frame) if is_due else None
        agrees = survey is not None and _share(expected, survey.alpha) > 0.3
        allowed = cv2.max(expected, self._admitted(survey.alpha, expected)) if survey and agrees else expected
        self._witnessed *= agrees  # what the model finds in the subject's place never joins it
        look = self._look_around(frame, allowed, survey)
        alpha = _touching(look.alpha, allowed)
        if not box_of(alpha) or (survey and not agrees and look.score < survey.score / 2):
            return self.find(frame)
        return Sighting(alpha, look.score)

    def _admitted(self, surveyed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        known = _touching(surveyed, expected)
        has_more = _share(surveyed, known) < 0.98
        self._witnessed = (self._witnessed + 1) % WITNESSES if has_more else 0
        return known if self._witnessed else surveyed

    def _look_around(self, frame: np.ndarray, alpha: np.ndarray, whole: Sighting | None) -> Sighting:
        box = box_of(alpha)
        assert box
        least, wanted, most = (around(box, frame.shape, MARGIN * share) for share in (0.6, 1, 1.6))
        if not (self._window and _holds(self._window, least) and _holds(most, self._window)):
            self._window = wanted  # a window that moved with every look would make a still subject's mask move
        part = frame[within(self._window)]
        if not self._closely or part.size > 0.8 * frame.size:
            return whole or self._model(frame)
        look, placed = self._model(np.ascontiguousarray(part)), np.zeros_like(alpha)
        placed[within(self._window)] = look.alpha
        return Sighting(placed, look.score)


def _touching(alpha: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The pieces of `alpha` that lie on or beside the figure of `other`."""
    count, pieces = cv2.connectedComponents((alpha > 127).view(np.uint8))
    reach = np.ones((max(alpha.shape) // 60 * 2 + 1,) * 2, np.uint8)
    kept = np.bincount(pieces[cv2.dilate(other, reach) > 127].astype(np.intp), minlength=count) > 0
    kept[0] = False
    return alpha if kept[1:].all() else alpha * cv2.dilate(np.take(kept, pieces.astype(np.intp)).view(np.uint8), reach)


def _share(alpha: np.ndarray, other: np.ndarray) -> float:
    """Of the figure of `alpha`, that `other` has too."""
    return float(np.count_nonzero(cv2.min(alpha, other) > 127) / (np.count_nonzero(alpha > 127) or 1))


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and outer[2] >= inner[2] and outer[3] >= inner[3]
