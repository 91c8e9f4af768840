"""The flags that say which model segments, and how."""

import functools
from typing import TYPE_CHECKING

from absl import flags

from vegan_tf.formats.model import BINARIZATIONS
from vegan_tf.parallel import cores

if TYPE_CHECKING:
    from vegan_tf.inference.segmenter import Segmenter


def define(values: flags.FlagValues) -> None:
    text, switch = (functools.partial(kind, flag_values=values) for kind in (flags.DEFINE_string, flags.DEFINE_bool))
    text("model", None, "A run, an export, or a shipped model's name. Default: the shipped model.")
    text("backbone", "", "A folder with the backbone, which is otherwise downloaded on first use.")
    flags.DEFINE_enum("binarization", None, BINARIZATIONS, "Default: the model's.", flag_values=values)
    switch("follow_edges", True, "Refine the mask into real alpha along the photo's edges.")
    switch("int8", True, "Multiply in 8 bits on a processor. --noint8 stays in float32, as TF Serving does.")
    switch("bfloat16", True, "--nobfloat16 is --noint8.")
    about = "Photos to work on at once. Default: one a core, up to 8."
    flags.DEFINE_integer("workers", None, about, lower_bound=1, upper_bound=256, flag_values=values)


def load(values: flags.FlagValues) -> Segmenter:
    from vegan_tf.inference.segmenter import Segmenter

    options = {name: getattr(values, name) for name in ("binarization", "backbone", "follow_edges", "int8", "bfloat16")}
    return Segmenter.load(values.model, **options, threads=values.workers and max(cores() // values.workers, 1))
