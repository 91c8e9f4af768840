import csv
import errno
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from redness import GREEN, disc, overlap, put

from vegan_tf import Segmenter, VeganError
from vegan_tf.inference.filing.ledger import Ledger
from vegan_tf.inference.filing.naming import claim_names
from vegan_tf.inference.filing.sources import Source
from vegan_tf.models.saving import load_model

ALL = ("cutout", "mask", "edit", "ver")


def listed(folder):
    return sorted(os.path.relpath(f"{top}/{name}", folder) for top, _, names in os.walk(folder) for name in names)


def test_folders_are_mirrored_and_a_jpegs_edit_stays_a_jpeg(run):
    put("in/A.JPG")
    put("in/旅行 2024/b.jpg", format="PNG")
    run(write=ALL)
    for kind in ALL:
        assert listed(f"out/{kind}") == ["A.jpg" if kind == "edit" else "A.png", "旅行 2024/b.png"]
    assert [Image.open(f"out/{kind}/旅行 2024/b.png").mode for kind in ALL] == ["RGBA", "L", "RGB", "L"]
    assert overlap(np.asarray(Image.open("out/mask/A.png")) == 255, disc() > 0.5) > 0.97
    assert [Image.open("out/ver/A.png").getpixel(place) for place in ((56, 48), (150, 110))] == [255, 0]


@pytest.mark.parametrize("format", [None, "webp", "tiff"])
def test_the_profile_and_dpi_are_kept_and_nothing_else(run, segmenter, format):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[271], exif[34853] = "secret", {2: (51.0, 30.0, 0.0), 28: b"secret"}
    put("in/a.jpg", icc_profile=profile, dpi=(300, 300), exif=exif, comment="secret", xmp=b"secret")
    run(write=ALL, format=format)
    for kind in ALL:
        image = Image.open(path := f"out/{kind}/{listed(f'out/{kind}')[0]}")
        with open(path, "rb") as file:
            assert b"secret" not in file.read() and 34853 not in image.getexif()
        assert image.info.get("icc_profile") == (profile if kind in ("cutout", "edit") else None)
        assert format == "webp" or image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert Image.open(f"out/cutout/a.{format or 'png'}").tobytes() == segmenter("in/a.jpg").cutout().tobytes()


def test_crop_and_grow_apply_to_every_kind(run):
    put("in/a.png")
    run(write=ALL, crop=True, margin=4, grow=5)
    for kind in ALL:
        assert Image.open(f"out/{kind}/a.png").size == pytest.approx((61 + 18, 61 + 18), abs=2)


def test_a_second_run_does_only_what_changed(run, redness_model):
    put("in/a.png")
    put("in/b.png")
    assert [len(run().done), len(run().done), len(run(redo=True).done)] == [2, 0, 2]
    put("in/b.png", dpi=(300, 300))
    assert [path.name for path in run().done] == ["b.png"]
    os.remove("out/cutout/a.png")
    assert [path.name for path in run().done] == ["a.png"]
    os.rename("in", "moved")
    assert len(run("moved").skipped) == 2
    assert len(run("moved", grow=1).done) == 2
    generator = load_model(redness_model)
    generator.gain.assign(2.0)
    assert len(run("moved", grow=1, using=Segmenter(generator)).done) == 2
    assert listed("out/cutout") == ["a.png", "b.png"]


def test_a_changed_background_picture_redoes_the_edit_alone(run):
    put("in/a.png")
    for colour in ("blue", "yellow"):
        Image.new("RGB", (9, 9), colour).save("wall.png")
        mask_before = os.path.exists("out/mask/a.png") and os.stat("out/mask/a.png").st_ino
        run(write=("mask", "edit"), background="wall.png")
    assert Image.open("out/edit/a.png").getpixel((150, 110)) == (255, 255, 0)
    assert os.stat("out/mask/a.png").st_ino == mask_before


def test_two_photos_never_share_an_output_in_one_run_or_across_runs(run):
    widths = {"in/a.jpg": 101, "in/a.png": 102, "in/b.png": 103, "other/b.png": 104, "later/b.png": 105}
    for path, width in widths.items():
        put(path, width)
    run("in", "other", "in/a.jpg")
    run("later")
    found = {name: Image.open(f"out/cutout/{name}").width for name in listed("out/cutout")}
    assert found == {"a.jpg.png": 101, "a.png.png": 102, "in/b.png.png": 103, "other/b.png.png": 104, "b.png": 105}
    put("last/b.png", 106)
    run("last")
    assert Image.open("out/cutout/b.png").width == 105 and Image.open("out/cutout/b.png.png").width == 106


@given(
    st.sets(
        st.tuples(st.sampled_from(["x", "y", "z/x"]), st.from_regex(r"(x/)?[aA](\.jpg|\.png){1,2}", fullmatch=True))
    )
)
def test_names_differ_even_where_case_is_ignored(tmp_path_factory, photos):
    root = tmp_path_factory.mktemp("names")
    found = {root / top / below: type(root)(below) for top, below in photos}
    claims = claim_names([Source(*pair) for pair in found.items()], Ledger(root))
    assert len({claim.name.lower() for claim in claims.values()}) == len(found)


@pytest.mark.parametrize("to", ["in", "in/out"])
def test_an_output_folder_inside_the_input_is_not_read_back(run, to):
    put("in/a.png")
    run(to=to)
    assert (len(run(to=to).skipped), listed(f"{to}/cutout")) == (1, ["a.png"])


def test_neither_a_source_nor_a_strangers_file_is_overwritten(run):
    put("in/a.png")
    run()
    put("mine/cutout/a.png", 99)
    before = [Image.open(f"{folder}/cutout/a.png").tobytes() for folder in ("out", "mine")]
    run("out/cutout", redo=True, grow=9)
    os.rename("in/a.png", "a.png")
    os.symlink("../out/cutout/a.png", "in/a.png")
    run(redo=True)
    assert "was not written by vegan_segment" in str(run("a.png", to="mine", redo=True).failed)
    put("theirs/cutout/b.png")
    assert "is a source photo" in str(run("theirs/cutout/b.png", to="theirs").failed)
    assert [Image.open(f"{folder}/cutout/a.png").tobytes() for folder in ("out", "mine")] == before


def test_scores_are_listed_for_all_runs_and_stay_text(run):
    put("in/=cmd().png")
    run()
    Image.new("RGB", (50, 50), GREEN).save("empty.png")
    run("empty.png")
    with open("out/scores.csv", encoding="utf-8-sig") as file:
        scores = {row["photo"]: float(row["score"]) for row in csv.DictReader(file)}
    assert 0.5 < scores["'=cmd().png"] < 1
    assert scores["empty.png"] == pytest.approx(8.5 / 13.816, abs=1e-3)  # the logit of green, over that of 1e-6


def test_a_full_disk_stops_the_run_and_the_next_goes_on(run, monkeypatch):
    put("in/a.png")
    run()
    shutil.copy("out/cutout/a.png", "before.png")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(VeganError, match="No space left"):
        patch.setattr(os, "replace", full)
        run(grow=3)
    assert listed("out/cutout") == ["a.png"] and Image.open("out/cutout/a.png") == Image.open("before.png")
    with open("out/.vegan_segment.jsonl", "a") as file:
        file.write('\n{"output": "cut')
    assert [len(run(grow=3).done), len(run(grow=3).done)] == [1, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep a hidden partial file")
def test_a_kill_in_the_middle_of_a_write_leaves_no_file(tmp_path):
    code = """if True:
        import pathlib, resource, signal
        from vegan_tf import storage
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        storage.write_bytes(pathlib.Path("a.png"), bytes(100_000))
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert listed(tmp_path) == []
