"""`train`: from folders of photos to an export."""

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from vegan_tf.full_install import import_tensorflow
from vegan_tf.training.settings import Settings, make_settings


def _keywords_of[**Keywords](
    settings: Callable[Keywords, object],
) -> Callable[[Callable[..., str]], Callable[Keywords, str]]:
    """Shows a function's `**keywords` as the fields of `settings`: to type checkers, and to editors that ask it."""

    def decorate(function: Any) -> Any:
        function.__signature__ = inspect.signature(settings).replace(return_annotation=str)
        return function

    return decorate


@_keywords_of(Settings)
def train(**settings: Any) -> str:
    """Trains a model, or resumes or finds the one in `run_dir`, and returns the path of its export.

    The keywords are `vegan_train`'s flags: `train(effect="black_bg", inputs="photos", samples="on_black",
    run_dir="runs/b")`. Photos may also be a list of paths. The defaults are those of the recipe `fast`; a run that has
    begun keeps its own. Raises `VeganError` for bad input, and for a run that collapses.
    """
    checked = make_settings(**settings)
    # TensorFlow leaves oneDNN off on older processors. It is faster there too, but for a batch of one.
    if "tensorflow" not in sys.modules and min(checked.batch_size, checked.round_batch_size) > 1:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import_tensorflow("training")
    from vegan_tf.training.trainer import run_training

    return run_training(checked)
