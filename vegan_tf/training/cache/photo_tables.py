"""The two usual ways to make a table, from records and from other tables, and the table of photos."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from vegan_tf.binarization.strips import to_bytes
from vegan_tf.data.records import Records, decode_photo, mapped
from vegan_tf.data.views import take_views, view_box, view_key
from vegan_tf.models.speed import accelerate
from vegan_tf.parallel import in_order
from vegan_tf.resizing import resize
from vegan_tf.training.cache.table import Row, Table, batches


def record_table(kind: str, shaped_by: object, records: Records, convert: Callable[[Row], Row]) -> Table:
    """A row for each record, made by `convert`."""

    def compute(rows: list[int]) -> Iterable[Row]:
        return mapped(records.subset(rows).dataset(), convert, parallel=True).batch(8).prefetch(1)

    return Table(kind, shaped_by, records.keys, mapped(records.dataset(), convert).element_spec, compute)


def derived_table(kind: str, shaped_by: object, sources: list[Table], convert: Callable[[Row], Row]) -> Table:
    """A row for each of the sources' rows, made by `convert` from batches of them."""
    return traced_table(kind, shaped_by, sources, trace_for(sources, convert))


def array_table(kind: str, shaped_by: object, keys: Sequence[str], **arrays: np.ndarray) -> Table:
    """Rows that are in memory already, for the tables and the stages that read the cache."""
    spec = {name: tf.TensorSpec(array.shape[1:], array.dtype) for name, array in arrays.items()}
    return Table(kind, shaped_by, keys, spec, lambda rows: [{name: array[rows] for name, array in arrays.items()}])


def trace_for(sources: list[Table], convert: Callable[[Row], Row], bfloat16: bool = False) -> Any:
    """`convert`, traced for batches of these tables or of any with the same arrays."""
    specs = {name: tf.TensorSpec([_batch(), *s.shape], s.dtype) for table in sources for name, s in table.spec.items()}
    return accelerate(convert, specs, bfloat16=bfloat16)


def traced_table(kind: str, shaped_by: object, sources: list[Table], traced: Any) -> Table:
    spec = {name: tf.TensorSpec(output.shape[1:], output.dtype) for name, output in traced.structured_outputs.items()}

    def compute(rows: list[int]) -> Iterator[Row]:
        return (result.result() for _, result in in_order(traced, batches(rows, _batch(), *sources)))

    return Table(kind, shaped_by, sources[0].keys, spec, compute, sources)


def photo_table(records: Records, size: int, views: Sequence[tuple[int, int]] = ()) -> Table:
    """Each record's `photo`, uint8 [size, size, 3]; or that of each of `views`, a record's number and a view's."""
    views = views or [(record, 0) for record in range(len(records))]

    def convert(record: Row, box: tf.Tensor | None = None) -> Row:
        photo = decode_photo(record)
        if box is not None:
            photo = take_views(photo[None], box[None], tf.shape(photo)[:2])[0]
        return {"photo": to_bytes(resize(photo, size, size))}

    def compute(rows: list[int]) -> Iterator[Row]:
        wanted = np.array([views[row] for row in rows])
        # Records are read forwards, and a plain view is not resampled twice.
        turns = (np.diff(wanted[:, 0]) <= 0) | np.diff(wanted[:, 1] == 0)
        for group in np.split(wanted, np.flatnonzero(turns) + 1):
            given = records.subset(group[:, 0]).dataset()
            if group[0, 1]:
                boxes = np.array([view_box(records.keys[record], view) for record, view in group])
                given = tf.data.Dataset.zip(given, tf.data.Dataset.from_tensor_slices(boxes))
            yield from mapped(given, convert, parallel=True).batch(8).prefetch(1)

    spec = {"photo": tf.TensorSpec([size, size, 3], tf.uint8)}
    return Table("photos", (), [view_key(records.keys[record], view) for record, view in views], spec, compute)


def _batch() -> int:
    return 16 if tf.config.get_visible_devices("GPU") else 2
