"""What training learns, and how it stops when it cannot."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import tensorflow as tf
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vegan_tf import Segmenter, VeganError, evaluate, storage, train
from vegan_tf.data.scenes import write_scenes
from vegan_tf.formats.export import is_whole
from vegan_tf.models.saving import load_model

ROOT = Path(__file__).parents[2]


def test_the_samples_decide_which_figure_is_imitated(tmp_path):
    scenes = write_scenes(tmp_path, inputs=48, samples=12, tests=8)
    settings = {"inputs": scenes / "inputs", "samples": scenes / "flower_on_black", "label_size": 224, "rounds": 1}
    settings["route"] = "subject"
    model = Segmenter.load(train(**settings, imitation_steps=150, last_round_steps=100, run_dir=tmp_path / "run"))

    def iou(figure):
        return evaluate(model, images=scenes / "test/images", masks=scenes / f"test/{figure}_masks").iou

    assert iou("flower") > 0.75  # an untrained model's masks are empty: 0
    assert iou("product") < 0.05


def test_the_example_flagfile_runs_from_a_checkout(scenes, tiny_backbone, tmp_path):
    shutil.copytree(scenes, tmp_path / "demo/scenes")
    line = [ROOT / "bin/vegan_train", "--effect=black_bg", f"--flagfile={ROOT / 'examples/black_bg.flags'}"]
    trial = ["--steps=2", "--rounds=0", f"--backbone={tiny_backbone}"]
    done = subprocess.run([*line, *trial], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "runs/example/export/1\n", done.stderr
    assert "untrained" in done.stderr
    assert not load_model(tmp_path / "runs/example").settings.trained


def test_an_outside_effect_and_critic_train_and_the_export_needs_neither(tiny, scenes, as_flags, command, tmp_path):
    composed = {"samples": scenes / "test/images", "sample_masks": scenes / "test/flower_masks"}
    outside = {"import_module": ROOT / "examples/sepia.py", "effect": "sepia", "critic": "pooled"}
    done = command("vegan_train", *as_flags(tiny, **composed, **outside, steps=2, rounds=0, run_dir=tmp_path))
    assert done.returncode == 0, done.stderr
    photo = scenes / "inputs/0000.png"
    assert Segmenter.load(tmp_path)(photo).mask.shape == (256, 256)
    served = tf.saved_model.load(tmp_path / "export/1").signatures["edit"](image_bytes=[photo.read_bytes()])
    assert tf.io.decode_image(served["edit_bytes"][0]).shape == (256, 256, 3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learning_rate": 1e30}, "NaN"),
        ({"learning_rate": 0.1, "average": 0, "border_weight": 1000, "cut_weight": 0}, "collapsed to empty"),
    ],
)
def test_a_run_that_goes_wrong_says_why_and_exports_nothing(tiny, tmp_path, settings, cause):
    with pytest.raises(VeganError, match=f"{cause}.*try"):
        train(**tiny | settings, critic_weight=0, likeness_weight=0, run_dir=tmp_path)
    assert not (tmp_path / "export").exists()


def test_a_run_lives_on_a_gfile_url_and_can_start_from_another(tiny, scenes, tmp_path):
    truth = {"inputs": scenes / "test/images", "input_masks": scenes / "test/flower_masks", "imitation_steps": 0}
    first = train(**{**tiny, **truth}, run_dir=f"file://{tmp_path}/first")
    still = {**tiny, **truth, "round_learning_rate": 0, "last_round_steps": 1}
    second = train(**still, start_from=f"file://{tmp_path}/first", seed=5, run_dir=f"file://{tmp_path}/second")
    for one, other in zip(load_model(first).own_weights, load_model(second).own_weights, strict=True):
        np.testing.assert_array_equal(one.numpy(), other.numpy())


def test_samples_of_another_effect_stop_the_run_and_name_it(tiny, scenes, tmp_path):
    with pytest.raises(VeganError, match=r"only 0 of 8 photos .* did you mean --effect=black_bg\?"):
        train(**tiny, effect="white_bg", run_dir=tmp_path)
    (tmp_path / "plain").mkdir()
    Image.fromarray(skimage.data.immunohistochemistry()).save(tmp_path / "plain/slide.png")
    with pytest.raises(VeganError, match="plain photos need --sample_masks"):
        train(**{**tiny, "samples": tmp_path / "plain"}, run_dir=tmp_path)
    assert not (tmp_path / "run.json").exists()


def test_a_cache_too_small_is_refused_before_any_work(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("VEGAN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(10**9, 0, 5 * 10**6))
    with pytest.raises(VeganError, match=r"the cache needs .* set VEGAN_CACHE_DIR"):
        train(**{**tiny, "size": 448}, run_dir=tmp_path / "run")
    assert sorted(os.listdir(tmp_path / "cache")) == [".jobs", "records"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"effect": "blak_bg"}, "unknown effect 'blak_bg'; did you mean black_bg?"),
        ({"efect": "black_bg"}, "unknown flag '--efect'; did you mean --effect?"),
        ({"recipe": "paper"}, "unknown recipe 'paper'"),
        ({"batch_size": 0}, "--batch_size must lie between 1 and"),
        ({"inputs": "absent"}, "absent is not a folder"),
        ({"samples": "empty"}, "there are no photos in empty"),
        ({"backbone": ""}, "cannot download facebook/dinov2-small"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tiny, as_flags, command, tmp_path, flags, message):
    (tmp_path / "empty").mkdir()
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    done = command("vegan_train", *as_flags(tiny, **flags, run_dir="run"), cwd=tmp_path, env=offline)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert message in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("effect", ["black_bg", "defocus"])
def test_the_adversarial_recipe_has_no_loss_but_the_papers(tiny, tmp_path, train_unexported, effect):
    short = {"steps": 3, "rounds": 0, "size": 84, "history": 0, "screen": False}
    model = train_unexported(**tiny | short, recipe="adversarial", effect=effect, run_dir=tmp_path)
    logged = EventAccumulator(str(tmp_path / "logs/imitation")).Reload().Tags()["tensors"]
    losses = {tag.removeprefix("loss/") for tag in logged if tag.startswith("loss/")}
    assert losses == {"adversarial", "critic", "generator", "guesses"}
    # Each patch has decided alone: changing one leaves the others' logits as they were.
    features = {name: array.numpy() for name, array in model.encode(tf.zeros([1, 84, 84, 3])).items()}
    before = model.drafts(None, features, finest=False)[-1]
    features["layers"][0, 0, 0] *= -1
    changed = np.argwhere(model.drafts(None, features, finest=False)[-1] != before)
    assert len(changed) == 4 and changed.max() == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"jitter": 0.1}, "--jitter and --turn cannot"),
        ({"patchwise": True, "batch_size": 2}, "--batch_size of 4"),
        ({"patchwise": True, "recipe": "paper_4", "backbone": "", "rounds": 0}, "has no patches"),
    ],
)
def test_a_view_that_the_generator_cannot_take_is_refused(tiny, tmp_path, settings, message):
    with pytest.raises(VeganError, match=message):
        train(**tiny | settings, run_dir=tmp_path)


def test_tensorflow_gets_only_ascii_paths_on_windows(tiny, tmp_path, monkeypatch):
    """A link stands in for Windows' short name, and TensorFlow's file functions fail here as they do there."""
    (home := tmp_path / "José").mkdir()
    (tmp_path / "JOS~1").symlink_to(home)
    monkeypatch.setenv("VEGAN_CACHE_DIR", str(home / "cache"))
    monkeypatch.setattr(storage, "_IS_WINDOWS", True)
    monkeypatch.setattr(storage, "_short_name", lambda path: str(path).replace("José", "JOS~1"))
    places = [(tf.data, "TFRecordDataset"), (tf.io, "TFRecordWriter"), (tf.summary, "create_file_writer")]
    called = set()
    for owner, name in (*places, (tf.compat.v1.io, "tf_record_iterator"), (tf.saved_model, "save")):

        def narrow(*arguments, name=name, function=getattr(owner, name), **options):  # noqa: B008
            paths = repr([argument for argument in arguments if isinstance(argument, str | bytes | list)])
            assert "JOS~1" in paths and "Jos" not in paths
            called.add(name)
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, narrow)
    assert is_whole(train(**tiny | {"rounds": 0}, steps=1, run_dir=home / "run")) and len(called) == 5
    with pytest.raises(VeganError, match="only ASCII letters"):
        storage.for_tensorflow(tmp_path / "日本")
