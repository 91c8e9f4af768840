"""The samples' figures, cut out to be pasted."""

import numpy as np
import tensorflow as tf
from PIL import Image

from vegan_tf.binarization.strips import to_bytes
from vegan_tf.data.records import Records, decode_map, decode_mask, decode_photo, mapped
from vegan_tf.effects import Effect
from vegan_tf.resizing import resize
from vegan_tf.training.cache.digests import code_digest
from vegan_tf.training.cache.photo_tables import record_table
from vegan_tf.training.cache.table import Row, Table
from vegan_tf.training.matching.pasting import Picture
from vegan_tf.training.samples.screening import LEAST_CLEAR


def cutout_table(records: Records, size: int, effect: Effect) -> Table:
    """Each sample as `rgba`, by its mask, its transparency or else the effect's reading, and its `aspect`."""

    def cut(record: Row) -> Row:
        photo = resize(pixels := decode_photo(record), size, size)
        own = resize(decode_map(record["alpha"]), size, size) / 255
        alpha = tf.case(
            [
                (record["mask"] != "", lambda: resize(decode_mask(record)[0], size, size)),
                (tf.reduce_mean(1 - own) > LEAST_CLEAR, lambda: own),
            ],
            lambda: effect.read_back(photo[None])[0],
        )
        colours = (photo - 255 * (1 - own)) / tf.maximum(own, 0.05)  # a record holds a cut-out over white
        rgba = tf.concat([colours, 255 * alpha * tf.cast(alpha > 0.1, tf.float32)], axis=-1)
        return {"rgba": tf.ensure_shape(to_bytes(rgba), [size, size, 4]), "aspect": _aspect(tf.shape(pixels))}

    return record_table("cutouts", code_digest(type(effect)), records, cut)


def cutouts_of(table: Table) -> list[Picture]:
    """Those of a filled `cutout_table` in which a figure was read."""
    rows = (table.row(number) for number in range(len(table)))
    return [
        Picture(Image.fromarray(row["rgba"]), float(row["aspect"])) for row in rows if row["rgba"][..., 3].max() > 127
    ]


def aspects_of(records: Records) -> np.ndarray:
    """Each photo's width over its height."""
    shapes = mapped(records.dataset(), lambda record: _aspect(tf.image.extract_jpeg_shape(record["image"])))
    return np.array(list(shapes.as_numpy_iterator()))


def _aspect(shape: tf.Tensor) -> tf.Tensor:
    return tf.cast(shape[1] / shape[0], tf.float32)
