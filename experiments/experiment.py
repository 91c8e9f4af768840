"""What the experiments share: every flag of `vegan_train`, runs that are made once, and a table of results."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import flags

import vegan_tf
from vegan_tf.cli import common, train
from vegan_tf.data.pairing import pair_masks
from vegan_tf.evaluation.scores import Evaluation, Scores
from vegan_tf.training.settings import make_settings

Table = list[Sequence[str]]


class Experiment:
    """Make one, define any flags of its own on `values`, and call `run`. `--run_dir` holds all runs and reports."""

    def __init__(self, name: str) -> None:
        self.name, self.values = name, train.training_flags()
        self._test_sets: list[tuple[str, str]] = []
        flags.DEFINE_integer("limit", None, "Score only this many photos of each set.", flag_values=self.values)
        self.define_test_set("", "Photos that training never sees.")

    def define_test_set(self, prefix: str, about: str) -> None:
        """The flags `<prefix>images` and `<prefix>masks`, which must be given."""
        flags.DEFINE_string(f"{prefix}images", None, about, flag_values=self.values)
        flags.DEFINE_string(f"{prefix}masks", None, f"The true masks of --{prefix}images.", flag_values=self.values)
        self._test_sets.append((f"{prefix}images", f"{prefix}masks"))

    def run(self, usage: str, tabulate: Callable[[Experiment], Table]) -> NoReturn:
        """Prints the table, whose first row is its head, and writes it to `<run_dir>/<name>/table.md`."""

        def command(values: flags.FlagValues, _: list[str]) -> None:
            common.require(values, "inputs", "run_dir")
            for images, masks in self._test_sets:  # checked now, and not after hours of training
                common.require(values, images, masks)
                pair_masks(getattr(values, images), getattr(values, masks))
            head, *rows = tabulate(self)
            text = "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])
            Path(values.run_dir, self.name, "table.md").write_text(text, encoding="utf-8")
            print(text, end="")

        common.run(usage, self.values, command)

    def train(self, kind: str = "", **changes: Any) -> str:
        """The export of `<run_dir>/<recipe>-<effect>[-<kind>]`, trained or resumed unless it is finished."""
        given = train.given(self.values) | changes
        settings = make_settings(**given)
        name = "-".join(filter(None, [Path(settings.recipe).stem, settings.effect, kind]))
        common.load_tensorflow()
        return vegan_tf.train(**given | {"run_dir": os.path.join(settings.run_dir, name)})

    def score(self, report: str, models: dict[str, str], images: str, masks: str, **options: Any) -> Evaluation:
        """Scores `models`, by name, and the centred ellipse, and writes their report."""
        folder = os.path.join(self.values.run_dir, self.name, report)
        options |= {"limit": self.values.limit, "report_dir": folder}
        return vegan_tf.evaluate(models, images, masks, baselines="ellipse", **options)

    def across_sets(self, model: str, **sets: tuple[str, str]) -> Table:
        """One model on each named pair of photos and masks. The ellipse shows which set is the harder."""
        table: Table = [["photos", "model", "ellipse"]]
        for name, (images, masks) in sets.items():
            table.append([name, *map(iou, self.score(name, {"model": model}, images, masks).methods.values())])
        return table


def iou(scores: Scores) -> str:
    """The mean, and half of its 95% interval."""
    if scores.iou_interval is None:
        return f"{scores.iou:.3f}"
    return f"{scores.iou:.3f} ± {(scores.iou_interval[1] - scores.iou_interval[0]) / 2:.3f}"
