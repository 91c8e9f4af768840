"""Writes photos, with their masks if given, as TFRecords that vegan_train reads.

vegan_records --images=DIR [--masks=DIR] --output_dir=OUT
vegan_records --flagfile=tfrecords/msra10k.flags [--dataset_dir=DIR]
"""

from absl import flags

from vegan_tf.cli import common
from vegan_tf.cli.data_flags import define_data_flags
from vegan_tf.data.datasets import load_splits
from vegan_tf.data.masks import MaskFormat
from vegan_tf.errors import VeganError


def main() -> None:
    values = flags.FlagValues()
    define_data_flags(values)
    flags.DEFINE_string("output_dir", None, "A new folder. For a dataset, tfrecords/<dataset>.", flag_values=values)
    common.run(__doc__, values, _write)


def _write(values: flags.FlagValues, arguments: list[str]) -> None:
    if not (values.dataset or values.dataset_dir):
        common.require(values, "images", "output_dir")
    form = MaskFormat(values.mask_format, values.unlabelled, values.figure_values, values.unlabelled_values)
    places = values.images, values.masks, values.dataset, values.dataset_dir
    splits = load_splits(*places, split=values.split, seed=values.seed, form=form)
    common.load_tensorflow()
    from vegan_tf.data.dataset_records import write_folder, write_splits

    if values.dataset:
        counts = write_splits(splits, values.output_dir or f"tfrecords/{values.dataset}")
    else:
        counts = write_folder(splits["all"], values.output_dir)
    for folder, (written, _) in counts.items():
        print(f"{written} photos in {folder}")
    if skipped := sum(expected - written for written, expected in counts.values()):
        raise VeganError(f"{skipped} photos, named above, were skipped")
