"""Samples composed from masks against real photos of the effect, with the same inputs.

python experiments/composed_against_real.py --inputs=PHOTOS --samples=OTHER_PHOTOS --sample_masks=MASKS
    --real_samples=PHOTOS_WITH_THE_EFFECT --images=TEST_PHOTOS --masks=TEST_MASKS --run_dir=RUNS
"""

from absl import flags
from experiment import Experiment, Table, iou

from vegan_tf.cli.common import require


def tabulate(experiment: Experiment) -> Table:
    values = experiment.values
    require(values, "samples", "sample_masks", "real_samples")
    models = {
        "real": experiment.train("real", samples=values.real_samples, sample_masks=""),
        "composed": experiment.train(),
    }
    result = experiment.score("test", models, values.images, values.masks)
    return [["samples", "IoU"], *([name, iou(scores)] for name, scores in result.methods.items())]


if __name__ == "__main__":
    experiment = Experiment("composed_against_real")
    flags.DEFINE_string("real_samples", None, "Real photos with the effect.", flag_values=experiment.values)
    experiment.run(__doc__, tabulate)
