"""Local files, for the commands that do not load TensorFlow and so cannot use `storage`."""

import csv
import io
import os
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path


def write_file(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        try:
            _write_then_name(partial, content)
        except (AttributeError, OSError):  # not Linux, or not one of its own file systems
            partial.write_bytes(content)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _write_then_name(path: Path, content: bytes) -> None:
    """The file has no name until it is whole, so that even `kill -9` leaves no part of it behind."""
    with open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
        file.write(content)
        file.flush()
        # The directory descriptor is not used; giving one selects `linkat`, which can follow the link.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    csv.writer(text := io.StringIO()).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue().encode(errors="backslashreplace")
