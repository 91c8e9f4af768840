"""The error that users are meant to read."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class VeganError(Exception):
    """Something the user can put right. The message is one line: what was found and what to do."""


def unknown(kind: str, name: str, known: Iterable[str]) -> VeganError:
    """The error for a name that is not among `known`, with the nearest one where it looks like a typo."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    advice = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"
    return VeganError(f"unknown {kind} {name!r}; {advice}")


@contextlib.contextmanager
def needs_extra(extra: str, who_needs: str) -> Iterator[None]:
    """For imports that only an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'pip install ".[{extra}]" in the vegan-tf folder'
        raise VeganError(f"{who_needs} the {extra} extra: {advice}") from error
