import numpy as np
import pytest
import scipy.signal
import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.models.convolution import Conv
from vegan_tf.models.paper_critics import FullImageCritic, NormedCritic, PatchCritic


def seen_by(score, size):
    """The height and width of the part of a picture on which `score` depends."""
    picture = tf.random.stateless_normal([1, size, size, 3], [0, 0])
    with tf.GradientTape() as tape:
        tape.watch(picture)
        value = score(picture)
    seen = np.any(tape.gradient(value, picture)[0], axis=-1)
    return seen.any(axis=1).sum(), seen.any(axis=0).sum()


def test_a_patch_sees_70_by_70_pixels():
    critic = PatchCritic(4)
    assert seen_by(lambda picture: critic.patch_scores(picture)[0, 13, 13], 224) == (70, 70)


@pytest.mark.parametrize(("side", "depth"), [(16, 2), (32, 3), (64, 4), (224, 4)])
def test_the_normed_critic_ignores_contrast_and_leaves_four_cells_a_side(side, depth):
    critic, pictures = NormedCritic(8), 50 * tf.random.stateless_normal([2, side, side, 3], [0, 0])
    np.testing.assert_allclose(critic(3 * pictures), critic(pictures), atol=0.01)
    assert critic.score.kernel.shape[0] == (side // 2**depth) ** 2 * 8 * 2 ** (depth - 1)
    assert abs(critic(pictures)[0] - critic(pictures[:1])[0]) < 1e-4


def test_the_full_image_critic_sees_every_pixel():
    assert seen_by(FullImageCritic(4), 224) == (224, 224)


def test_a_picture_too_small_for_one_patch_is_refused():
    with pytest.raises(VeganError, match="at least 24"):
        PatchCritic(4)(tf.zeros([1, 16, 16, 3]))


ROUTES = [(64, 3, 1, True), (64, 3, 1, False), (64, 4, 1, False), (1, 7, 3, True), (1, 4, 1, False), (5, 3, 1, True)]


@pytest.mark.parametrize(("filters", "side", "margin", "mirror"), ROUTES)
def test_every_route_of_a_convolution_gives_scipys_result(filters, side, margin, mirror):
    maps = np.random.default_rng(0).normal(size=(2, 13, 18, 64)).astype(np.float32)
    conv = Conv(filters, side, margin=margin, mirror=mirror)
    result = conv(maps).numpy()
    padded = np.pad(maps, [(0, 0), (margin, margin), (margin, margin), (0, 0)], "reflect" if mirror else "constant")
    expected = scipy.signal.correlate(padded, conv.kernel.numpy()[None, ..., -1], "valid")
    np.testing.assert_allclose(result[..., -1:], expected, atol=2e-5)


def test_the_penaltys_gradient_is_that_of_plain_tensorflow_layers():
    critic = PatchCritic(16)
    pictures = tf.random.stateless_normal([1, 96, 96, 3], [0, 0])
    critic(pictures)

    def plain(maps):
        for conv in critic.convs:
            maps = tf.nn.conv2d(maps, conv.kernel, conv.strides, [[0, 0], [1, 1], [1, 1], [0, 0]]) + conv.bias
            scores, maps = maps, tf.nn.leaky_relu(maps, 0.2)
        return tf.reduce_mean(scores)

    def gradients(score):
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                inner.watch(pictures)
                value = score(pictures)
            slope = tf.norm(inner.gradient(value, pictures))
        return outer.gradient(slope, [conv.kernel for conv in critic.convs])

    for ours, expected in zip(gradients(critic), gradients(plain), strict=True):
        assert np.linalg.norm(ours - expected) < 0.01 * np.linalg.norm(expected)
