"""Flagfiles, as people type and save them."""

import os
import re
from pathlib import Path

from vegan_tf.errors import VeganError

MAX_BYTES = 1 << 20
MAX_DEPTH = 16

# A line holds one flag or several, as pasted from a shell. A value runs to the next flag or comment.
_FLAG = re.compile(r"""\s*--?(\w[\w-]*)(?:(?:\s*=|\s+(?![-#\s]))\s*?("[^"]*"|'[^']*'|.*?))?(?=\s+--|\s+#|\s*$)""")


def read_flagfile(path: str | os.PathLike[str], depth: int = 0) -> list[str]:
    """The file's flags as `--name=value` or `--name`, in order, with the flagfiles that it names read in."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise VeganError(f"cannot read the flagfile {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise VeganError(f"the flagfile {path} is not UTF-8 text; save it as UTF-8") from error
    if len(text) > MAX_BYTES or depth > MAX_DEPTH:
        raise VeganError(f"the flagfile {path} is over 1 MB, or includes itself")

    arguments = []
    for number, line in enumerate(text.splitlines(), 1):
        rest = line.strip().removesuffix("\\")
        while rest and not rest.startswith(("#", "//")):
            match = _FLAG.match(rest)
            if not match:
                raise VeganError(f"{path}, line {number}: expected --name=value, found {rest[:60]!r}")
            name, value, rest = match[1], match[2], rest[match.end() :].lstrip()
            if value is not None:
                value = os.path.expanduser(re.sub(r"""^["'\u201c\u2018](.*)["'\u201d\u2019]$""", r"\1", value.strip()))
            if name == "flagfile" and value:
                arguments += read_flagfile(value, depth + 1)
            else:
                arguments.append(f"--{name}" if value is None else f"--{name}={value}")
    return arguments
