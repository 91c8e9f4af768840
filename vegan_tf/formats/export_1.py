"""An export of version 1, whose backbone only TensorFlow's checkpoint reader finds among the variables."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator

import numpy as np

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.formats.export import EXPORT, NAMES_1, damaged
from vegan_tf.formats.model import Arrays


def read_backbone_1(export: str) -> Arrays:
    names, variables = EXPORT.read(os.path.join(export, NAMES_1)), _read_variables(export)
    try:
        return {name: variables[f"backbone/{i}/.ATTRIBUTES/VARIABLE_VALUE"] for i, name in enumerate(names["names"])}
    except KeyError as error:
        raise VeganError(f"{os.path.join(export, NAMES_1)} is damaged; copy the whole export again") from error


def variables_digest(export: str) -> str:
    """Of the checkpoint's index, which holds a checksum of every variable."""
    if not storage.exists(index := os.path.join(export, "variables", "variables.index")):
        raise damaged(index)
    return hashlib.sha256(storage.read_bytes(index)).hexdigest()


def check_export_1(export: str) -> None:
    from google.protobuf.message import DecodeError
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    read_backbone_1(export)
    path = os.path.join(export, "saved_model.pb")
    with contextlib.suppress(DecodeError):
        if storage.exists(path) and SavedModel.FromString(storage.read_bytes(path)).meta_graphs:
            return
    raise damaged(path)


def _read_variables(export: str) -> Arrays:
    import tensorflow as tf

    try:
        with _literal(os.path.join(export, "variables")) as folder:
            reader = tf.train.load_checkpoint(storage.for_tensorflow(os.path.join(folder, "variables")))
            return {name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()}
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError) as error:
        raise damaged(os.path.join(export, "variables")) from error


@contextlib.contextmanager
def _literal(folder: str) -> Iterator[str]:
    """A name for `folder` that TensorFlow's checkpoint reader does not take for a pattern, as it does `run [1]`."""
    if "[" not in folder or "://" in folder:
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        os.symlink(os.path.abspath(folder), link := os.path.join(scratch, "link"))
        yield link
