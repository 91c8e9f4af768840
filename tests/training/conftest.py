import os

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from PIL import Image

from vegan_tf import train
from vegan_tf.data.scenes import write_scenes
from vegan_tf.training import trainer
from vegan_tf.training.engine.cluster import Cluster
from vegan_tf.training.run.folder import RunFolder


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), inputs=16, samples=8, tests=4, catalogue=20)


@pytest.fixture(scope="session")
def tiny(scenes, tiny_backbone):
    """Settings of a whole run that takes seconds."""
    return {
        "inputs": scenes / "inputs",
        "samples": scenes / "flower_on_black",
        "backbone": tiny_backbone,
        "route": "subject",
        "figure_size": 56,
        "size": 56,
        "label_size": 56,
        "width": 8,
        "critic_width": 4,
        "batch_size": 4,
        "imitation_steps": 40,
        "learning_rate": 0.003,
        "average": 0.8,
        "rounds": 1,
        "last_round_steps": 40,
        "round_batch_size": 4,
        "history": 6,
        "checkpoint_steps": 10,
    }


@pytest.fixture(scope="session")
def as_flags():
    return lambda settings, **more: [f"--{name}={value}" for name, value in {**settings, **more}.items()]


@pytest.fixture(scope="session")
def finished(tiny, scenes, tmp_path_factory, command, as_flags):
    """The folder of an unbroken run with the tiny settings."""
    run = tmp_path_factory.mktemp("finished")
    watched = {"validation": scenes / "test/images", "validation_masks": scenes / "test/flower_masks"}
    # Tests that train in this process fill the common cache without oneDNN, which rounds differently.
    own_cache = {**os.environ, "VEGAN_CACHE_DIR": str(tmp_path_factory.mktemp("own_cache"))}
    done = command("vegan_train", *as_flags(tiny, run_dir=run, **watched), env=own_cache)
    assert done.returncode == 0, done.stderr
    return run


@pytest.fixture(scope="session")
def weights_of():
    return lambda run: safetensors.numpy.load_file(run / "export/1/assets.extra/vegan/weights.safetensors")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """One device, and a cache of its own."""
    monkeypatch.setenv("VEGAN_CACHE_DIR", str(tmp_path / "cache"))
    return Cluster(tf.distribute.get_strategy())


@pytest.fixture
def folder(tmp_path):
    """Three plain photos of levels 50, 100 and 150."""
    (tmp_path / "photos").mkdir()
    for level in (50, 100, 150):
        Image.new("RGB", (900, 300), (level,) * 3).save(tmp_path / f"photos/{level:03d}.png")
    return tmp_path / "photos"


@pytest.fixture(scope="session")
def discs(tmp_path_factory):
    """Red discs on blue-green grounds, which the tiny backbone can tell apart, in `photos` and `masks`."""
    folder, random = tmp_path_factory.mktemp("discs"), np.random.default_rng(0)
    for number in range(12):
        inside = np.hypot(*(np.mgrid[:112, :112] - random.uniform(36, 76, (2, 1, 1)))) < random.uniform(22, 32)
        pixels = np.where(inside[..., None], [220, 40, 40], random.uniform([0, 90, 90], [60, 200, 200]))
        for kind, picture in {"photos": pixels, "masks": inside * 255}.items():
            (folder / kind).mkdir(exist_ok=True)
            Image.fromarray(picture.astype(np.uint8)).save(folder / kind / f"{number:02d}.png")
    return folder


@pytest.fixture(scope="session")
def train_unexported():
    """`train` without its review and its export, which take longer than a tiny run's steps. It returns the model."""

    def run(**settings):
        models = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(trainer, "write_review", lambda *_: None)
            patch.setattr(RunFolder, "write_export", lambda _, model: models.append(model))
            train(**settings)
        return models[0]

    return run
