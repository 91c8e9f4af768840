"""Files that appear whole or not at all, on any file system that `tf.io.gfile` reaches."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from vegan_tf.errors import VeganError

FORMAT_VERSION = 1
"""Of all that users keep: records, run folders and exports."""

PARTIAL = ".partial-"

gfile = tf.io.gfile
NotFound = tf.errors.NotFoundError


def cache_dir() -> str:
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return os.environ.get("VEGAN_CACHE_DIR") or os.path.join(user_cache, "vegan-tf")


def remove(path: str) -> None:
    if gfile.isdir(path):
        gfile.rmtree(path)
    elif gfile.exists(path):
        gfile.remove(path)


@contextlib.contextmanager
def atomic(path: str) -> Iterator[str]:
    """Yields a hidden name beside `path`. The file or folder made there takes the name `path` on success."""
    parent = os.path.dirname(path.rstrip("/")) or "."
    gfile.makedirs(parent)
    partial = os.path.join(parent, f"{PARTIAL}{uuid.uuid4().hex}")
    try:
        yield partial
        gfile.rename(partial, path, overwrite=True)
    finally:
        remove(partial)


def read_bytes(path: str) -> bytes:
    with gfile.GFile(path, "rb") as file:
        return file.read()


def write_bytes(path: str, content: bytes) -> None:
    with atomic(path) as partial, gfile.GFile(partial, "wb") as file:
        file.write(content)


def write_json(path: str, content: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1).encode() + b"\n")


def read_json(path: str) -> dict[str, Any]:
    """What `write_json` was given. Refuses a damaged file, and one from a later release."""
    try:
        content = json.loads(read_bytes(path))
        version = content.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise VeganError(f"{path} is damaged or was not written by vegan-tf") from error
    check_version(version, path)
    return content


def check_version(version: int, path: str) -> None:
    if version > FORMAT_VERSION:
        raise VeganError(
            f"{path} has format version {version} and this release reads {FORMAT_VERSION}; upgrade vegan-tf"
        )
