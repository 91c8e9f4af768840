"""Files that appear whole or not at all. A place is a local path, or a URL that `tf.io.gfile` reaches.

Only URLs load TensorFlow. On Windows its `gfile` would mangle local paths that are not ASCII.
"""

import contextlib
import ctypes
import glob as local_glob
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vegan_tf.errors import VeganError

Place = str | os.PathLike[str]

PARTIAL = ".partial-"
_IS_WINDOWS = os.name == "nt"


def cache_dir() -> str:
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return os.environ.get("VEGAN_CACHE_DIR") or os.path.join(user_cache, "vegan-tf")


def is_url(place: Place) -> bool:
    return "://" in os.fspath(place)


def exists(place: Place) -> bool:
    return _gfile().exists(place) if is_url(place) else os.path.exists(place)


def isdir(place: Place) -> bool:
    return _gfile().isdir(place) if is_url(place) else os.path.isdir(place)


def listdir(place: Place) -> list[str]:
    """The names in a folder, sorted; none if there is no such folder."""
    if not isdir(place):
        return []
    return sorted(name.rstrip("/") for name in (_gfile().listdir if is_url(place) else os.listdir)(place))


def glob(pattern: str) -> list[str]:
    if not is_url(pattern):
        return [pattern] if os.path.exists(pattern) else sorted(local_glob.glob(pattern))
    return sorted(_gfile().glob(pattern)) if "*" in os.path.dirname(pattern) or isdir(os.path.dirname(pattern)) else []


def size(place: Place) -> int | None:
    """A file's bytes, or None if there is no such file."""
    if is_url(place):
        return _gfile().stat(place).length if exists(place) else None
    try:
        return os.path.getsize(place)
    except FileNotFoundError:
        return None


def makedirs(place: Place) -> None:
    if is_url(place):
        _gfile().makedirs(place)
    else:
        os.makedirs(place, exist_ok=True)


def remove(place: Place) -> None:
    """A file, or a folder with all that is in it, if it is there."""
    if isdir(place):
        (_gfile().rmtree if is_url(place) else shutil.rmtree)(place)
    elif exists(place):
        (_gfile().remove if is_url(place) else os.remove)(place)


def rename(old: Place, new: Place) -> None:
    """Replaces a file or an empty folder at `new`."""
    if is_url(old):
        _gfile().rename(old, new, overwrite=True)
        return
    if os.path.isdir(old) and os.path.isdir(new):
        os.rmdir(new)  # Windows renames onto no folder, not even an empty one
    os.replace(old, new)


def partial_beside(place: Place) -> str:
    """A new hidden name in the folder of `place`, which is made if need be."""
    parent = os.path.dirname(os.fspath(place).rstrip("/")) or "."
    makedirs(parent)
    return os.path.join(parent, f"{PARTIAL}{uuid.uuid4().hex}")


@contextlib.contextmanager
def atomic(place: Place) -> Iterator[str]:
    """Yields a hidden name beside `place`. The file or folder made there takes the name `place` on success."""
    partial = partial_beside(place)
    try:
        yield partial
        rename(partial, place)
    finally:
        remove(partial)


def read_bytes(place: Place) -> bytes:
    with _open(place, "rb") as file:
        return file.read()


def write_bytes(place: Place, content: bytes) -> None:
    with atomic(place) as partial:
        try:
            _write_then_name(partial, content)
        except AttributeError, OSError:  # not Linux, or not one of its own file systems
            with _open(partial, "wb") as file:
                file.write(content)


def file_digest(path: Place) -> str:
    """The SHA-256 of a local file."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def for_tensorflow(place: Place) -> str:
    """The same place by a name that TensorFlow's own file functions take. On Windows that has to be ASCII."""
    path = os.fspath(place)
    if not _IS_WINDOWS or is_url(path) or os.path.abspath(path).isascii():
        return path
    existing = next(above for above in (Path(path).absolute(), *Path(path).absolute().parents) if above.exists())
    alias = os.path.normpath(os.path.join(_short_name(existing), Path(path).absolute().relative_to(existing)))
    if not alias.isascii():
        raise VeganError(f"TensorFlow cannot use {path} on Windows; choose a folder whose path has only ASCII letters")
    return alias


def _short_name(path: Path) -> str:
    """Windows' 8.3 name, or the same one on a drive that keeps none."""
    name = ctypes.create_unicode_buffer(str(path), 1 << 15)
    ctypes.windll.kernel32.GetShortPathNameW(name, name, len(name))  # type: ignore[attr-defined]
    return name.value


def _write_then_name(path: str, content: bytes) -> None:
    """The file has no name until it is whole, so that even `kill -9` leaves no part of it behind."""
    with open(os.open(os.path.dirname(path), os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
        file.write(content)
        file.flush()
        # The directory descriptor is not used; giving one selects `linkat`, which can follow the link.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())


def _open(place: Place, mode: str) -> Any:
    return (_gfile().GFile if is_url(place) else open)(place, mode)


def _gfile() -> Any:
    import tensorflow as tf

    return tf.io.gfile
