import pytest
import safetensors.numpy

from vegan_tf.data.scenes import write_scenes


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
    done = command("vegan_train", *as_flags(tiny, run_dir=run, **watched))
    assert done.returncode == 0, done.stderr
    return run


@pytest.fixture(scope="session")
def weights_of():
    return lambda run: safetensors.numpy.load_file(run / "export/1/assets.extra/vegan/weights.safetensors")
