"""Validation IoU against steps, from the logs of runs that were given --validation. They need not be finished.

python experiments/learning_curve.py "B4=runs/B4" ["NAME=RUN"...] > curve.svg
"""

import sys
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from vegan_tf.evaluation.charts import learning_curves

TAG = "validation/iou"


def curve(run):
    logs = Path(run, "logs/imitation")
    events = logs.is_dir() and EventAccumulator(str(logs), {"tensors": 0}).Reload()
    if not events or TAG not in events.Tags()["tensors"]:
        sys.exit(f"{run} has logged no validation IoU; train with --validation and --validation_masks")
    return sorted({event.step: float(make_ndarray(event.tensor_proto)) for event in events.Tensors(TAG)}.items())


if __name__ == "__main__":
    named = [argument.rpartition("=") for argument in sys.argv[1:]] or sys.exit(__doc__)
    print(learning_curves({name or run: curve(run) for name, _, run in named}))
