"""What users stored with each format version still opens. Never write the fixtures again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from vegan_tf import Segmenter, train
from vegan_tf.data.records import decode_map, decode_photo, read_records
from vegan_tf.flagfiles import read_flagfile


@pytest.fixture(params=[1, 2])
def stored(request):
    return Path(__file__).parent / f"fixtures/format_{request.param}"


def assert_is_the_stored_mask(stored, mask, name="plain_mask.png"):
    expected = np.asarray(Image.open(stored / name)) > 0
    assert (expected & (mask > 0)).sum() / (expected | (mask > 0)).sum() > 0.95


def plain_mask(model, photo):
    """Without the step that follows the photo's edges, which is the release's and not the model's."""
    return Segmenter.load(model, follow_edges=False)(photo).mask


def test_the_records_hold_their_photos_and_masks(stored):
    records = read_records([str(stored / "records/part-00000-of-00001.tfrecord")])
    assert records.names == ["0.png", "1.png", "2.png", "3.png"]
    *_, last = records.dataset()
    assert np.abs(decode_photo(last).numpy() - np.asarray(Image.open(stored / "photo.png"), float)).mean() < 3
    assert np.unique(decode_map(last["mask"])).tolist() == [0, 255]


@pytest.mark.parametrize("model", ["run", "run/export/1"])
def test_the_run_and_its_export_segment_as_they_did(stored, model):
    assert_is_the_stored_mask(stored, plain_mask(stored / model, stored / "photo.png"))


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_a_paper_recipes_export_segments_as_it_did_and_is_converted_once(stored, monkeypatch):
    Segmenter.load(stored / "paper")
    monkeypatch.setattr("vegan_tf.runtime.model.import_tensorflow", None)
    assert_is_the_stored_mask(stored, plain_mask(stored / "paper", stored / "photo.png"), "plain_paper_mask.png")


def test_the_export_serves_as_it_did(stored):
    serve = tf.saved_model.load(stored / "run/export/1").signatures["serving_default"]
    reply = serve(image_bytes=[(stored / "photo.png").read_bytes()])
    assert_is_the_stored_mask(stored, tf.io.decode_png(reply["mask_bytes"][0]).numpy()[..., 0], "expected_mask.png")


def test_the_run_goes_on_from_its_checkpoints(stored, tiny_backbone, tmp_path, monkeypatch):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("export"))
    monkeypatch.chdir(tmp_path)
    settings = dict(flag[2:].split("=") for flag in read_flagfile("run/settings.flags"))
    export = train(**settings | {"backbone": tiny_backbone})
    assert [path.name for path in tmp_path.glob("run/logs/*")] == ["review"]  # no stage was trained again
    assert_is_the_stored_mask(stored, plain_mask(export, "photo.png"))


@pytest.mark.parametrize("stored", [2], indirect=True)
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-3), (True, 0.05)])
def test_the_exports_graphs_and_weights_give_the_ver_that_they_did(stored, int8, tolerance):
    look = Segmenter.load(stored / "run", int8=int8).look(stored / "photo.png")
    np.testing.assert_allclose(look.ver, np.load(stored / "expected_ver.npy"), atol=tolerance)


@pytest.mark.parametrize("stored", [2], indirect=True)
@pytest.mark.parametrize("binarization", ["threshold", "bilateral", "superpixels"])
def test_a_model_with_its_own_generator_and_effect_needs_neither_module(stored, binarization):
    photo = np.full((64, 64, 3), (20, 200, 60), np.uint8)
    photo[16:48, 16:48] = (220, 30, 40)  # the generator finds what is red, and the effect halves the rest
    edit = Segmenter.load(stored / "own_modules", binarization=binarization)(photo).edit()
    assert (edit.getpixel((32, 32)), edit.getpixel((2, 2))) == ((220, 30, 40), (10, 100, 30))


@pytest.mark.parametrize(
    ("stored", "model", "absent"), [(2, "own_modules", 1), (3, "model", 0.125)], indirect=["stored"]
)
def test_a_model_knows_how_often_its_figure_is_absent_from_version_3_on(stored, model, absent):
    segmenter = Segmenter.load(stored / model)
    assert segmenter.settings.absent == absent
    if absent < 1:
        empty = segmenter(np.full((64, 64, 3), (20, 200, 60), np.uint8))
        assert empty.score == pytest.approx(0.5 * 10 / np.log(1e6), abs=0.01)  # its logit for this green is -10
