import base64
import csv
import importlib.metadata
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageFilter

from vegan_tf import Segmenter, VeganError, evaluate
from vegan_tf.evaluation import baselines
from vegan_tf.evaluation.summaries import text_table
from vegan_tf.metrics import iou

NAMES = ["=1+1", "<img src=x onerror=alert(1)>", "pets/猫", "a", "b", "c"]


def box(left, size=(60, 80)):
    mask = np.zeros(size, np.uint8)
    mask[15:45, left : left + 30] = 255
    return mask


def put(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def scene(mask, seed=0):
    noise = np.random.default_rng(seed).integers(0, 25, (*mask.shape, 3))
    return (np.where(mask[..., None], (220, 60, 30), (30, 110, 160)) + noise).astype(np.uint8)


@pytest.fixture
def folders(tmp_path):
    """The tool's box lies 3 pixels further from the true one in each photo."""
    for number, name in enumerate(NAMES):
        put(tmp_path / f"photos/{name}.jpg", scene(box(20 + number), number))
        put(tmp_path / f"masks/{name}.png", box(20 + number))
        put(tmp_path / f"tool/{name}.png", box(20 + 4 * number))
    return {"images": tmp_path / "photos", "masks": tmp_path / "masks"}


IOUS = [(30 - 3 * number) / (30 + 3 * number) for number in range(6)]


def test_iou_is_the_mean_over_photos_and_gains_are_paired(tmp_path, folders):
    result = evaluate(predictions={"tool": tmp_path / "tool", "truth": folders["masks"]}, **folders)
    assert {photo.name: photo.iou for photo in result.photos} == {
        f"{n}.jpg": v for n, v in zip(NAMES, IOUS, strict=True)
    }
    assert result.iou == pytest.approx(np.mean(IOUS))
    assert min(IOUS) < result.iou_interval[0] < result.iou < result.iou_interval[1] < 1
    assert result.methods["truth"].gain == pytest.approx(1 - np.mean(IOUS))
    assert result.methods["truth"].gain_interval == pytest.approx([1 - end for end in result.iou_interval[::-1]])


def test_pooled_figures_count_what_is_found_where_there_is_no_figure(tmp_path):
    empty, speck, spot = (np.zeros((60, 80), np.uint8) for _ in range(3))
    speck[0, :24], spot[0, :25] = 255, 255  # 24 pixels are 0.5% of the frame
    for name, (truth, found) in enumerate([(box(20), box(30)), (empty, empty), (empty, speck), (empty, spot)]):
        put(tmp_path / f"photos/{name}.jpg", scene(truth))
        put(tmp_path / f"masks/{name}.png", truth)
        put(tmp_path / f"tool/{name}.png", found)
    result = evaluate(None, tmp_path / "photos", tmp_path / "masks", predictions=tmp_path / "tool")
    assert (result.pooled_iou, result.dice) == pytest.approx((600 / 1249, 1200 / (900 + 949)))
    assert (result.precision, result.recall) == pytest.approx((600 / 949, 600 / 900))
    assert (result.false_finds, result.no_figure, result.soft_error) == (1, 3, None)
    assert re.search(r"0\.480 +0\.649 +0\.632 +0\.667 +1 of 3$", text_table(result))


def test_alpha_is_compared_with_a_true_matte_level_by_level(tmp_path):
    ramp = np.arange(0, 256, 5)  # 15 to 240 are soft
    matte = np.tile(np.r_[[0] * 74, ramp, [255] * 74].astype(np.uint8), (50, 1))
    put(tmp_path / "photos/a.jpg", scene(matte))
    put(tmp_path / "masks/a.png", matte)
    put(tmp_path / "tool/a.png", (matte > 127) * np.uint8(255))
    tools = {"hard": tmp_path / "tool", "true": tmp_path / "masks"}
    hard, true = evaluate(None, tmp_path / "photos", tmp_path / "masks", predictions=tools).methods.values()
    errors = np.minimum(ramp, 255 - ramp) / 255
    assert (hard.iou, hard.alpha_error, hard.soft_error) == pytest.approx((1, errors.sum() / 200, errors[3:-3].mean()))
    assert (true.alpha_error, true.soft_error) == (0, 0)


@pytest.mark.filterwarnings("ignore:This class will be removed")
def test_max_f_and_mae_match_pysodmetrics(tmp_path, folders):
    sod = pytest.importorskip("py_sod_metrics", reason="pip install --no-deps pysodmetrics")
    f_measure, mae = sod.Fmeasure(), sod.MAE()
    for number, name in enumerate(NAMES):
        blurred = np.asarray(Image.fromarray(box(14 + 3 * number)).filter(ImageFilter.GaussianBlur(number + 1)))
        soft = (blurred * (0.4 + number / 12) + 20 if number else np.full_like(blurred, 90)).astype(np.uint8)
        truth = box(20) * np.uint8(number != 3)
        put(tmp_path / f"tool/{name}.png", soft)
        put(tmp_path / f"masks/{name}.png", truth)
        f_measure.step(soft, truth)
        mae.step(soft, truth)
    result = evaluate(predictions=tmp_path / "tool", **folders)
    assert result.max_f == pytest.approx(f_measure.get_results()["fm"]["curve"].max(), abs=1e-6)
    assert result.mae == pytest.approx(mae.get_results()["mae"], abs=1e-6)


def test_a_tools_larger_cutouts_are_scored_at_the_masks_size(tmp_path, folders):
    for number, name in enumerate(NAMES):
        alpha = box(20 + number).repeat(2, 0).repeat(2, 1)
        put(tmp_path / f"cutouts/{name}.out.png", np.dstack([scene(alpha), alpha]))
    assert evaluate(predictions=tmp_path / "cutouts", **folders).iou == 1


def test_cutouts_of_black_and_of_white_things_are_figures(tmp_path, folders):
    for number, name in enumerate(NAMES):
        ink = np.full((60, 80, 3), 255 * (number % 2), np.uint8)
        put(tmp_path / f"cutouts/{name}.png", np.dstack([ink, box(20 + number)]))
    assert evaluate(predictions=tmp_path / "cutouts", **folders).iou == 1


def test_a_tool_cannot_gain_by_leaving_out_a_photo(tmp_path, folders):
    (tmp_path / "tool/c.png").unlink()
    with pytest.raises(VeganError, match=r"no mask for 1 of 6 photos; expected c\.png"):
        evaluate(predictions=tmp_path / "tool", **folders)


def test_a_mask_on_its_side_is_named_and_not_squashed(tmp_path, folders):
    put(tmp_path / "masks/a.png", box(20).T)
    result = evaluate(baselines="ellipse", **folders)
    assert len(result.photos) == 5 and "is 60x80 and its upright photo is 80x60" in result.failed["a.jpg"]


def two_boxes(number, left, right, dtype=np.uint8):
    return ((box(20 + number) > 0) * np.where(np.arange(80) < 40, left, right)).astype(dtype)


def clear_row(mask):
    return np.dstack([mask] * 3 + [np.pad(np.full_like(mask[1:], 255), ((1, 0), (0, 0)))])


CODINGS = {
    "0/255": lambda n: box(20 + n),
    "0/1": lambda n: two_boxes(n, 1, 1),
    "0/15": lambda n: two_boxes(n, 15, 15),
    "0/100": lambda n: two_boxes(n, 100, 100),
    "0/1/2": lambda n: two_boxes(n, 1, 2),
    "1 and 300": lambda n: two_boxes(n, 1, 300, np.uint16),
    "inverted": lambda n: 255 - box(20 + n),
    "inverted 0/1": lambda n: 1 - two_boxes(n, 1, 1),
    "clear row": lambda n: clear_row(box(20 + n)),
}


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("sides", [["masks"], ["tool"], ["masks", "tool"]])
def test_perfect_masks_score_1_however_either_side_is_coded(tmp_path, coding, sides, caplog):
    for number in range(3):
        put(tmp_path / f"photos/{number}.png", scene(box(20)))
        for side in ("masks", "tool"):
            put(tmp_path / f"{side}/{number}.png", CODINGS[coding if side in sides else "0/255"](number))
    result = evaluate(None, tmp_path / "photos", tmp_path / "masks", predictions=tmp_path / "tool")
    assert (result.iou, result.mae, result.max_f) == pytest.approx((1, 0, 1))
    assert result.photos[0].overlap.found == 900
    assert len(caplog.records) == len(sides) * coding.startswith("inverted")


def test_a_figure_all_round_the_frame_can_be_insisted_on(tmp_path, folders):
    for number, name in enumerate(NAMES):
        put(tmp_path / f"masks/{name}.png", 255 - box(20 + number))
    assert evaluate(predictions=folders["masks"], figure_values=[255], **folders).photos[0].overlap.found == 3900
    assert evaluate(predictions=tmp_path / "tool", figure_values=[0], **folders).iou == pytest.approx(np.mean(IOUS))


@pytest.mark.parametrize(("found", "expected"), [(box(0) * 0 + 255, 900 / 4800), (np.roll(box(0), 55, 1), 0)])
def test_a_poor_tool_is_not_taken_for_an_inverted_one(tmp_path, folders, found, expected):
    for name in NAMES:
        put(tmp_path / f"tool/{name}.png", found)
    assert evaluate(predictions=tmp_path / "tool", **folders).iou == pytest.approx(expected)


def test_named_values_hold_for_a_tool_that_uses_them_and_not_for_one_that_does_not(tmp_path, folders):
    for number, name in enumerate(NAMES):
        put(tmp_path / f"masks/{name}.png", two_boxes(number, 1, 2))
        put(tmp_path / f"tool/{name}.png", two_boxes(number, 0, 1))
    result = evaluate(predictions=[folders["masks"], tmp_path / "tool"], figure_values=[2], **folders)
    assert [scores.iou for scores in result.methods.values()] == [1, 1]


def test_a_faint_map_among_a_tools_strong_ones_stays_faint_and_an_uncut_cutout_is_all_figure(tmp_path, folders):
    for number, name in enumerate(NAMES):
        soft = np.asarray(Image.fromarray(box(20 + number)).filter(ImageFilter.GaussianBlur(1)))
        put(tmp_path / f"tool/{name}.png", box(23) // 17 if name == "a" else soft)
        put(tmp_path / f"cut/{name}.png", np.dstack([scene(soft), soft | np.uint8(255 * (name == "a"))]))
    faint, uncut = evaluate(predictions=[tmp_path / "tool", tmp_path / "cut"], **folders).methods.values()
    assert [next(p.iou for p in one.photos if p.name == "a.jpg") for one in (faint, uncut)] == [0, 900 / 4800]


def test_a_report_replaces_its_own_files_and_never_a_users(tmp_path, folders):
    def report(tool):
        evaluate(predictions=tmp_path / tool, report_dir=tmp_path / "out", limit=1, **folders)

    (tmp_path / "out").mkdir()
    (table := tmp_path / "out/photos.csv").write_text("my shoot")
    with pytest.raises(VeganError, match=r"photos\.csv would be replaced"):
        report("tool")
    assert table.read_text() == "my shoot" and os.listdir(tmp_path / "out") == ["photos.csv"]
    table.unlink()
    report("tool")
    report("masks")
    assert "masks," in table.read_text()
    table.write_text(annotated := table.read_text() + "my note")
    with pytest.raises(VeganError, match=r"photos\.csv would be replaced"):
        report("tool")
    assert table.read_text() == annotated


def test_the_ellipse_is_centred_and_has_its_area():
    mask, _ = baselines.ellipse(np.zeros((300, 400, 3), np.uint8))
    assert (mask == mask[::-1, ::-1]).all() and mask.mean() == pytest.approx(np.pi / 4 * 0.6**2, abs=0.001)


@pytest.mark.parametrize("name", ["grabcut", "manifold_ranking"])
def test_a_baseline_finds_a_plain_figure_off_centre_and_survives_odd_photos(name):
    if name == "grabcut":
        pytest.importorskip("cv2")
    baseline, truth = baselines.find_baseline(name), box(10).repeat(2, 0).repeat(2, 1)
    assert iou(baseline(scene(truth))[0], (truth > 0).astype(np.int8)) > 0.9
    for shape in ((1, 1, 3), (2, 900, 3), (40, 40, 3)):
        mask, soft = baseline(np.full(shape, 99, np.uint8))
        assert mask.shape == soft.shape and mask.dtype == bool


@pytest.fixture(scope="module")
def model(tmp_path_factory, tiny_backbone):
    import keras

    from vegan_tf.formats.model import ModelSettings
    from vegan_tf.models.base import build_generator
    from vegan_tf.models.saving import save_model

    keras.utils.set_random_seed(0)
    generator = build_generator(ModelSettings(size=56, width=8, backbone=tiny_backbone, binarization="threshold"))
    for weight in generator.own_weights:
        weight.assign(keras.random.normal(weight.shape))
    save_model(generator, folder := str(tmp_path_factory.mktemp("model")))
    return folder


def test_a_loaded_segmenter_is_scored_photo_by_photo_past_a_broken_one(tmp_path, folders, model):
    (tmp_path / "photos/a.jpg").write_bytes(b"broken")
    segmenter = Segmenter.load(model)
    result = evaluate(segmenter, **folders)
    assert list(result.failed) == ["a.jpg"] and len({photo.iou for photo in result.photos}) == 5
    for photo in result.photos:
        own = segmenter(tmp_path / "photos" / photo.name)
        mask, truth = own.mask > 0, box(20 + NAMES.index(photo.name[:-4])) > 0
        assert photo.iou == pytest.approx((mask & truth).sum() / (mask | truth).sum(), abs=0.01)
        assert photo.quality == pytest.approx(own.score, abs=0.01)
    ranks = np.argsort(np.argsort([[photo.iou, photo.quality] for photo in result.photos], axis=0), axis=0)
    assert result.quality_spearman == pytest.approx(np.corrcoef(ranks.T)[0, 1])


def test_vegan_eval_writes_a_table_json_csv_and_a_self_contained_page(tmp_path, folders, model, command):
    shutil.copytree(model, tmp_path / "run")
    line = "--images=photos --masks=masks --model=run --predictions=tool --baselines=ellipse --report_dir=out"
    done = command("vegan_eval", *line.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(rf"^tool +6 +{np.mean(IOUS):.3f} ", done.stdout, re.MULTILINE)

    results = json.loads((tmp_path / "out/results.json").read_text())
    assert results["format_version"] == 1 and list(results["methods"]) == ["run", "tool", "ellipse"]
    assert results["methods"]["tool"]["iou"] == pytest.approx(np.mean(IOUS))
    assert results["release"] == importlib.metadata.version("vegan-tf") and results["settings"]["masks"] == "masks"
    run = results["methods"]["run"]
    assert (run["model"], run["settings"]["size"]) == ("run", 56) and len(run["fingerprint"]) == 64
    with (tmp_path / "out/photos.csv").open(encoding="utf-8", newline="") as file:
        rows = {row["photo"]: float(row["iou"]) for row in csv.DictReader(file) if row["method"] == "tool"}
    assert rows["'=1+1.jpg"] == 1 and rows["pets/猫.jpg"] == pytest.approx(IOUS[2])

    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page and "&lt;img src=x" in page and "http:" not in page and "https:" not in page
    assert page.count("<polyline") == 3 and page.count('alt="VER"') == page.count('alt="edit"') == 6
    best = re.search(r'id="method-1".*?IoU ([\d.]+).*?alt="against truth" src="[^,]*,([^"]*)', page)
    outcome = np.asarray(Image.open(io.BytesIO(base64.b64decode(best[2]))))
    assert best[1] == "1.000" and outcome.mean() / 255 == pytest.approx(900 / 4800, abs=0.01)


def test_vegan_eval_names_a_broken_photo_scores_the_rest_and_fails(tmp_path, folders, command):
    (tmp_path / "masks/b.png").write_bytes(b"")
    done = command("vegan_eval", "--images=photos", "--masks=masks", "--baselines=ellipse", cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.count("b.png") == 1 and "Traceback" not in done.stderr
    assert re.search(r"^ellipse +5 ", done.stdout, re.MULTILINE)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_draws_each_methods_curve_and_errors(tmp_path, folders):
    evaluate(predictions=tmp_path / "tool", baselines="ellipse", report_dir=tmp_path / "out", **folders)
    quiet = "gpu quic background-networking component-update sync".split()  # noqa: SIM905
    options = ["--headless", "--no-first-run", "--window-size=1200,2200", *(f"--disable-{name}" for name in quiet)]
    options += ["--no-sandbox"] * (os.geteuid() == 0) + ["--host-resolver-rules=MAP * ~NOTFOUND"]
    places = [f"--user-data-dir={tmp_path}/profile", f"--screenshot={tmp_path}/shot.png", f"{tmp_path}/out/report.html"]
    subprocess.run(["chromium", *options, *places], check=True, capture_output=True, timeout=120)
    shot = np.asarray(Image.open(tmp_path / "shot.png").convert("RGB")).astype(int)
    for colour, least in {(0, 114, 178): 800, (213, 94, 0): 500, (230, 159, 0): 800}.items():
        assert (np.abs(shot - colour).max(axis=-1) < 25).sum() > least
