import functools

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from vegan_tf.editor import Editor
from vegan_tf.errors import VeganError
from vegan_tf.formats.model import ModelSettings
from vegan_tf.models.base import build_generator
from vegan_tf.models.resnet_generator import FoldedConv
from vegan_tf.registry import CRITICS, EFFECTS, GENERATORS
from vegan_tf.training.engine.cluster import Cluster
from vegan_tf.training.settings import make_settings
from vegan_tf.training.stages.imitation_step import ImitationStep

RECIPES = ["paper_1", "paper_2", "paper_3", "paper_4"]
settings_of = functools.partial(make_settings, inputs="photos", samples="samples", run_dir="run")


@pytest.fixture
def eagerly():
    """Tracing twelve steps would take far longer than taking them."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_has_the_papers_settings(recipe):
    s = settings_of(recipe=recipe)
    assert (s.size, s.batch_size, s.history, s.editor, s.binarization) == (224, 1, 50, "residual", "superpixels")
    assert (s.penalty_weight, s.critic_steps, s.learning_rate, s.critic_learning_rate) == (10, 5, 1e-4, 1e-4)
    assert (s.critic_weight, s.rounds, s.average, s.edge_critic) == (1, 0, 0, False)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_takes_real_steps_with_every_effect(recipe, random_resnet, eagerly):
    settings = settings_of(recipe=recipe, size=32, width=2, critic_width=2, backbone=random_resnet)
    generator, critic = build_generator(settings.model), CRITICS[settings.critic](settings.critic_width)
    generator.load_pretrained()
    generator.head.conv.bias.assign([0.5])  # so that no first VER lies wholly in Eq. 1's clipped range
    step = ImitationStep(generator, critic, Editor(EFFECTS["black_bg"](), "residual"), None, settings)
    photo, sample = tf.unstack(tf.cast(tf.random.stateless_uniform([2, 1, 32, 32, 3], [0, 0], 0, 255), tf.uint8))
    part = {"inputs": {"photo": photo}, "samples": {"photo": sample}, "mix": tf.constant([0.3]), "swap": tf.zeros([1])}
    strategy, first = tf.distribute.get_strategy(), [weight.numpy() for weight in generator.weights]

    for effect in ("black_bg", "white_bg", "color_selectivo", "defocus"):
        step.editor = Editor(EFFECTS[effect](), settings.editor)
        kernels = [generator.head.conv.kernel, critic.convs[0].kernel]
        before = [kernel.numpy() for kernel in kernels]
        scalars = strategy.run(step, args=((part,),))
        assert np.isfinite(list(scalars.values())).all()
        assert {name for name in scalars if "loss" in name} == {"loss/adversarial", "loss/generator", "loss/critic"}
        assert all((kernel.numpy() != old).any() for kernel, old in zip(kernels, before, strict=True)), effect
    assert all((weight.numpy() != old).any() for weight, old in zip(generator.weights, first, strict=True))


@pytest.mark.parametrize("recipe", ["paper_1", "paper_2", "paper_4"])
def test_a_generator_in_bfloat16_gives_nearly_the_same_ver_and_gradient(recipe):
    settings = settings_of(recipe=recipe, size=32, width=4).model
    plain, photos = (
        GENERATORS[settings.generator](settings),
        tf.random.stateless_uniform([2, 32, 32, 3], [0, 0], 0, 255),
    )
    with Cluster.join().scope("mixed_bfloat16"):
        mixed = GENERATORS[settings.generator](settings)
    plain(photos), mixed(photos)
    mixed.set_weights(plain.get_weights())

    def outcome(generator):
        with tf.GradientTape() as tape:
            ver = generator(photos)
            loss = tf.reduce_mean(ver * photos[..., :1])
        return np.ravel(ver), np.concatenate([np.ravel(g) for g in tape.gradient(loss, generator.trainable_variables)])

    for ours, exact in zip(outcome(mixed), outcome(plain), strict=True):
        assert 0.9 < np.corrcoef(ours, exact)[0, 1] < 1


def test_a_folded_convolution_is_the_convolution_and_then_the_batch_norm():
    arrays = {"conv.weight": np.array([1.0, 10.0]).reshape(1, 2, 1, 1)}
    norm = {"running_mean": 1.0, "running_var": 16.0, "weight": 2.0, "bias": -3.0}
    conv, pixel = FoldedConv(1, 1, 1), tf.constant([[[[5.0, 2.0]]]])
    conv(pixel)
    conv.load(arrays | {f"norm.{name}": np.array([value]) for name, value in norm.items()}, "conv", "norm")
    assert conv(pixel).numpy().item() == pytest.approx((25 - 1) / 4 * 2 - 3, abs=1e-4)


def test_another_backbone_in_place_of_the_resnet_is_named(tmp_path):
    safetensors.numpy.save_file({"embeddings.cls_token": np.zeros(3)}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text("{}")
    generator = build_generator(ModelSettings(generator="resnet", size=32, width=2, backbone=str(tmp_path)))
    with pytest.raises(VeganError, match="not a ResNet-18"):
        generator.load_pretrained()
