"""A record of changes that is only ever added to, so that a kill loses one line at most."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vegan_tf.formats.versions import Content, Format


class Journal:
    """A file of JSON lines, each of its own version. Writers take turns by a lock of their own; readers need none."""

    def __init__(self, path: Path, lines: Format) -> None:
        self.path = path
        self._lines = lines
        self._read_to = 0

    def news(self) -> Iterator[Content]:
        """The lines that have not been read yet, in today's form. One that was cut off is passed over."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                try:
                    content = {"format_version": 1, **json.loads(line)}
                except ValueError, TypeError:
                    if not line.endswith(b"\n"):  # it may still be being written
                        return
                    content = {}
                self._read_to += len(line)
                if len(content) > 1:
                    yield self._lines.loads(json.dumps(content).encode(), self.path)

    def append(self, contents: Iterable[Content]) -> None:
        with self.path.open("a+b") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            after_a_cut = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(after_a_cut + b"".join(map(self._lines.dumps, contents)))
