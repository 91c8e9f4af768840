"""Whole runs that learn a particular figure, from samples and from examples."""

import logging
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from vegan_tf import Review, VeganError, train
from vegan_tf.training.run.folder import RunFolder


@pytest.fixture
def unexported(monkeypatch):
    models = []
    monkeypatch.setattr(RunFolder, "write_export", lambda _, model: models.append(model))
    return models


@pytest.mark.parametrize("route", ["auto", "subject"])
def test_examples_teach_without_samples_and_are_scored(tiny, discs, tmp_path, unexported, route, caplog):
    caplog.set_level(logging.INFO, "vegan_tf")
    for kind in ("photos", "masks"):
        shutil.copytree(discs / kind, tmp_path / kind, ignore=shutil.ignore_patterns("0[4-9].png", "1*"))
    scribble = np.array(Image.open(tmp_path / "masks/00.png"))
    scribble[np.arange(112) % 28 > 13] = 128
    Image.fromarray(scribble).save(tmp_path / "masks/00.png")
    given = {"inputs": discs / "photos", "samples": None, "route": route, "figure_steps": 60, "size": 112}
    train(**tiny | given, examples=tmp_path / "photos", example_masks=tmp_path / "masks", run_dir=tmp_path / "run")

    review = Review.load(tmp_path / "run")
    assert review.route == {"auto": "figure"}.get(route, route)
    assert ("learning the particular figure that the examples show" in caplog.text) == (route == "auto")
    assert review.held_out_iou > 0.5
    assert not {f"{number:02d}.png" for number in range(4)} & set(review.worth_marking)
    photo, mask = (np.asarray(Image.open(discs / kind / "11.png")) for kind in ("photos", "masks"))
    found = unexported[0](tf.constant(photo[None], tf.float32)).numpy()[0, ..., 0] > 0
    assert np.sum(found & (mask > 127)) / np.sum(found | (mask > 127)) > 0.6


def test_a_run_whose_samples_are_not_in_its_inputs_says_so(scenes, discs, tmp_path, unexported, caplog):
    given = {"inputs": discs / "photos", "samples": scenes / "flower_on_black", "size": 168, "figure_size": 168}
    train(**given, route="figure", figure_steps=30, run_dir=tmp_path / "run")
    assert "has probably taken the wrong figure" in caplog.text
    assert Review.load(tmp_path / "run").quality < 0.3


def test_examples_that_mark_nothing_are_refused(tiny, discs, tmp_path):
    for number in range(12):
        Image.new("L", (112, 112)).save(tmp_path / f"{number:02d}.png")
    given = {"inputs": discs / "photos", "samples": None, "route": "auto", "examples": discs / "photos"}
    with pytest.raises(VeganError, match="no mask of --examples marks a figure"):
        train(**tiny | given, example_masks=tmp_path, run_dir=tmp_path.parent / "unmarked")
