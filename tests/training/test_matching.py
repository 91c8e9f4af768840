"""The search for a particular figure, on made-up tokens whose right answer is known."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vegan_tf.binarization.neighbours import settle
from vegan_tf.training import route
from vegan_tf.training.matching import critic, pasting, search
from vegan_tf.training.matching.known import Known, pooled_iou
from vegan_tf.training.matching.token_space import Patches, unit
from vegan_tf.training.run.verdict import CorrectedVerdict, Verdict
from vegan_tf.training.stages import windows

GROUND, FIGURE, SUBJECT, PASTED, OWN, ALIEN = np.eye(6, 16, dtype=np.float32)


def photos(kinds, seed, pasted=False):
    """8x8 patches: a ground, a larger subject, and a figure of each of `kinds` (None for none). And its shares."""
    random = np.random.default_rng(seed)
    tokens, figure = np.tile(GROUND, (len(kinds), 8, 8, 1)), np.zeros((len(kinds), 8, 8), np.float32)
    tokens[..., 12:] += random.normal(0, 0.15, (len(kinds), 1, 1, 4))  # each photo has a setting of its own
    tokens[:, :4, :5] = SUBJECT
    decoys = np.zeros_like(figure)
    for number, kind in enumerate(kinds):
        if kind is not None:
            left = random.integers(4)
            place = number, slice(5, 7), slice(left, left + random.integers(2, 5))
            tokens[place], figure[place] = kind + pasted * PASTED / 2, 1
        if pasted:
            tokens[number, :2, 6:], decoys[number, :2, 6:] = GROUND + PASTED, 1
    tokens = unit(tokens + random.normal(0, 0.06, tokens.shape)).astype(np.float32).reshape(len(kinds), 64, -1)
    figure = figure.reshape(len(kinds), -1)
    return Known(Patches(tokens, tokens), figure, decoys.reshape(figure.shape) if pasted else 1 - figure, pasted)


@pytest.mark.parametrize("samples", [1, 5])
def test_samples_find_their_figure_and_nothing_where_there_is_none(samples):
    inputs = photos([FIGURE, None] * 15, 0)
    match = search.by_samples(inputs.patches, photos([FIGURE] * samples, 1, pasted=True), foreign=False, judged=True)
    np.testing.assert_array_equal(match.logits > 0, inputs.figure > 0)


def test_mixed_samples_find_a_rare_kind_too():
    inputs, pasted = photos([FIGURE] * 40 + [OWN] * 4, 0), photos([FIGURE] * 9 + [OWN], 1, pasted=True)
    match = search.by_samples(inputs.patches, pasted, foreign=True, judged=False, mixed=True)
    np.testing.assert_array_equal(match.logits > 0, inputs.figure > 0)


def test_the_critic_refuses_a_look_alike_that_the_detector_takes():
    inputs = photos([FIGURE + OWN / 2, FIGURE + ALIEN / 2] * 50, 0)
    pasted = photos([FIGURE + OWN / 2] * 10, 1, pasted=True)
    judged, free = (search.by_samples(inputs.patches, pasted, False, each).logits > 0 for each in (True, False))
    assert free[1::2].any(axis=1).mean() > 0.9
    assert not judged[1::2].any()
    np.testing.assert_array_equal(judged[::2], inputs.figure[::2] > 0)


def test_the_critic_refuses_nothing_where_the_samples_are_of_both_kinds():
    kinds = [FIGURE + OWN / 2, FIGURE + ALIEN / 2]
    inputs = photos(kinds * 20, 0)
    logits = np.where(inputs.figure > 0, np.tile([[4.0], [2.0]], (20, 1)), -4)
    assert not critic.of_another_kind(inputs.patches, logits, photos(kinds * 5, 1, pasted=True)).any()


def test_the_critic_grows_finds_half_way_to_the_samples_size():
    # A quarter is found, another is half a logit short, and the rest a whole one.
    logits = np.tile(np.repeat([1, -0.4, -0.9], [16, 16, 32]), (3, 1))
    assert critic.size_shift(logits, Known(None, np.full((2, 64), 0.18), None, True)) == 0
    assert critic.size_shift(logits, Known(None, np.full((2, 64), 0.7), None, True)) == 0.5


def test_examples_are_scored_by_a_detector_that_did_not_see_them():
    inputs, examples = photos([FIGURE, None] * 15, 0), photos([FIGURE] * 7 + [None], 1)
    match = search.by_examples(inputs.patches, examples, judged=True)
    np.testing.assert_array_equal(match.logits > 0, inputs.figure > 0)
    assert match.held_out_iou > 0.8
    # Each photo marks another of four things that all hold. That can be fitted, but no example predicts another.
    tokens = np.tile(np.eye(16, dtype=np.float32)[np.arange(64) // 16], (4, 1, 1))
    marks = np.float32(np.arange(64) // 16 == np.arange(4)[:, None])
    unlike = Known(Patches(tokens, tokens), marks, 1 - marks, pasted=False)
    assert search.by_examples(inputs.patches, unlike, judged=True).held_out_iou <= 0.25


def test_examples_without_a_figure_count_against_false_finds_and_leave_the_true_ones():
    alike = unit(FIGURE + ALIEN / 2)
    inputs, pasted = photos([FIGURE, FIGURE, alike] * 10, 0), photos([FIGURE] * 5, 1, pasted=True)
    wrong = photos([alike] * 8, 2)
    nothing = Known(wrong.patches, 0 * wrong.figure, np.ones_like(wrong.figure), pasted=False)
    first = search.by_samples(inputs.patches, pasted, foreign=False, judged=False)
    second = search.corrected(inputs.patches, first, pasted, nothing, judged=False)
    is_true, lowered = np.arange(30) % 3 < 2, first.logits.max(axis=1) - second.logits.max(axis=1)
    np.testing.assert_array_equal(second.logits[is_true] > 0, inputs.figure[is_true] > 0)
    assert lowered[~is_true].min() > lowered[is_true].max()


def test_corrections_of_odd_photos_add_their_kind_and_keep_what_the_samples_found():
    inputs, pasted = photos([FIGURE, FIGURE, OWN, None] * 10, 0), photos([FIGURE] * 5, 1, pasted=True)
    first = search.by_samples(inputs.patches, pasted, foreign=False, judged=True)
    assert not (first.logits[2::4] > 0).any()
    second = search.corrected(inputs.patches, first, pasted, photos([OWN] * 8, 2), judged=True)
    np.testing.assert_array_equal(second.logits > 0, inputs.figure > 0)


def test_scribbles_with_no_ground_are_enough():
    inputs, whole = photos([FIGURE, None] * 15, 0), photos([FIGURE] * 4, 1)
    scribbles = Known(whole.patches, whole.figure * 0.3, np.zeros_like(whole.ground), pasted=False)
    found = search.by_examples(inputs.patches, scribbles, judged=True).logits > 0
    assert pooled_iou(found, inputs.figure, inputs.ground) > 0.95


def sample(box, aspect=1.0):
    image = Image.new("RGBA", (100, 100))
    image.paste((255, 0, 0, 255), box)
    return pasting.Picture(image, aspect)


@given(st.integers(0, 1000), st.sampled_from([(0, 0, 100, 100), (40, 40, 44, 44)]), st.sampled_from([0.5, 1, 2]))
def test_a_sample_of_any_scale_is_pasted_with_its_shape_and_an_exact_mask(seed, box, aspect):
    host = pasting.Picture(Image.new("RGB", (200, 200), "blue"), aspect)
    scene = pasting.anywhere(sample(box), host, host, np.random.default_rng(seed))
    np.testing.assert_array_equal(scene.figure, scene.photo[..., 0] > 127)
    assert 0.007 < scene.figure.mean() < 0.13
    assert scene.figure.any(axis=0).sum() * aspect / scene.figure.any(axis=1).sum() == pytest.approx(1, abs=0.1)


def test_only_a_centred_figure_that_fills_its_frame_hides_its_scale():
    boxes = [(5, 30, 95, 70), (0, 0, 100, 40), (40, 40, 60, 60)]
    assert [pasting.fills_frame(sample(box)) for box in boxes] == [True, False, False]


def test_a_shoe_that_stands_low_in_its_frame_hides_its_scale_but_a_road_or_a_row_of_cars_does_not():
    shoe, road, cars = (3, 50, 97, 95), (0, 50, 100, 100), (3, 70, 97, 80)
    assert [pasting.fills_frame(sample(box)) for box in (shoe, road, cars)] == [True, False, False]


def test_a_blurred_find_settles_on_the_photos_edge():
    photo = np.zeros((1, 32, 32, 3), np.float32)
    photo[:, :, 16:] = 200
    logits = np.broadcast_to(0.3 * (np.arange(32, dtype=np.float32) - 13)[:, None], (1, 32, 32, 1))
    np.testing.assert_array_equal(settle(photo, logits)[..., 0] > 0, photo[..., 0] > 0)


def test_a_window_cuts_the_photo_and_its_features_at_one_place():
    patches = tf.reshape(tf.range(36), [1, 6, 6, 1])
    rows = {"layers": patches, "photo": tf.repeat(tf.repeat(patches, 14, 1), 14, 2)}
    cut = windows.take_windows(rows, tf.constant([[1, 3]]), grid=6, side=2)
    assert cut["layers"].numpy().ravel().tolist() == [9, 10, 15, 16]
    np.testing.assert_array_equal(cut["photo"][:, 7::14, 7::14], cut["layers"])


def test_each_sign_of_a_wrong_figure_is_a_doubt():
    assert not Verdict(likeness=0.9, size_ratio=1.3, held_out_iou=0.6).doubts
    assert len(Verdict(likeness=0.1, size_ratio=30, held_out_iou=0.1).doubts) == 3
    assert len(CorrectedVerdict(likeness=0.1, held_out_iou=0.1).doubts) == 1


@pytest.mark.parametrize(("of_the_rest", "is_a_part"), [([0.6, 0.8, 0], True), ([0, 1, 0], False)])
def test_a_find_is_a_part_if_it_is_like_the_rest_of_the_subject(of_the_rest, is_a_part):
    tokens = np.array([[[1, 0, 0], of_the_rest], [[0, 0, 1], [0, 0, 1]]])
    matcher = SimpleNamespace(probes=None, describe=lambda _, masks: np.array([tokens[m][0] for m in masks if m.any()]))
    found, subjects = np.array([[1, 0, 0, 0], [0, 0, 0, 0]], bool), np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool)
    assert route._is_a_part(matcher, found, subjects) == is_a_part
