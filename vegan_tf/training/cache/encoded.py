"""Photos as a generator's learned half takes them: at its size, with the features of its frozen half."""

import dataclasses
from typing import Any

import tensorflow as tf

from vegan_tf.backbones.quantizing import FORM
from vegan_tf.data.records import Records, Rows
from vegan_tf.models.base import Generator
from vegan_tf.models.speed import has_bfloat16
from vegan_tf.training.cache.int8_features import Int8Features, gains_by_int8
from vegan_tf.training.cache.photo_tables import photo_table, trace_for, traced_table
from vegan_tf.training.cache.table import Row, Table
from vegan_tf.users_code import code_digest


@dataclasses.dataclass(frozen=True)
class Encoded:
    """Row for row. `features` is None where the generator has no frozen half, and `records` for made-up photos."""

    photos: Table
    features: Table | None
    records: Records | None = None

    def __len__(self) -> int:
        return len(self.photos)

    @property
    def tables(self) -> list[Table]:
        return [self.photos, self.features] if self.features else [self.photos]

    def subset(self, rows: Rows) -> Encoded:
        features, records = (each.subset(rows) if each else None for each in (self.features, self.records))
        return Encoded(self.photos.subset(rows), features, records)  # type: ignore[arg-type]


class Encoder:
    """A generator's frozen half, traced once for each size of photo, in the arithmetic that is fastest here."""

    def __init__(self, generator: Generator, precision: str) -> None:
        self.generator = generator
        self.bfloat16 = precision != "float32" and has_bfloat16()
        self.int8 = precision == "auto" and not self.bfloat16 and gains_by_int8(generator)
        self._traced: dict[int, Any] = {}
        backbone = generator.backbone.identity.digest if generator.backbone else None
        self.identity = (code_digest(type(generator)), backbone, FORM if self.int8 else self.bfloat16)

    def of_records(self, records: Records, size: int | None = None) -> Encoded:
        """At the generator's own size, unless another is given."""
        photos = photo_table(records, size or self.generator.settings.size)
        return dataclasses.replace(self.of_table(photos), records=records)

    def of_table(self, photos: Table) -> Encoded:
        """`photos` holds just a `photo`, uint8 [size, size, 3], in each row."""
        if not self.generator.backbone:
            return Encoded(photos, None)
        size = photos.spec["photo"].shape[0]
        if size not in self._traced and self.int8:
            self._traced[size] = Int8Features(self.generator, self._encode, size)
        elif size not in self._traced:
            self._traced[size] = trace_for([photos], self._encode, self.bfloat16)
        return Encoded(photos, traced_table("features", self.identity, [photos], self._traced[size]))

    def _encode(self, row: Row) -> Row:
        features = self.generator.encode(tf.cast(row["photo"], tf.float32))
        return {name: tf.cast(feature, tf.float16) for name, feature in features.items()}
