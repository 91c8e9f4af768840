"""Recipes as lists of stages, and what a round learns from each source of labels."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from vegan_tf import VeganError
from vegan_tf.data.entries import find_entries
from vegan_tf.data.records import write_records
from vegan_tf.models.base import build_generator
from vegan_tf.models.saving import save_model
from vegan_tf.training.cache import encoded, int8_features
from vegan_tf.training.cache.photo_set import PhotoSet
from vegan_tf.training.cache.photo_tables import array_table
from vegan_tf.training.labels.previous import Previous
from vegan_tf.training.labels.source import Labelled
from vegan_tf.training.labels.surest import Surest
from vegan_tf.training.labels.true_masks import TrueMasks
from vegan_tf.training.recipe import stages_of
from vegan_tf.training.settings import make_settings
from vegan_tf.training.stages.fit import mixed_rows


@pytest.fixture(scope="module")
def small(discs, tiny_backbone):
    sizes = {"size": 56, "width": 8, "round_batch_size": 4, "round_steps": 60, "last_round_steps": 60}
    return {"inputs": discs / "photos", "backbone": tiny_backbone, "round_learning_rate": 0.02, **sizes}


@pytest.fixture(scope="module")
def oracle(small, discs, tmp_path_factory, train_unexported):
    """A model fitted to the masks in records, and its folder."""
    folder = tmp_path_factory.mktemp("oracle")
    write_records(find_entries(discs / "photos", discs / "masks"), str(folder / "records"))
    model = train_unexported(**small | {"inputs": folder / "records"}, recipe="oracle", run_dir=folder / "run")
    save_model(model, str(folder / "model"))
    return model, folder / "model"


def iou(model, discs):
    photos, masks = (
        tf.image.resize(
            [np.atleast_3d(Image.open(path)) for path in sorted((discs / kind).iterdir())], [model.settings.size] * 2
        )
        for kind in ("photos", "masks")
    )
    found, true = model(photos).numpy() > 0, masks.numpy() > 127
    return np.sum(found & true) / np.sum(found | true)


def test_oracle_learns_the_masks_in_records(oracle, discs):
    assert iou(oracle[0], discs) > 0.85


def test_a_teacher_of_another_size_takes_the_place_of_imitation(small, oracle, discs, tmp_path, train_unexported):
    student = train_unexported(**small | {"size": 84}, teacher=oracle[1], rounds=1, run_dir=tmp_path)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["1-done.safetensors"]
    assert iou(student, discs) > 0.8


def test_two_rounds_with_larger_labels_and_views_keep_the_figure(
    small, oracle, discs, cluster, tmp_path, train_unexported
):
    rounds = {"imitation_steps": 0, "label_size": 84, "views": 3, "keep": 0.75, "mend_labels": True, "close_ups": 1}
    model = train_unexported(**small, **rounds, start_from=oracle[1], run_dir=tmp_path / "run")
    assert iou(model, discs) > 0.8
    # Every photo at 84 and from afar; at 56 every photo, and two views and a close-up of the nine that are kept.
    rows = [len(list(table.iterdir())) for table in (tmp_path / "cache/features").iterdir()]
    assert sorted(rows) == [12, 12, 12 + 3 * 9]


def test_unlabelled_pixels_have_no_weight_and_edges_keep_theirs(folder, cluster, tmp_path):
    (tmp_path / "masks").mkdir()
    for path in folder.iterdir():
        thirds = np.repeat([[255, 0, 128]], 300, axis=1).repeat(300, axis=0)
        Image.fromarray(thirds.astype(np.uint8)).save(tmp_path / "masks" / path.name)
    _, records = PhotoSet(str(folder), str(tmp_path / "masks")).open(cluster)
    encoder = SimpleNamespace(of_records=lambda *_: None)
    session = SimpleNamespace(records={"inputs": records}, settings=SimpleNamespace(size=30), encoder=encoder)
    row = TrueMasks("inputs").labelled(session).labels.fill(cluster).row(0)
    label, weight = row["label"][0, :, 0], row["weight"][0, :, 0]
    assert (weight[:19] == 255).all()
    assert not weight[21:].any()
    assert (label[:9] == 255).all()
    assert label[11:21].max() <= 2  # the ground stays ground beside what is unlabelled


def test_records_without_masks_are_refused_as_true_masks(small, discs, tmp_path, train_unexported):
    with pytest.raises(VeganError, match="--inputs needs masks here; give --input_masks"):
        train_unexported(**small, recipe="oracle", run_dir=tmp_path)
    assert not (tmp_path / "run.json").exists()


def test_sets_of_labelled_photos_are_mixed_by_their_share():
    class Photos(list):
        share = None

    inputs, examples = Photos(range(6)), Photos(range(2))
    assert mixed_rows([inputs, examples]).tolist() == list(range(8))
    examples.share = 0.4
    assert mixed_rows([inputs, examples]).tolist() == [0, 1, 2, 3, 4, 5, 6, 6, 7, 7]


def test_float32_keeps_the_backbone_out_of_bfloat16(tiny_backbone, folder, cluster, monkeypatch):
    monkeypatch.setattr(encoded, "has_bfloat16", lambda: True)
    model = build_generator(make_settings(inputs="a", samples="b", run_dir="c", backbone=tiny_backbone, size=28).model)
    _, records = PhotoSet(str(folder)).open(cluster)
    errors = {}
    for precision in ("float32", "auto"):
        photos = encoded.Encoder(model, precision).of_records(records)
        cached = photos.features.fill(cluster).column("layers")
        errors[precision] = np.abs(cached - model.encode(tf.cast(photos.photos.column("photo"), tf.float32))["layers"])
    assert errors["float32"].max() < 2e-3 < errors["auto"].max()  # float16, which the cache holds, has 11 bits


def test_features_in_8_bits_are_close_to_exact_ones_and_cached_apart(tiny_backbone, folder, cluster, monkeypatch):
    monkeypatch.setattr(encoded, "has_bfloat16", lambda: False)
    monkeypatch.setattr(int8_features, "LEAST_CHANNELS", 32)
    model = build_generator(make_settings(inputs="a", samples="b", run_dir="c", backbone=tiny_backbone, size=28).model)
    _, records = PhotoSet(str(folder)).open(cluster)
    exact, rough = (
        encoded.Encoder(model, each).of_records(records).features.fill(cluster) for each in ("float32", "auto")
    )
    for name in ("layers", "attention"):
        ours, theirs = (table.column(name).astype(np.float32) for table in (rough, exact))
        assert 0 < np.std(ours - theirs) < 0.05  # tokens have a deviation of 1


@pytest.mark.parametrize(("asked", "inputs", "seen_at"), [(0, 800, 336), (0, 801, 224), (448, 801, 448), (56, 9, 224)])
def test_many_inputs_are_labelled_at_the_runs_size_unless_another_is_asked_for(asked, inputs, seen_at):
    class Photos(list):
        photos, tables = None, (None, 224)

    encoder = SimpleNamespace(of_records=lambda _, size: SimpleNamespace(tables=[None, size]))
    given = {"inputs": Photos(range(inputs)), "records": {"inputs": None}, "settings": SimpleNamespace(size=224)}
    assert Previous(asked, None).tables(SimpleNamespace(encoder=encoder, **given))[-1] == seen_at


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"recipe": "student", "teacher": "t", "rounds": 0}, "--rounds=0 leaves nothing to train"),
        ({"recipe": "student"}, "nothing to learn from"),
        ({"recipe": "oracle", "teacher": "t"}, "two sources of labels"),
    ],
)
def test_a_recipe_with_nothing_to_do_says_so(given, message):
    with pytest.raises(VeganError, match=message):
        make_settings(inputs="a", run_dir="c", **given)


def test_a_stage_gets_its_own_settings_and_no_others():
    settings = make_settings(recipe="paper_2", inputs="a", samples="b", run_dir="c", critic_steps=3)
    (imitate,) = stages_of(SimpleNamespace(settings=settings), SimpleNamespace(matches=False))
    assert (imitate.settings.critic_steps, imitate.settings.critic, settings.generator) == (3, "patch", "resnet")
    assert not hasattr(imitate.settings, "rounds")


def test_a_model_of_whole_subjects_gives_a_face_its_clothes(small, tmp_path, train_unexported):
    random = np.random.default_rng(0)
    for number in range(8):
        (y, x), middle = np.ogrid[:112, :112], random.uniform(46, 66)
        face, clothes = np.hypot(y - 42, x - middle) < 24, (y > 62) & (abs(x - middle) < 30)
        pixels = np.where(face[..., None], [230, 40, 40], np.where(clothes[..., None], [200, 70, 30], [20, 150, 170]))
        for kind, picture in {"photos": pixels, "faces": face * 255, "masks": (face | clothes) * 255}.items():
            (tmp_path / kind).mkdir(exist_ok=True)
            Image.fromarray(picture.astype(np.uint8)).save(tmp_path / kind / f"{number}.png")
    given = small | {"inputs": tmp_path / "photos", "size": 112}
    for kind in ("faces", "masks"):
        model = train_unexported(
            **given, recipe="oracle", input_masks=tmp_path / kind, run_dir=tmp_path / f"run-{kind}"
        )
        save_model(model, str(tmp_path / f"of-{kind}"))
        assert (iou(model, tmp_path) < 0.6) == (kind == "faces")
    taught = {"teacher": tmp_path / "of-faces", "rounds": 1, "mend_by": tmp_path / "of-masks"}
    assert iou(train_unexported(**given, **taught, run_dir=tmp_path / "run"), tmp_path) > 0.8


@pytest.mark.parametrize(("frame_doubt", "kept"), [(0, 0), (0.2, 0), (0.5, 1)])
def test_a_label_that_fills_the_frame_loses_the_trust_that_it_is_doubted_by(cluster, frame_doubt, kept):
    label = np.full((2, 32, 32, 1), 255, np.uint8)
    label[1] = np.pad(label[1, 8:24, 8:24], [(8, 8), (8, 8), (0, 0)])
    labels = array_table("labels", "framed", ["a" * 32, "b" * 32], label=label, trust=np.float32([0.9, 0.6]))
    source = SimpleNamespace(labelled=lambda _: Labelled(encoded.Encoded(labels, None), labels))
    surest = Surest(source, 0.5, frame_doubt).labelled(SimpleNamespace(cluster=cluster))
    np.testing.assert_array_equal(surest.labels.column("label"), label[[kept]])
