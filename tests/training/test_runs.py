"""Whole runs of `vegan_train`: broken off, distributed, and pointed at the wrong things."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vegan_tf import VeganError, train
from vegan_tf.formats.export import is_whole

TRAIN = Path(sys.executable).with_name("vegan_train")


def start(arguments, **options):
    return subprocess.Popen([TRAIN, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def kill_at(checkpoint, *processes):
    deadline = time.monotonic() + 500
    while not checkpoint.exists() and processes[0].poll() is None and time.monotonic() < deadline:
        time.sleep(0.002)
    for process in processes:
        process.kill()
    errors = [process.communicate()[1] for process in processes]
    assert checkpoint.parent.exists(), errors
    return errors


def last_step(run, stage):
    return max(int(path.stem.split("-")[1]) for path in (run / "checkpoints").glob(f"{stage}-[0-9]*"))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def assert_same_weights(found, expected, tolerance):
    assert found.keys() == expected.keys()
    assert max(np.abs(found[name] - expected[name]).mean() for name in expected) <= tolerance


def test_a_run_killed_in_each_stage_ends_with_the_same_weights(
    tiny, as_flags, command, finished, weights_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("VEGAN_CACHE_DIR", str(tmp_path / "cache"))
    run = tmp_path / "run"
    arguments = as_flags(tiny, run_dir=run)
    kill_at(run / "checkpoints/0-20.safetensors", start(arguments))
    step = last_step(run, 0)
    cut_off = run / f"checkpoints/0-{step}.safetensors"
    cut_off.write_bytes(cut_off.read_bytes()[:-9])

    (second,) = kill_at(run / "checkpoints/1-10.safetensors", start(arguments))
    assert f"{cut_off} is damaged" in second
    assert f"resuming imitation at step {step - 10}" in second

    third = command(
        "vegan_train", f"--run_dir={run}", env={**os.environ, "VEGAN_CACHE_DIR": str(tmp_path / "new cache")}
    )
    assert "resuming round_1 at step" in third.stderr
    assert "training on " in third.stderr
    assert_same_weights(weights_of(run), weights_of(finished), 0)


def test_two_replicas_learn_what_one_does(tiny, as_flags, finished, weights_of, tmp_path):
    program = """
import tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
from vegan_tf.training.engine.cluster import Cluster
assert Cluster.join().replicas == 2
from vegan_tf.cli.train import main
main()
"""
    subprocess.run([sys.executable, "-c", program, *as_flags(tiny, run_dir=tmp_path)], check=True)
    assert_same_weights(weights_of(tmp_path), weights_of(finished), 1e-4)


def test_two_workers_survive_a_kill_and_learn_what_one_does(tiny, as_flags, finished, weights_of, tmp_path):
    run = tmp_path / "run"

    def start_workers():
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, other)]}
        configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": i}}) for i in (0, 1)]
        env = {**os.environ, "VEGAN_CACHE_DIR": str(tmp_path / "cache")}
        return [start(as_flags(tiny, run_dir=run), env={**env, "TF_CONFIG": config}) for config in configs]

    kill_at(run / "checkpoints/0-20.safetensors", *reversed(start_workers()))
    step = last_step(run, 0)
    workers = start_workers()
    try:
        errors = [worker.communicate(timeout=500)[1] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()

    assert [worker.returncode for worker in workers] == [0, 0], errors
    assert step >= 20
    assert all(f"resuming imitation at step {step}" in text for text in errors)
    assert os.listdir(run / "export") == ["1"]
    assert len(os.listdir(run / "logs/round_1")) == 1
    assert_same_weights(weights_of(run), weights_of(finished), 1e-4)


def test_tensorboard_gets_losses_previews_and_iou(finished):
    events = EventAccumulator(str(finished / "logs/imitation"), {"tensors": 0}).Reload()
    expected = {"loss/generator", "loss/critic", "critic/penalty", "figure_area", "validation/iou", "input, VER, edit"}
    assert expected <= set(events.Tags()["tensors"])
    assert [event.step for event in events.Tensors("validation/iou")] == [10, 20, 30, 40]


def test_the_saved_settings_name_the_same_finished_run(finished, command):
    before = snapshot(finished)
    again = command("vegan_train", f"--flagfile={finished / 'settings.flags'}")
    assert again.stdout.strip() == str(finished / "export/1")
    assert snapshot(finished) == before


def test_a_run_folder_refuses_other_settings_and_other_photos(finished, tiny, scenes, tmp_path):
    before = snapshot(finished)
    with pytest.raises(VeganError, match=r"made with --seed=0 \(now 1\)"):
        train(**tiny, run_dir=finished, seed=1)
    shutil.copytree(scenes / "inputs", tmp_path / "moved")
    assert train(**{**tiny, "inputs": tmp_path / "moved"}, run_dir=finished) == str(finished / "export/1")
    shutil.copy(scenes / "test/images/0000.png", tmp_path / "moved/0003.png")
    with pytest.raises(VeganError, match=r"other files as --inputs: 0003\.png has changed"):
        train(**{**tiny, "inputs": tmp_path / "moved"}, run_dir=finished)
    assert snapshot(finished) == before


def test_an_export_that_lacks_a_file_is_written_again_and_nothing_is_lost_before(finished, weights_of, tmp_path):
    run = shutil.copytree(finished, tmp_path / "run")
    (run / "export/.partial-0").mkdir()
    (run / "export/1/variables").rename(run / "export/.partial-0/variables")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("vegan_tf.training.run.folder.export_model", lambda *_: 1 / 0)
        train(run_dir=run)
    assert (run / "export/.partial-0/variables").exists()

    assert train(run_dir=run) == str(run / "export/1")
    assert sorted(os.listdir(run / "export")) == ["1", "1.old"]
    assert is_whole(str(run / "export/1"))
    assert_same_weights(weights_of(run), weights_of(finished), 0)


def test_a_second_run_on_one_folder_is_refused(tiny, as_flags, command, tmp_path):
    with filelock.FileLock(tmp_path / ".lock"):
        second = command("vegan_train", *as_flags(tiny, run_dir=tmp_path))
    assert second.returncode == 1
    assert second.stderr.splitlines() == [
        f"vegan_train: another run is using {tmp_path}; wait for it, or name another --run_dir"
    ]
