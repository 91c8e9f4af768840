import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from vegan_tf.binarization.bilateral import STRONG, refine
from vegan_tf.metrics import iou
from vegan_tf.resizing import rescale


def test_refinement_moves_a_blob_onto_the_figures_edges():
    y, x = np.mgrid[:112, :112]
    figure = np.hypot(y - 56, x - 56) < 28 + 6 * np.cos(5 * np.arctan2(y - 56, x - 56))
    blob = np.hypot(y - 58, x - 53) < 30
    photo = np.where(figure[..., None], [200, 60, 50], [70, 130, 90]) + np.random.default_rng(0).normal(
        0, 8, (112, 112, 3)
    )
    refined = refine(np.float32([photo]), np.float32(blob)[None, ..., None], STRONG)[0, ..., 0].numpy()
    assert iou(blob, np.int8(figure)) < 0.8
    assert iou(refined > 0.5, np.int8(figure)) > 0.97


@given(st.integers(1, 9), st.integers(1, 4))
def test_rescale_is_bilinear_going_up_and_a_mean_going_down(side, factor):
    maps = np.random.default_rng(side).random((2, side, side, 3), np.float32)
    large = rescale(tf.constant(maps), side * factor)
    np.testing.assert_allclose(large, tf.image.resize(maps, [side * factor] * 2), atol=1e-5)
    np.testing.assert_allclose(rescale(large, side), tf.nn.avg_pool2d(large, factor, factor, "VALID"), atol=1e-5)
