import json
from pathlib import Path

import nbclient
import nbformat
import pytest

from vegan_tf import Review, Segmenter, evaluate
from vegan_tf.data.scenes import write_scenes

NOTEBOOK = Path(__file__).parents[2] / "examples/labels.ipynb"


def test_the_example_notebook_labels_a_part_which_some_scenes_lack(tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += "\nSETTINGS |= {'figure_size': 224, 'figure_steps': 80}"
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert not [output.text for output in outputs if "tensorflow" in output.get("text", "").lower()]
    coco = json.loads((tmp_path / "labels/coco.json").read_text())
    assert len(coco["images"]) == 30 and 22 <= len({each["image_id"] for each in coco["annotations"]}) <= 26

    scenes = write_scenes(tmp_path / "unseen", inputs=0, samples=0, tests=10, absent=True)
    export = tmp_path / "runs/notebook"
    model = Segmenter.load(export)
    label, flower = (evaluate(model, scenes / "test/images", scenes / f"test/{f}_masks") for f in ("label", "flower"))
    assert label.pooled_iou > 0.65  # the whole product would score under 0.4
    assert (label.false_finds, label.no_figure) == (0, 2)
    assert flower.pooled_iou < 0.02
    review = Review.load(export)
    assert (review.route, review.doubts, len(review.worth_marking)) == ("figure", [], 8)
    assert set(review.no_figure) <= {f"{number:04d}.png" for number in range(4, 30, 5)}
    assert len(review.no_figure) >= 4
    assert model.settings.absent == pytest.approx(len(review.no_figure) / 30, abs=1e-3)
