import numpy as np
import pytest
import skimage.data

from vegan_tf import Segmenter
from vegan_tf.formats.model import ModelSettings
from vegan_tf.inference import pipeline
from vegan_tf.inference.quality import certainty, quality
from vegan_tf.training.run.verdict import Verdict


def score(*boxes):
    """Of a firm ground of 112 x 112, with boxes of (top, bottom, left, right, logit) drawn on it."""
    logits = np.full((1, 112, 112, 1), -13, np.float32)
    for top, bottom, left, right, logit in boxes:
        logits[:, top:bottom, left:right] = logit
    alpha = 1 / (1 + np.exp(-logits))
    return float(quality(alpha, alpha)[0])


def test_certainty_is_the_sure_area_over_the_possible_one():
    alpha = np.zeros((1, 100, 100, 1), np.float32)
    alpha[:, 20:80, 20:80], alpha[:, 30:70, 30:70] = 0.4, 1
    assert certainty(alpha, alpha)[0].numpy() == pytest.approx(0.16 / (0.36 + 0.001))


def test_a_part_that_is_rejected_less_firmly_than_the_ground_lowers_the_score():
    face, hair, blur = (40, 80, 36, 76, 10), (16, 80, 24, 88, -5), (38, 82, 34, 78, -5)
    assert score(hair, face) < 0.5
    assert score(blur, face) == score(face) > 0.95


def test_head_and_shoulders_may_leave_the_frame_but_ground_may_not():
    assert score((10, 112, 36, 76, 10), (80, 112, 0, 112, 10)) > 0.95
    assert score((10, 112, 0, 112, 10)) < 0.5


def test_small_and_several_figures_score_well_and_an_absent_one_nothing():
    spots = [(top, top + 8, left, left + 8, 10) for top in (10, 60) for left in (10, 50, 90)]
    assert score(spots[0]) > 0.8
    assert score(*spots) > 0.95
    assert score() == 0


def test_a_photo_with_no_subject_scores_low():
    segmenter = Segmenter.load()
    grounds = [skimage.data.grass(), skimage.data.brick(), np.full((300, 400, 3), 200, np.uint8)]
    assert max(segmenter(photo).score for photo in grounds) < 0.2
    assert segmenter(skimage.data.horse()).score > 0.5


@pytest.mark.parametrize(("peak", "expected"), [(1e-7, 1), (1 / 1001, 0.5), (0.5, 0)])
def test_an_empty_mask_scores_by_its_firmness_unless_a_main_subject_was_sought(peak, expected):
    alpha = np.zeros((1, 112, 112, 1), np.float32)
    alpha[0, 50, 50] = peak
    figure, subject = (pipeline.score(2 * alpha - 1, alpha, ModelSettings(main_subject=m)) for m in (False, True))
    assert (figure[0].numpy(), subject[0].numpy()) == pytest.approx((expected, 0), abs=1e-3)


@pytest.mark.parametrize(("absent", "expected"), [(0.5, 1), (0.125, 0.5), (0.0, 0.25)])
def test_an_empty_mask_is_doubted_where_nearly_every_input_had_the_figure(absent, expected):
    alpha = np.zeros((1, 112, 112, 1), np.float32)
    assert pipeline.score(2 * alpha - 1, alpha, ModelSettings(absent=absent))[0].numpy() == pytest.approx(expected)


def test_a_particular_figure_scores_by_how_firmly_it_is_held():
    alphas = np.zeros((2, 112, 112, 1), np.float32)
    alphas[0, 28:84, 28:84], alphas[1, 28:84, 28:84] = 1000 / 1001, 1
    scores = pipeline.score(2 * alphas - 1, alphas, ModelSettings(main_subject=False))
    np.testing.assert_allclose(scores, [0.5**0.5, 1], atol=0.01)


def test_a_run_that_finds_little_and_weakly_is_doubted_and_one_of_a_rare_figure_is_not():
    assert Verdict(absent=0.9, score=0.3).doubts == ["it finds nothing in 90% of the inputs, and is unsure of the rest"]
    assert Verdict(absent=0.9, score=0.6).doubts == Verdict(absent=0.1, score=0.3).doubts == []
