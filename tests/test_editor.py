import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from vegan_tf.data.scenes import scene
from vegan_tf.editor import Editor, blend
from vegan_tf.registry import EFFECTS


def edit(effect, form, pixel, ver):
    return Editor(EFFECTS[effect](), form)(tf.constant([[[pixel]]], tf.float32), tf.fill([1, 1, 1, 1], ver))[0, 0, 0]


@pytest.mark.parametrize(
    ("effect", "form", "ver", "expected"),
    [
        ("black_bg", "residual", 0.5, [100, 50, 0]),
        ("black_bg", "residual", -0.5, [0, 0, 0]),  # truncated: black is 0, not -1
        ("white_bg", "residual", 0.2, [244, 224, 204]),
        ("white_bg", "residual", -0.2, [255, 255, 255]),
        ("color_selectivo", "residual", 0.0, [118.5] * 3),  # 0.299 * 200 + 0.587 * 100
        ("color_selectivo", "residual", -1.0, [37, 137, 237]),  # past grey, to the opposite colour
        ("black_bg", "alpha", -0.5, [50, 25, 0]),
        ("color_selectivo", "alpha", -1.0, [118.5] * 3),
    ],
)
def test_the_editor_is_equation_1(effect, form, ver, expected):
    np.testing.assert_allclose(edit(effect, form, [200, 100, 0], ver), expected, atol=1e-3)


def test_defocus_spreads_a_point_over_11_by_11():
    photo = np.zeros((1, 25, 25, 3), np.float32)
    photo[0, 12, 12] = 242
    expected = np.zeros_like(photo)
    expected[0, 7:18, 7:18] = 2
    np.testing.assert_allclose(EFFECTS["defocus"]()(photo), expected, atol=1e-4)


@given(st.sampled_from(EFFECTS.names), st.lists(st.integers(0, 255), min_size=3, max_size=3))
def test_the_figure_keeps_its_pixels(effect, pixel):
    np.testing.assert_allclose(edit(effect, "alpha", pixel, 1.0), pixel, atol=1e-3)


def test_the_defocused_backdrop_has_no_halo_of_the_figure():
    alpha = np.zeros((1, 600, 900, 1), np.float32)
    alpha[:, 200:400, 300:600] = 1
    photo = alpha * [255, 0, 0] + (1 - alpha) * [0, 0, 200]
    backdrop = EFFECTS["defocus"]().backdrop(tf.constant(photo, tf.float32), tf.constant(alpha)).numpy()
    assert backdrop[alpha[..., 0] == 0][:, 0].max() < 2


@pytest.mark.parametrize("name", EFFECTS.names)
def test_a_composed_sample_shows_its_effect_and_gives_its_figure_back(name):
    random = np.random.default_rng(0)
    photo, masks = scene(random)
    plain = tf.constant(np.asarray(photo.resize((224, 224)))[None] + random.normal(0, 6, (1, 224, 224, 1)), tf.float32)
    mask = np.asarray(masks["flower"].resize((224, 224)))[None, ..., None] > 127
    effect = EFFECTS[name]()
    sample = blend(plain, effect(plain), mask.astype(np.float32))
    assert effect.shown_in(sample)[0]
    assert not effect.shown_in(plain)[0]
    found = effect.read_back(sample).numpy() > 0.5
    assert (found & mask).sum() / (found | mask).sum() > (0.5 if name == "defocus" else 0.95)
