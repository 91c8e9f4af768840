"""What is cached for each photo: the photo at the generator's size, its features, and its true mask."""

import os
from collections.abc import Callable, Iterable

import tensorflow as tf

from vegan_tf.data.records import Records, decode_map, decode_photo
from vegan_tf.models.base import Generator
from vegan_tf.resizing import resize
from vegan_tf.training.cache import Row, Table, batches, file_digest


def to_bytes(levels: tf.Tensor) -> tf.Tensor:
    return tf.saturate_cast(tf.round(levels), tf.uint8)


def record_table(kind: str, shaped_by: object, records: Records, convert: Callable[[Row], Row]) -> Table:
    """A row for each record, made by `convert`."""

    def compute(rows: list[int]) -> Iterable[Row]:
        return records.subset(rows).dataset().map(convert, tf.data.AUTOTUNE).batch(8).prefetch(1)

    return Table(kind, shaped_by, records.keys, records.dataset().map(convert).element_spec, compute)


def derived_table(
    kind: str, shaped_by: object, sources: list[Table], convert: Callable[[Row], Row], batch: int = 2
) -> Table:
    """A row for each of the sources' rows, made by `convert` from batches of them."""
    specs = {name: spec for table in sources for name, spec in table.spec.items()}
    traced = tf.function(convert).get_concrete_function(
        {name: tf.TensorSpec([batch, *spec.shape], spec.dtype) for name, spec in specs.items()}
    )
    spec = {name: tf.TensorSpec(output.shape[1:], output.dtype) for name, output in traced.structured_outputs.items()}
    origins = [os.path.basename(table.folder) for table in sources]
    return Table(
        kind, (shaped_by, origins), sources[0].keys, spec, lambda rows: map(traced, batches(rows, batch, *sources))
    )


def photo_table(records: Records, size: int) -> Table:
    return record_table("photos", (), records, lambda row: {"photo": to_bytes(resize(decode_photo(row), size, size))})


def mask_table(records: Records, size: int) -> Table:
    return record_table(
        "masks", (), records, lambda row: {"label": to_bytes(resize(decode_map(row["mask"]), size, size))}
    )


def backbone_digest(generator: Generator) -> str:
    return file_digest(os.path.join(generator.backbone.folder, "model.safetensors")) if generator.backbone else ""


def input_tables(records: Records, size: int, generator: Generator) -> list[Table]:
    """The photos, and what the generator's frozen half makes of them if it has one."""
    photos = photo_table(records, size)
    if not generator.backbone:
        return [photos]

    def encode(row: Row) -> Row:
        features = generator.encode(tf.cast(row["photo"], tf.float32))
        return {name: tf.cast(feature, tf.float16) for name, feature in features.items()}

    shaped_by = (generator.settings.generator, backbone_digest(generator))
    return [photos, derived_table("features", shaped_by, [photos], encode)]
