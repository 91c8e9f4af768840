"""How a setting is declared, and how a value is held to the declaration."""

import dataclasses
import math
import os
from collections.abc import Iterable
from typing import Any

from vegan_tf.errors import VeganError, unknown
from vegan_tf.storage import Place

Photos = Place | Iterable[Place]


def setting(default: Any, help: str, **rules: Any) -> Any:
    """A field of a group. Give it a line in `formats.runs.UNSTATED` too, for the runs that were made without it.

    Rules: `least` and `most` for numbers, and `choices` for names. `place` marks one that says where things are or
    how to watch, and so may change when a run is resumed. `masks` marks a set of photos, and names its masks' setting.
    """
    return dataclasses.field(default=default, metadata={"help": help, **rules})


def checked(field: dataclasses.Field, value: Any) -> Any:
    """`value` as the field's type, from that type or from text."""
    rules = field.metadata
    kind: Any = type(field.default)
    if "masks" in rules and not isinstance(value, str | os.PathLike):
        paths = list(value) if isinstance(value, Iterable) else [value]
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise VeganError(f"{field.name} takes a folder, a pattern or a list of paths; save the photos as files")
        return tuple(map(os.path.expanduser, paths)) or ""
    if kind is str:
        value = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
        value = os.path.expanduser(value if isinstance(value, os.PathLike) else str(value))
        if value not in rules.get("choices", [value]):
            raise unknown(field.name, value, rules["choices"])
        return value
    try:
        value = (
            {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
            if kind is bool
            else kind(str(value))
        )
    except KeyError, ValueError:
        raise VeganError(f"--{field.name} takes a value such as {field.default}, not {value!r}") from None
    least, most = rules.get("least", 0), rules.get("most", math.inf)
    if not (least <= value <= most and math.isfinite(value)):
        raise VeganError(f"--{field.name} must lie between {least} and {most}, and is {value}")
    return value
