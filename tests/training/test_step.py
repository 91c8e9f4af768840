"""The losses against closed forms."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vegan_tf.models.small_critic import SmallCritic
from vegan_tf.registry import EFFECTS
from vegan_tf.training.stages import losses
from vegan_tf.training.stages.framing import random_views, reframed, viewed
from vegan_tf.training.stages.imitation_step import gradient_penalty, placeless


@given(st.floats(0.1, 3), st.floats(0, 1))
def test_the_penalty_and_its_gradient_match_the_closed_form(weight, mix):
    # For D(x) = w |x|^2 / 2 the slope is w |x|; here x = (3, 4) (1 + mix), so |x| = 5 (1 + mix).
    w, edit, length = tf.Variable(weight), tf.constant([[[[3.0, 4.0]]]]), 5 * (1 + mix)
    with tf.GradientTape() as tape:
        penalty = gradient_penalty(lambda x: w * tf.reduce_sum(x**2, [1, 2, 3]) / 2, 2 * edit, edit, tf.constant([mix]))
    assert penalty[0].numpy() == pytest.approx((weight * length - 1) ** 2, abs=1e-3, rel=1e-4)
    assert tape.gradient(penalty, w).numpy() == pytest.approx(2 * (weight * length - 1) * length, abs=1e-3, rel=1e-4)


def test_the_penalty_reaches_every_kernel_of_the_critic():
    keras.utils.set_random_seed(0)
    critic, pictures = SmallCritic(4), tf.random.uniform([2, 2, 56, 56, 3], 0, 255)
    samples, edits = (critic.view(each) for each in pictures)
    critic(edits)
    kernels = [weight for weight in critic.trainable_variables if weight.ndim > 1]
    with tf.GradientTape() as tape:
        penalty = tf.reduce_sum(gradient_penalty(critic, samples, edits, tf.constant([0.3, 0.8])))
    # The slope is linear in each kernel of a leaky ReLU network, so kernel . gradient is the same for all of them.
    products = [tf.reduce_sum(g * k).numpy() for g, k in zip(tape.gradient(penalty, kernels), kernels, strict=True)]
    assert abs(products[0]) > 1e-3
    np.testing.assert_allclose(products, products[0], rtol=1e-3)


def halves(left, right, side=4):
    return tf.constant([[[left] * (side // 2) + [right] * (side // 2)] * side], tf.float32)


def test_the_cut_is_zero_between_unlike_tokens_and_one_for_no_split():
    tokens = halves([1, 0], [0, 1])
    assert losses.normalized_cut(halves([1], [0]), tokens)[0].numpy() == pytest.approx(0, abs=1e-5)
    assert losses.normalized_cut(halves([0.5], [0.5]), tokens)[0].numpy() == pytest.approx(1, abs=1e-5)


def test_likeness_is_the_mean_cosine_to_the_three_nearest_samples():
    descriptors = tf.constant([[1, 0], [0.6, 0.8], [0.8, 0.6], [0, 1]])
    alike = losses.likeness(halves([1], [0]), halves([1, 0], [0, 1]), descriptors)
    assert alike[0].numpy() == pytest.approx((1 + 0.8 + 0.6) / 3)


def test_a_gradient_at_edges_leaves_the_interior_and_the_area_alone():
    logits = halves([2], [-2], side=8)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        alpha = tf.sigmoid(losses.at_edges(logits))
        area, top = tf.reduce_sum(alpha), tf.reduce_sum(alpha[:, :4])
    np.testing.assert_allclose(alpha, tf.sigmoid(logits))
    np.testing.assert_allclose(tape.gradient(area, logits), 0, atol=1e-3)
    assert np.flatnonzero(np.abs(tape.gradient(top, logits)[0, 0, :, 0])).tolist() == [3, 4]


def test_unlabelled_pixels_carry_no_loss():
    logits, weights = halves([0], [3]), halves([1], [0])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = losses.mask_loss(logits, halves([1], [0.5], side=8), tf.repeat(tf.repeat(weights, 2, 1), 2, 2))
    # Eight labelled pixels of alpha 1/2, all figure: their cross-entropy is ln 2, and their soft IoU (4 + 1) / (8 + 1).
    assert loss[0].numpy() == pytest.approx(np.log(2) / 2 + 4 / 9)
    assert not tape.gradient(loss, logits)[0, :, 2:].numpy().any()
    assert losses.mask_loss(logits, weights, 0 * weights)[0].numpy() == 0


def test_a_sample_is_scaled_about_its_centre_to_the_size_that_is_drawn():
    alpha = np.zeros((2, 80, 80, 1), np.float32)
    alpha[:, 10:50, 30:70] = 1
    pictures, moved = reframed(alpha * np.float32([200, 100, 0]), alpha, tf.constant([1 / 32, 7 / 8]))
    np.testing.assert_allclose(np.mean(moved, axis=(1, 2, 3)), [0.09, 0.36], atol=0.005)
    assert Image.fromarray(moved[0, ..., 0].numpy() > 0.5).getbbox() == (38, 18, 62, 42)
    np.testing.assert_allclose(pictures, moved * [200, 100, 0], atol=0.01)


@given(st.integers(0, 1000), st.floats(0, 0.4))
def test_jitter_crops_a_picture_and_its_alpha_alike_and_mirrors_some(seed, most):
    ramp = np.broadcast_to(np.arange(101, dtype=np.uint8)[:, None], (32, 101, 101, 1))
    rows = {"photo": tf.constant(ramp.repeat(3, axis=3)), "alpha": tf.constant(ramp)}
    rows = viewed(rows, random_views(np.random.default_rng(seed), 32, 101, most, turn=False))
    np.testing.assert_array_equal(rows["photo"][..., :1], rows["alpha"])
    ends = rows["alpha"].numpy()[:, 50, [1, -2], 0]
    assert 0 < np.sum(ends[:, 0] > ends[:, 1]) < 32
    assert np.abs(np.sort(ends) - [0, 100]).max() < 100 * most + 1.01


def test_a_turn_keeps_every_point_as_far_from_the_centre_and_takes_all_angles():
    y, x = np.mgrid[-20:21, -20:21].astype(np.float32)
    places = tf.constant(np.broadcast_to(np.dstack([x, y]), (64, 41, 41, 2)))
    turned = viewed({"photo": places}, random_views(np.random.default_rng(0), 64, 41, 0, turn=True))["photo"].numpy()
    inside = np.hypot(x, y) < 19
    assert np.abs(np.linalg.norm(turned, axis=-1) - np.hypot(x, y))[:, inside].max() < 1e-3
    assert np.histogram(np.arctan2(*turned[:, 20, 30].T), 8, (-np.pi, np.pi))[0].all()


def test_placeless_features_keep_what_a_photo_shows_and_lose_where():
    random = np.random.default_rng(0)
    shown, places = random.normal(size=(4, 3, 3, 5)), random.normal(size=(3, 3, 5))
    shown, places = shown - shown.mean(axis=0) + 7, places - places.mean(axis=(0, 1))
    rows = placeless({"photo": tf.ones([4, 6, 6, 3]), "layers": tf.constant(shown + places, tf.float32)})
    np.testing.assert_allclose(rows["layers"], shown, atol=1e-5)
    np.testing.assert_array_equal(rows["photo"], np.ones([4, 6, 6, 3]))


@pytest.mark.parametrize("name", ["black_bg", "white_bg", "color_selectivo", "defocus"])
def test_an_effect_leaves_next_to_no_trace(name):
    effect, photos = EFFECTS[name](), tf.random.stateless_uniform([1, 64, 64, 3], [0, 0], 0, 255)
    before, after = (np.mean(effect.trace(pictures)) for pictures in (photos, effect(photos)))
    assert before > 2 and after < (0.5 if name == "defocus" else 1e-4)  # blurred noise keeps a level of detail
