"""The files of a run folder, and what a run means by a setting that it does not state."""

import dataclasses
import os
from typing import Any

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.formats.versions import Content, Format

UNSTATED: dict[str, Any] = {
    # The defaults of version 1.
    "effect": "black_bg",
    "steps": 0,
    "seed": 0,
    "generator": "dino",
    "size": 224,
    "width": 64,
    "critic": "small",
    "critic_width": 16,
    "editor": "alpha",
    "binarization": "threshold",
    "main_subject": False,
    "precision": "auto",
    "xla": False,
    "screen": True,
    "max_samples": 400,
    "imitation_steps": 400,
    "batch_size": 16,
    "learning_rate": 5e-4,
    "critic_learning_rate": 1e-3,
    "critic_steps": 1,
    "history": 0,
    "average": 0.98,
    "edge_critic": True,
    "penalty_weight": 10.0,
    "critic_weight": 0.2,
    "cut_weight": 15.0,
    "likeness_weight": 15.0,
    "border_weight": 6.0,
    "area_weight": 4.0,
    "rounds": 2,
    "round_steps": 300,
    "last_round_steps": 800,
    "round_batch_size": 8,
    "round_learning_rate": 2e-3,
    "label_size": 336,
    "keep": 0.8,
    "dropout": 0.2,
    "views": 1,
    "refine_labels": True,
    # Each later setting, at the value that does what was done before it.
    "saturation_weight": 1.0,
    "true_masks": False,
    "mend_labels": False,
    "close_ups": 0,
    "fit_decoder": True,
    "route": "subject",
    "figure_size": 336,
    "figure_steps": 250,
    "mask_format": "auto",
    "unlabelled": "auto",
    "figure_values": "",
    "unlabelled_values": "",
    "mend_by": "",
    "early_lean": 1.5,
    "mirror": False,
    "trace_critic": False,
    "reframe_samples": False,
    "frame_doubt": 0.0,
    "jitter": 0.0,
    "colour_critic": False,
    "patchwise": False,
    "turn": False,
    "last_lean": 1.5,
}
"""A line for every setting that shapes the weights. No line ever changes, whatever becomes of the defaults."""


def _upgrade_1(content: Content) -> Content:
    """Version 1 kept one digest for each set of photos, and hashed weights in a way that differs between machines."""
    settings, digests = content["settings"], content["contents"]
    return {
        "settings": settings | {"saturation_weight": float(bool(settings.get("area_weight", UNSTATED["area_weight"])))},
        "places": {},
        "photo_digests": {name: digests[name] for name in ("inputs", "samples") if name in digests},
    }


RUN = Format([_upgrade_1])
REVIEW = Format()
LEASE = Format()
RUN_FILE, FLAGS_FILE = "run.json", "settings.flags"


@dataclasses.dataclass
class StoredRun:
    """`run.json`: all that a run began with."""

    settings: dict[str, Any]  # those that shape the weights
    places: dict[str, Any]  # the others
    parts: dict[str, str] = dataclasses.field(default_factory=dict)  # digests of the models and the code that it uses
    choices: dict[str, Any] = dataclasses.field(default_factory=dict)  # what it decided from its data
    photos: dict[str, list[list[str]]] = dataclasses.field(default_factory=dict)  # by set: each name and digest
    left_out: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # digests of the others that it has seen
    photo_digests: dict[str, str] = dataclasses.field(default_factory=dict)  # version 1 has these for `photos`

    @classmethod
    def read(cls, folder: str) -> StoredRun | None:
        """None where the folder holds no run."""
        if not (folder and storage.exists(path := os.path.join(folder, RUN_FILE))):
            return None
        content = RUN.read(path)
        names = {field.name for field in dataclasses.fields(cls)}
        if not {"settings", "places"} <= content.keys() <= names or {type(part) for part in content.values()} != {dict}:
            raise VeganError(f"{path} is damaged or was not written by vegan-tf")
        if unknown := sorted(content["settings"].keys() - UNSTATED.keys()):
            raise VeganError(f"{path} has the setting {unknown[0]}, which this release lacks; upgrade vegan-tf")
        places = content["places"] or _places_1(os.path.join(folder, FLAGS_FILE))
        content |= {"settings": UNSTATED | content["settings"], "places": places}
        return cls(**content)

    def write(self, folder: str) -> None:
        RUN.write(os.path.join(folder, RUN_FILE), {name: part for name, part in vars(self).items() if part})


def _places_1(path: str) -> dict[str, str]:
    """Version 1 kept them in its flagfile alone, one to a line, and quoted where they hold a space."""
    lines = os.fsdecode(storage.read_bytes(path)).splitlines() if storage.exists(path) else []
    flags = (line.removeprefix("--").partition("=") for line in lines if line.startswith("--"))
    return {name: value.strip('"') if " " in value else value for name, _, value in flags if name not in UNSTATED}
