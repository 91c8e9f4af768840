import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from vegan_tf import metrics


def square(top, left, side, size=100):
    mask = np.zeros((size, size), bool)
    mask[top : top + side, left : left + side] = True
    return mask


def test_iou_of_two_shifted_squares():
    assert metrics.iou(square(0, 0, 20), square(0, 10, 20).astype(np.int8)) == pytest.approx(1 / 3)


def test_an_empty_mask_is_right_only_where_there_is_no_figure():
    empty = np.zeros((100, 100), bool)
    assert metrics.iou(empty, empty.astype(np.int8)) == 1
    assert metrics.iou(empty, square(0, 0, 5).astype(np.int8)) == 0


@pytest.mark.parametrize("side", [40, 44, 48])
def test_an_outline_anywhere_in_the_unlabelled_band_is_perfect(side):
    truth = np.where(square(30, 30, 40), 1, np.where(square(26, 26, 48), -1, 0)).astype(np.int8)
    mask = square(50 - side // 2, 50 - side // 2, side)
    assert metrics.iou(mask, truth) == metrics.boundary_iou(mask, truth) == 1
    mae, f_curve = metrics.soft_scores(mask * np.uint8(255), truth)
    assert (mae, f_curve.max()) == pytest.approx((0, 1))


def test_boundary_iou_sees_an_error_that_a_large_interior_hides():
    # Rims are 3 pixels wide; the smaller square's shares one ring, of side 76, with the larger's.
    mask, truth = square(12, 12, 76), square(10, 10, 80).astype(np.int8)
    assert metrics.iou(mask, truth) > 0.9
    assert metrics.boundary_iou(mask, truth) == pytest.approx((76**2 - 74**2) / (80**2 - 70**2))


@given(arrays(bool, (2, 5, 7)), st.integers(1, 9))
def test_boundary_iou_matches_scipys_erosion(blocks, radius):
    pair = blocks.repeat(9, 1).repeat(9, 2)
    first, second = (m & ~ndimage.binary_erosion(m, np.ones((3, 3)), iterations=radius) for m in pair)
    expected = (first & second).sum() / (first | second).sum() if pair.any() else 1
    width = radius / np.hypot(45, 63)
    assert metrics.boundary_iou(pair[0], pair[1].astype(np.int8), width) == pytest.approx(expected)


def test_the_interval_is_near_the_normal_one_on_a_large_sample():
    values = np.random.default_rng(1).uniform(0, 1, 400)
    reach = 1.96 * values.std() / 20
    assert metrics.mean_interval(values) == pytest.approx((values.mean() - reach, values.mean() + reach), abs=0.003)
    assert metrics.mean_interval([0.5]) is None


def test_spearman_of_one_swapped_pair_and_of_a_constant():
    assert metrics.spearman([1, 2, 3, 4, 5], [10, 30, 20, 400, 5000]) == pytest.approx(1 - 6 * 2 / (5 * 24))
    assert metrics.spearman([1, 1, 1], [1, 2, 3]) is None
