"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable


class VeganError(Exception):
    """Something the user can put right. The message is one line: what was found and what to do."""


def unknown(kind: str, name: str, known: Iterable[str]) -> VeganError:
    """The error for a name that is not among `known`, with the nearest one where it looks like a typo."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    advice = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"
    return VeganError(f"unknown {kind} {name!r}; {advice}")
