"""What has been computed from each photo, in a file of its own that is named after all that shaped it."""

import copy
import hashlib
import io
import os
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import tensorflow as tf

from vegan_tf import storage
from vegan_tf.cache import space
from vegan_tf.cache.contents import private_file
from vegan_tf.data.records import Rows
from vegan_tf.errors import VeganError
from vegan_tf.progress import progress
from vegan_tf.training.engine.cluster import Cluster

Row = dict[str, tf.Tensor]
Spec = dict[str, tf.TensorSpec]

VERSION = 2
"""Raise it with any change to what is computed for the cache."""

CHECKSUM_BYTES = 4
ALIGNMENT = 64


def cache_name(*parts: object) -> str:
    return hashlib.sha256(repr((VERSION, parts)).encode()).hexdigest()[:32]


class Table:
    """Rows of named arrays of fixed shapes, one row for each of `keys`. Nothing is computed before `fill`.

    `compute` takes ascending row numbers and yields those rows in batches. It reads the same rows of the tables
    `sources`, and `shaped_by` is all else that the rows depend on. A key is a digest, with any suffix after a dash.
    """

    def __init__(
        self,
        kind: str,
        shaped_by: object,
        keys: Sequence[str],
        spec: Spec,
        compute: Callable[[list[int]], Iterable[Row]],
        sources: Sequence[Table] = (),
    ) -> None:
        self.kind, self.keys, self.spec, self.sources = kind, list(keys), dict(sorted(spec.items())), sources
        shapes = [(name, array.shape.as_list(), array.dtype.name) for name, array in self.spec.items()]
        self.name: str = cache_name(kind, shaped_by, shapes, [table.name for table in sources])
        self.paths = [os.path.join(storage.cache_dir(), kind, self.name, key) for key in keys]
        self.row_bytes = sum(map(_bytes_of, self.spec.values())) + CHECKSUM_BYTES
        self._compute = compute

    def __len__(self) -> int:
        return len(self.keys)

    def subset(self, rows: Rows) -> Table:
        """The table of these rows, which ascend."""
        part = copy.copy(self)
        part.keys, part.paths = [self.keys[row] for row in rows], [self.paths[row] for row in rows]
        part.sources = [table.subset(rows) for table in self.sources]
        part._compute = lambda some: self._compute([int(rows[row]) for row in some])
        return part

    def missing(self, rows: Iterable[int] | None = None) -> list[int]:
        """The rows whose file is absent, cut off or damaged."""
        return [row for row in (range(len(self)) if rows is None else rows) if not self._is_whole(self.paths[row])]

    def fill(self, cluster: Cluster) -> Table:
        """Computes this worker's share, and then whatever the others' shares did not bring to this cache."""
        space.claim(self.paths)
        for source in self.sources:
            source.fill(cluster)
        self._write(self.missing(cluster.share(range(len(self)))))
        if cluster.workers > 1:
            cluster.gather()
            self._write(self.missing())
        return self

    def row(self, number: int) -> dict[str, np.ndarray]:
        return {name: array[0] for name, array in _read([self.paths[number]], self.spec).items()}

    def column(self, name: str) -> np.ndarray:
        """One array of every row, in memory."""
        return np.stack([self.row(number)[name] for number in range(len(self))])

    def _is_whole(self, path: str) -> bool:
        if path not in (whole := space.known_whole()) and storage.size(path) == self.row_bytes:
            content = memoryview(storage.read_bytes(path))
            if content[-CHECKSUM_BYTES:] == _checksum(content[:-CHECKSUM_BYTES]):
                whole.add(path)
        return path in whole

    def _write(self, rows: list[int]) -> None:
        if not rows:
            return
        computed = (
            row
            for batch in self._compute(rows)
            for row in zip(*(np.asarray(batch[n], s.dtype.as_numpy_dtype) for n, s in self.spec.items()), strict=True)
        )
        for row, arrays in zip(progress(rows, self.kind, "photo"), computed, strict=False):
            content = b"".join(part.tobytes() for part in arrays)
            with private_file(self.paths[row]):
                storage.write_bytes(self.paths[row], content + _checksum(content))
            space.known_whole().add(self.paths[row])


def make_room(tables: Sequence[Table], more_bytes: int = 0) -> None:
    """Sees that the cache can hold these tables and their sources, before any of them is computed."""
    rows: dict[str, int] = {}
    left = list(tables)
    while left:
        table = left.pop()
        left += table.sources
        rows |= dict.fromkeys(table.paths, table.row_bytes)
    space.claim(rows)
    space.make_room(more_bytes + sum(size for path, size in rows.items() if not storage.exists(path)))


def reader(*groups: Sequence[Table]) -> Callable[[tf.Tensor | Rows], Row]:
    """A function from row numbers to those rows, stacked, that runs eagerly or inside `tf.data`.

    The tables of a group lie side by side. Groups of the same arrays follow one another, and are numbered through.
    """
    columns = [
        ([path for table in tables for path in table.paths], tables[0].spec) for tables in zip(*groups, strict=True)
    ]
    specs = {name: spec for _, some in columns for name, spec in some.items()}

    def read(rows: np.ndarray) -> list[np.ndarray]:
        return [array for paths, some in columns for array in _read([paths[row] for row in rows], some).values()]

    def read_tensors(rows: tf.Tensor | Rows) -> Row:
        found = tf.nest.flatten(tf.numpy_function(read, [rows], [spec.dtype for spec in specs.values()]))
        arrays, count = zip(specs, found, strict=True), tf.convert_to_tensor(rows).shape[0]
        return {name: tf.ensure_shape(array, [count, *specs[name].shape]) for name, array in arrays}

    return read_tensors


def batches(rows: Rows, size: int, *tables: Table) -> Iterable[Row]:
    """The tables' rows side by side. The last batch is filled up with copies, so that all have one shape."""
    for some in np.pad(np.asarray(rows), (0, -len(rows) % size), "edge").reshape(-1, size):
        found = (_read([table.paths[row] for row in some], table.spec) for table in tables)
        yield {name: tf.constant(array) for arrays in found for name, array in arrays.items()}


def _read(paths: Sequence[str], specs: Spec) -> dict[str, np.ndarray]:
    """Each file goes straight to its place in the batch. TensorFlow's own reading would copy it three times more."""
    arrays = {name: _aligned(len(paths), spec) for name, spec in specs.items()}
    for row, path in enumerate(paths):
        with io.BytesIO(storage.read_bytes(path)) if storage.is_url(path) else open(path, "rb") as file:
            for array in arrays.values():
                if file.readinto(array[row : row + 1].data) < array[row].nbytes:
                    raise VeganError(f"{path} was cut off while the run was using it; start the run again")
    return arrays


def _aligned(count: int, spec: tf.TensorSpec) -> np.ndarray:
    """An empty batch that TensorFlow can take over as it is."""
    memory = np.empty(count * _bytes_of(spec) + ALIGNMENT, np.uint8)
    return np.ndarray([count, *spec.shape], spec.dtype.as_numpy_dtype, memory, -memory.ctypes.data % ALIGNMENT)


def _bytes_of(spec: tf.TensorSpec) -> int:
    return spec.shape.num_elements() * spec.dtype.size


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES, "little")
