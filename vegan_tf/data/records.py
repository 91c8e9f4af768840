"""Photos as sharded, versioned TFRecords. `tfrecords/README.md` gives the schema."""

import dataclasses
import hashlib
import io
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from PIL import Image

from vegan_tf import storage
from vegan_tf.data.entries import Entry
from vegan_tf.data.photos import read_photo
from vegan_tf.errors import VeganError
from vegan_tf.formats.records import RECORDS
from vegan_tf.parallel import cores
from vegan_tf.progress import progress
from vegan_tf.resizing import resize

log = logging.getLogger(__name__)

Rows = Sequence[int] | np.ndarray
do_not_convert = tf.autograph.experimental.do_not_convert

LONGEST_SIDE = 640
SHARD_PHOTOS = 256
UNLABELLED = 128
THREADS = min(4, cores())
_OPTIONAL = ("mask", "alpha", "unlabelled")
SCHEMA = {
    "format_version": tf.io.FixedLenFeature([], tf.int64),
    "name": tf.io.FixedLenFeature([], tf.string),
    "image": tf.io.FixedLenFeature([], tf.string),
    **dict.fromkeys(_OPTIONAL, tf.io.FixedLenFeature([], tf.string, default_value="")),
}


@dataclasses.dataclass(frozen=True)
class Records:
    """Shards that have been read to their end, with each record's name and a digest of its pictures."""

    shards: list[str]
    names: list[str]
    keys: list[str]
    masked: bool
    positions: np.ndarray | None = None  # among all of the shards' records, if these are only some

    def __len__(self) -> int:
        return len(self.keys)

    def subset(self, rows: Rows) -> Records:
        """The records at `rows`, which ascend."""
        names, keys = [self.names[row] for row in rows], [self.keys[row] for row in rows]
        positions = np.arange(len(self)) if self.positions is None else self.positions
        return Records(self.shards, names, keys, self.masked, positions[np.asarray(rows, int)])

    def spread(self, most: int) -> Records:
        """At most `most` of the records, evenly spaced."""
        return self if most >= len(self) else self.subset(np.linspace(0, len(self) - 1, most).astype(int))

    def dataset(self) -> tf.data.Dataset:
        """The parsed records."""
        serialized = tf.data.TFRecordDataset(list(map(_for_tensorflow, self.shards)))
        if self.positions is not None:
            wanted = tf.constant(np.bincount(self.positions, minlength=1) > 0)
            numbered = serialized.take(len(wanted)).enumerate()
            serialized = mapped(numbered.filter(do_not_convert(lambda i, _: wanted[i])), lambda _, record: record)
        return mapped(serialized, lambda record: tf.io.parse_single_example(record, SCHEMA))


def mapped(dataset: tf.data.Dataset, convert: Callable[..., Any], parallel: bool = False) -> tf.data.Dataset:
    """`dataset.map` without two of TensorFlow's habits.

    AutoGraph is slow, and prints its failures into notebooks. The tuner's thread sleeps for up to a minute at a time,
    and an iterator that is let go waits for it.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.map(do_not_convert(convert), cores() if parallel else None).with_options(options)


def write_records(entries: Sequence[Entry], folder: str) -> int:
    """Writes shards in a new folder, and returns how many photos they hold. One that cannot be read is skipped."""
    if storage.exists(folder) and storage.listdir(folder):
        raise VeganError(f"{folder} is not empty; name a new folder for the records")
    groups, count = [entries[start : start + SHARD_PHOTOS] for start in range(0, len(entries), SHARD_PHOTOS)], 0
    with storage.atomic(folder.rstrip("/")) as partial, ThreadPoolExecutor(THREADS) as pool:
        for number, group in enumerate(progress(groups, "records", "shard")):
            records = list(filter(None, pool.map(encode, group)))
            write_shard(records, os.path.join(partial, f"part-{number:05d}-of-{len(groups):05d}.tfrecord"))
            count += len(records)
        if not count:
            raise VeganError("none of the photos could be read")
    return count


def write_shard(records: Iterable[bytes], path: str) -> None:
    with storage.atomic(path) as partial, tf.io.TFRecordWriter(_for_tensorflow(partial)) as writer:
        for record in records:
            writer.write(record)


def read_records(shards: list[str]) -> Records:
    """Reads the shards through. One that is cut off, foreign or from a later release is named in the error."""
    names, keys, masked = [], [], True
    for shard in shards:
        try:
            for record in tf.compat.v1.io.tf_record_iterator(_for_tensorflow(shard)):  # a dataset is slow to start
                features = tf.train.Example.FromString(record).features.feature
                RECORDS.check(features["format_version"].int64_list.value[0], shard)
                name, image = (features[field].bytes_list.value[0] for field in ("name", "image"))
                mask, alpha, unlabelled = (b"".join(features[field].bytes_list.value) for field in _OPTIONAL)
                names.append(os.fsdecode(name))
                keys.append(hashlib.sha256(b"\0".join([image, mask, alpha]) + unlabelled).hexdigest()[:32])
                masked &= bool(mask)
        except (tf.errors.DataLossError, DecodeError, IndexError) as error:
            raise VeganError(f"{shard} is cut off or is not a shard of vegan_records; write it again") from error
    return Records(shards, names, keys, masked)


def _for_tensorflow(path: str) -> bytes:
    return os.fsencode(storage.for_tensorflow(path))


def decode_photo(record: dict[str, tf.Tensor]) -> tf.Tensor:
    """uint8 [height, width, 3]."""
    return tf.io.decode_jpeg(record["image"], channels=3, dct_method="INTEGER_ACCURATE")


def decode_map(encoded: tf.Tensor) -> tf.Tensor:
    """A record's mask or alpha as uint8 [height, width, 1]; 255 everywhere if the record has none."""
    opaque = tf.constant(255, tf.uint8, [1, 1, 1])
    return tf.cond(encoded == "", lambda: opaque, lambda: tf.io.decode_png(encoded, channels=1))


def decode_mask(record: dict[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
    """The share of each pixel that is marked as figure, and the share that is marked at all: [height, width, 1]."""
    mask = tf.cast(decode_map(record["mask"]), tf.float32)
    unlabelled = tf.cond(
        record["unlabelled"] == "",
        lambda: tf.cast(mask == UNLABELLED, tf.float32) * tf.cast(record["format_version"] == 1, tf.float32),
        lambda: tf.cast(decode_map(record["unlabelled"]), tf.float32) / 255,
    )
    return tf.nn.relu(mask - UNLABELLED * unlabelled) / 255, 1 - unlabelled


def encode(entry: Entry) -> bytes | None:
    """The serialized record, or None, with a warning, if the entry cannot be read."""
    try:
        photo = read_photo(entry.photo, at_least=LONGEST_SIDE)
        mask = entry.mask() if entry.mask else None
    except VeganError as error:
        log.warning("skipped: %s", error)
        return None
    pixels = photo.flat()
    height, width = pixels.shape[:2]
    if mask is not None and abs(mask.shape[0] * width / (mask.shape[1] * height) - 1) > 0.02:
        log.warning("skipped: the mask of %s has another shape than the upright photo", entry.photo)
        return None
    scale = min(1, LONGEST_SIDE / max(height, width))
    size = max(1, round(height * scale)), max(1, round(width * scale))

    def encoded(picture: np.ndarray, **options: object) -> bytes:
        if picture.shape[:2] != size:
            picture = (
                resize(np.atleast_3d(picture), *size).numpy().round().astype(np.uint8).reshape(size + picture.shape[2:])
            )
        Image.fromarray(picture).save(file := io.BytesIO(), **options)  # type: ignore[arg-type]
        return file.getvalue()

    fields = {"name": os.fsencode(entry.name), "image": encoded(pixels, format="JPEG", quality=97, subsampling=0)}
    if mask is not None:
        fields["mask"] = encoded(np.array([0, 255, UNLABELLED], np.uint8)[mask], format="PNG", compress_level=1)
        if (mask < 0).any():  # in a mask that was made smaller, an edge has that level too
            fields["unlabelled"] = encoded((mask < 0) * np.uint8(255), format="PNG", compress_level=1)
    if photo.alpha is not None:
        fields["alpha"] = encoded(photo.alpha, format="PNG", compress_level=1)
    example = tf.train.Example()
    example.features.feature["format_version"].int64_list.value.append(RECORDS.version)
    for name, value in fields.items():
        example.features.feature[name].bytes_list.value.append(value)
    return example.SerializeToString(deterministic=True)
