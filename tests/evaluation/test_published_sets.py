import io
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from vegan_tf import VeganError, evaluate
from vegan_tf.data.dataset_records import write_splits
from vegan_tf.data.datasets import DATASETS, Subset, load_splits, paper_split
from vegan_tf.flagfiles import read_flagfile

FLAGFILES = Path(__file__).parents[2] / "tfrecords"
FIGURE = np.pad(np.ones((32, 32), bool), 16)
BAND = np.pad(np.ones((40, 40), bool), 12) & ~FIGURE
PHOTO = np.where(FIGURE[..., None], (220, 180, 30), (20, 90, 40))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        (content if isinstance(content, Image.Image) else Image.fromarray(content.astype(np.uint8))).save(path)


def flowers_trimap():
    image = Image.fromarray(np.select([FIGURE, BAND], [1, 0], 3).astype(np.uint8))
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    return image


CUB = "CUB_200_2011"
ARCHIVES = {
    "msra10k": {"MSRA10K_Imgs_GT/Imgs/75.jpg": PHOTO, "MSRA10K_Imgs_GT/Imgs/75.png": FIGURE * 255, "Readme.txt": ""},
    "ecssd": {"images/0001.jpg": PHOTO, "ground_truth_mask/0001.png": FIGURE * 255},
    "gc50": {
        "data_GT/stone1.JPG": PHOTO,
        "boundary_GT/stone1.bmp": FIGURE * 255 + BAND * 128,
        "boundary_GT_lasso/stone1.bmp": BAND * 64,
    },
    "flowers17": {
        "jpg/image_0001.jpg": PHOTO,
        "jpg/image_0002.jpg": PHOTO,
        "jpg/files.txt": "image_0001.jpg",
        "trimaps/trimaps/image_0001.png": flowers_trimap(),
        "trimaps/trimaps/imlist.mat": "MATLAB 5.0",
    },
    "flowers102": {
        "102flowers/jpg/image_00001.jpg": PHOTO,
        "segmim/segmim_00001.jpg": np.where(FIGURE[..., None], PHOTO, (0, 0, 254)),
    },
    "cub200": {
        f"{CUB}/images/001.Albatross/a.jpg": PHOTO,
        f"{CUB}/images/002.Auklet/b.jpg": PHOTO,
        f"{CUB}/images.txt": "1 001.Albatross/a.jpg\n2 002.Auklet/b.jpg\n",
        f"{CUB}/train_test_split.txt": "1 0\n2 1\n",
        "segmentations/001.Albatross/a.png": FIGURE * 153 + BAND * 102,
        "segmentations/002.Auklet/b.png": np.dstack([FIGURE * 255 + BAND * 51, FIGURE * 0 + 255]),
    },
    "duts": {
        "DUTS-TE/DUTS-TE-Image/sun_a.jpg": PHOTO,
        "DUTS-TE/DUTS-TE-Mask/sun_a.png": np.dstack([FIGURE * 250 + BAND * 90] * 3),
        "DUTS-TE/DUTS-TE-Mask/sun_a.jpg": PHOTO,
        "DUTS-TR/DUTS-TR-Image/n01.jpg": PHOTO,
        "DUTS-TR/DUTS-TR-Mask/n01.png": FIGURE * 255,
    },
}
SPLITS = {
    "flowers17": {"all": ["image_0001.jpg"], "all_no_masks": ["image_0002.jpg"]},
    "cub200": {"train": ["002.Auklet/b.jpg"], "test": ["001.Albatross/a.jpg"]},
    "duts": {"train": ["n01.jpg"], "test": ["sun_a.jpg"]},
    "gc50": {"all": ["stone1.JPG"]},
}


def unpack(name, folder):
    for path, content in ARCHIVES[name].items():
        put(folder / path, content)
    return folder


def read_shards(folder):
    shards = tf.data.TFRecordDataset(sorted(map(str, folder.glob("*.tfrecord"))))
    examples = [tf.train.Example.FromString(record.numpy()).features.feature for record in shards]
    return {
        fields["name"].bytes_list.value[0].decode(): (
            np.asarray(Image.open(io.BytesIO(fields["mask"].bytes_list.value[0]))) if "mask" in fields else None
        )
        for fields in examples
    }


@pytest.mark.parametrize("name", DATASETS)
def test_each_flagfile_reads_its_publishers_layout(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    given = dict(flag[2:].split("=") for flag in read_flagfile(FLAGFILES / f"{name}.flags"))
    unpack(name, tmp_path / given["dataset_dir"])
    subset = next(iter(load_splits(dataset=name, dataset_dir=given["dataset_dir"]).values()))
    for photo in subset.photos:
        put(tmp_path / "tool" / Path(subset.name(photo)).with_suffix(".png"), FIGURE * 255)
    result = evaluate(predictions="tool", dataset=given["dataset"], dataset_dir=given["dataset_dir"])
    assert result.iou >= (0.93 if name == "flowers102" else 1)
    assert len(result.photos) == (2 if name == "cub200" else 1)


@pytest.mark.parametrize("name", SPLITS)
def test_each_split_becomes_a_folder_of_records(tmp_path, name):
    write_splits(load_splits(dataset=name, dataset_dir=unpack(name, tmp_path / "set")), str(tmp_path / "out"))
    found = {folder.name: read_shards(folder) for folder in (tmp_path / "out").iterdir()}
    assert {split: list(masks) for split, masks in found.items()} == SPLITS[name]
    for split, masks in found.items():
        (mask,) = masks.values()
        assert mask is None if "no_masks" in split else (mask == FIGURE * 255 + BAND * 128 * (name == "gc50")).all()


def test_the_papers_split_has_its_sizes_and_follows_the_seed_alone():
    def split(folder, numbers, seed):
        subset = Subset(Path(folder), dict.fromkeys(Path(folder, f"{n}.jpg") for n in numbers))
        return {name: {photo.name for photo in part.photos} for name, part in paper_split(subset, seed).items()}

    first = split("here", range(10_000), 0)
    assert {name: len(part) for name, part in first.items()} == {"test": 500, "inputs": 4750, "samples": 4750}
    assert len(set.union(*first.values())) == 10_000
    assert split("there", reversed(range(10_000)), 0) == first
    assert len(split("here", range(10_000), 1)["test"] & first["test"]) < 60


def test_vegan_records_keeps_the_photos_that_vegan_eval_scores_out_of_training(tmp_path, command):
    for number in range(40):
        put(tmp_path / f"datasets/msra10k/Imgs/{number}.jpg", PHOTO)
        put(tmp_path / f"datasets/msra10k/Imgs/{number}.png", FIGURE * 255)
    done = command("vegan_records", f"--flagfile={FLAGFILES}/msra10k.flags", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "holds 40 photos, where msra10k is published with 10000" in done.stderr
    test, inputs, samples = (read_shards(tmp_path / "tfrecords/msra10k" / s) for s in ("test", "inputs", "samples"))
    assert (len(test), len(inputs), len(samples), len(test | inputs | samples)) == (2, 19, 19, 40)
    assert all(mask is None for mask in inputs.values()) and all(mask is not None for mask in samples.values())
    scored = evaluate(baselines="ellipse", dataset="msra10k", dataset_dir=tmp_path / "datasets/msra10k")
    assert {photo.name for photo in scored.photos} == set(test)


def test_no_split_is_written_beside_an_earlier_one(tmp_path):
    put(tmp_path / "out/train/old.tfrecord", "")
    with pytest.raises(VeganError, match="not empty"):
        write_splits(load_splits(dataset="duts", dataset_dir=unpack("duts", tmp_path / "set")), str(tmp_path / "out"))
    assert not (tmp_path / "out/test").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": "gc50"}, "expected data_GT/ and boundary_GT/"),
        ({"dataset": "ecsd"}, "did you mean ecssd"),
        ({"dataset": "ecssd", "split": "train"}, "choose from all"),
    ],
)
def test_a_wrong_dataset_or_split_is_named(tmp_path, options, message):
    with pytest.raises(VeganError, match=message):
        load_splits(dataset_dir=unpack("ecssd", tmp_path), **options)
