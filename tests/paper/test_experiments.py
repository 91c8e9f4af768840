import json
import subprocess
import sys
from pathlib import Path

import pytest

from vegan_tf.data.scenes import write_scenes

EXPERIMENTS = Path(__file__).parents[2] / "experiments"

# One process runs them all, to import TensorFlow once.
DRIVER = """
import json, runpy, sys
folder, lines = sys.argv[1], json.loads(sys.argv[2])
sys.path.insert(0, folder)
for sys.argv in lines:
    try:
        runpy.run_path(f"{folder}/{sys.argv[0]}.py", run_name="__main__")
    except SystemExit as stop:
        print("exit", stop.code)
"""


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """The folder of runs, each command's exit status, and their log."""
    scenes = write_scenes(tmp_path_factory.mktemp("scenes"), inputs=4, samples=4, tests=4)
    runs, images = tmp_path_factory.mktemp("runs"), scenes / "test/images"
    flowers, products = scenes / "test/flower_masks", scenes / "test/product_masks"
    shared = [f"--flagfile={EXPERIMENTS / 'reduced.flags'}", "--size=24", "--width=2", "--critic_width=2", "--steps=2"]
    shared += ["--critic=normed", "--limit=2", f"--run_dir={runs}", f"--inputs={images}", f"--samples={images}"]
    shared += [f"--sample_masks={flowers}", f"--images={images}", f"--masks={products}"]
    lines = [
        ["variants", *shared, "--variants=B4"],
        ["seen_against_unseen", *shared, "--recipe=paper_4", f"--seen_masks={flowers}"],
        ["composed_against_real", *shared, "--recipe=paper_4", f"--real_samples={scenes / 'flower_on_black'}"],
        ["flowers_to_others", *shared, "--recipe=paper_4", f"--flower_images={images}", f"--flower_masks={flowers}"],
        ["variants", *shared, "--variants=C4,B5"],
        ["variants", *shared, "--variants=C4", f"--masks={scenes / 'nowhere'}"],
    ]
    done = subprocess.run(
        [sys.executable, "-c", DRIVER, EXPERIMENTS, json.dumps(lines)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    statuses = [line.removeprefix("exit ") for line in done.stdout.splitlines() if line.startswith("exit ")]
    assert statuses[:4] == ["0"] * 4
    return runs, statuses, done.stderr


def table(runs, name):
    head, _, *rows = (line[2:-2].split(" | ") for line in (runs / name / "table.md").read_text().splitlines())
    return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}


def test_the_table_of_variants_has_each_binarization_and_the_papers_figure(outcome):
    rows = table(outcome[0], "variants")
    assert list(rows) == ["B4", "ellipse"]
    assert rows["B4"].keys() == {"threshold", "bilateral", "superpixels", "the paper's"}
    assert rows["B4"]["the paper's"] == "0.76"


def test_experiments_share_a_finished_run_and_agree_on_its_score(outcome):
    runs, _, log = outcome
    assert sorted(path.name for path in runs.glob("paper_*")) == [
        f"paper_4-black_bg{kind}" for kind in ("", "-flowers", "-real")
    ]
    assert "this run is finished" in log
    assert len(list(runs.glob("paper_4-black_bg/logs/imitation/*"))) == 1
    score = table(runs, "variants")["B4"]["superpixels"]
    assert table(runs, "seen_against_unseen")["unseen"]["model"] == score
    assert table(runs, "composed_against_real")["composed"]["IoU"] == score


def test_each_row_is_scored_on_its_own_masks(outcome):
    seen, subjects = table(outcome[0], "seen_against_unseen"), table(outcome[0], "flowers_to_others")
    assert seen["seen"]["ellipse"] == subjects["flowers"]["ellipse"] != subjects["others"]["ellipse"]


def test_the_real_run_reads_no_masks(outcome):
    settings = (outcome[0] / "paper_4-black_bg-real/settings.flags").read_text()
    assert "flower_on_black" in settings
    assert [line for line in settings.splitlines() if "_masks" in line] == ["--true_masks=False"]


def test_a_mistake_is_named_before_any_training(outcome):
    runs, statuses, _ = outcome
    assert "unknown variant 'B5'" in statuses[4]
    assert "nowhere" in statuses[5]
    assert not list(runs.glob("*color_selectivo"))
