import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vegan_tf.binarization.superpixels import adjacency, smooth, superpixel_mask

CHAIN = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool)


def greys(*lightness):
    return np.array([[value, 0.0, 0.0] for value in lightness])


def test_eq_4_on_a_chain_of_three_worked_by_hand():
    # The weights are 1 and 1/2, so D - 0.99 W = [[1, -0.99, 0], [-0.99, 1.5, -0.495], [0, -0.495, 0.5]].
    # A is its cofactors over its determinant, which normalising the rows cancels.
    cofactors = np.array([[0.504975, 0.495, 0.49005], [0.495, 0.5, 0.495], [0.49005, 0.495, 0.5199]])
    means = np.array([1.0, 0.0, -1.0])
    expected = [0.014925 / 1.490025, 0.0, -0.02985 / 1.50495]
    np.testing.assert_allclose(cofactors @ means / cofactors.sum(axis=1), expected, atol=1e-12)
    np.testing.assert_allclose(smooth(means, greys(0, 0, np.log(2) / 10), CHAIN), expected, atol=1e-12)


def test_a_superpixel_whose_weights_underflow_gets_the_limit_of_eq_4():
    means = np.array([1.0, 0.5, -1.0])
    assert np.exp(-10 * 100.0) == 0
    weights = np.array([[0, 1, 0], [1, 0, np.exp(-20)], [0, np.exp(-20), 0]])
    similarity = np.linalg.inv(np.diag(weights.sum(axis=1)) - 0.99 * weights)
    limit = similarity @ means / similarity.sum(axis=1)
    np.testing.assert_allclose(smooth(means, greys(0, 0, 100), CHAIN), limit, atol=1e-6)


def test_only_superpixels_that_share_a_side_are_neighbours():
    touching = adjacency(np.array([[0, 1], [2, 3]]))
    assert np.argwhere(np.triu(touching)).tolist() == [[0, 1], [0, 2], [1, 3], [2, 3]]
    assert (touching == touching.T).all()


def test_a_noisy_misplaced_ver_snaps_to_the_photos_edges():
    rows, columns = np.mgrid[:96, :96]
    figure = np.hypot(rows - 48, columns - 48) < 24
    photo = np.where(figure[..., None], [220, 30, 30], [30, 90, 200]).astype(np.uint8)
    ver = np.roll(figure, 8, axis=1) * 0.3 + 0.5 + np.random.default_rng(0).normal(0, 0.2, figure.shape)
    assert (superpixel_mask(photo, ver) == figure).all()


@pytest.mark.parametrize("level", [-1.0, 0.3])
def test_a_flat_ver_has_no_figure(level):
    photo = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    assert not superpixel_mask(photo, np.full((64, 64), level, np.float32)).any()


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_the_mask_ignores_the_vers_scale_and_offset(height, width, seed):
    random = np.random.default_rng(seed)
    photo, ver = random.integers(0, 256, (height, width, 3), np.uint8), random.uniform(-1, 1, (height, width))
    assert (superpixel_mask(photo, ver) == superpixel_mask(photo, ver / 2 + 0.5)).all()
