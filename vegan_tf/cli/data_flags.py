"""The flags that say where photos and masks are, and how to read the masks: `vegan_eval`'s and `vegan_records`'s."""

from absl import flags

from vegan_tf.data.datasets import DATASETS
from vegan_tf.data.mask_kinds import KINDS
from vegan_tf.data.masks import UNLABELLED


def define_data_flags(values: flags.FlagValues) -> None:
    for name, text in {
        "images": "A folder of photos, read recursively.",
        "masks": "A folder of true masks, named as the photos are.",
        "dataset": f"In place of those, a published dataset: {', '.join(DATASETS)}.",
        "dataset_dir": "The folder where its archives were unpacked.",
        "split": "One split of it: test, inputs or samples of msra10k; train or test of duts and cub200.",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=values)
    flags.DEFINE_integer("seed", 0, "Of the msra10k split.", flag_values=values)
    flags.DEFINE_enum("mask_format", "auto", KINDS, "How the true masks mark the figure.", flag_values=values)
    flags.DEFINE_enum(
        "unlabelled",
        "auto",
        UNLABELLED,
        "Whether unlabelled pixels count as ground. auto ignores them, except in Flowers 17.",
        flag_values=values,
    )
    for kind in ("figure", "unlabelled"):
        text = f"The grey levels or #rrggbb colours that mark {kind} pixels, in masks of your own kind."
        flags.DEFINE_list(f"{kind}_values", [], text, flag_values=values)
