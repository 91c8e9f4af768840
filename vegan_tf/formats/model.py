"""A model as files: `model.json`, its manifest; `weights.safetensors`, the generator's own weights by name; and
in `graphs`, unless they are still to be traced, the ONNX graphs that run them."""

import dataclasses
import json
import os
import zlib
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.formats import model_1
from vegan_tf.formats.versions import Content, Format

MODEL = Format([model_1.upgrade, lambda content: content | {"absent": 1.0}])
MANIFEST, WEIGHTS, GRAPHS = "model.json", "weights.safetensors", "graphs"
BINARIZATIONS = ("threshold", "bilateral", "superpixels")

Arrays = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class ModelSettings:
    """What it takes to build a generator and to read its VER. Most fields are the training settings of those names.

    A manifest must state every one, so a new field needs an upgrade that gives it to the older manifests.
    """

    generator: str = "dino"
    size: int = 224
    width: int = 64
    backbone: str = ""  # where to find it; the manifest holds which it is
    binarization: str = "threshold"
    editor: str = "alpha"
    effect: str = "black_bg"
    main_subject: bool = False
    trained: bool = True  # false for a trial that `--steps` cut short
    absent: float = 1.0  # the share of its inputs without a figure: 0 if its run had doubts, 1 if it is not known


@dataclasses.dataclass(frozen=True)
class BackboneIdentity:
    digest: str
    """The SHA-256 of the published `model.safetensors`. Empty where a model of version 1 does not tell."""

    source: str = dataclasses.field(default="", compare=False)
    """Its repository or its folder. Empty for one that is known only from the export that holds it."""


@dataclasses.dataclass(frozen=True)
class Manifest:
    settings: ModelSettings
    backbone: BackboneIdentity | None

    def write(self, folder: str) -> None:
        backbone = self.backbone and dataclasses.asdict(self.backbone)
        MODEL.write(os.path.join(folder, MANIFEST), dataclasses.asdict(self.settings) | {"backbone": backbone})

    @classmethod
    def read(cls, folder: str) -> Manifest:
        path = os.path.join(folder, MANIFEST)
        stored = MODEL.read(path)
        backbone = stored.get("backbone", {})
        identity = None if backbone is None else _exactly(BackboneIdentity(""), backbone, path)
        settings = _exactly(ModelSettings(), stored | {"backbone": ""}, path)
        if settings.binarization not in BINARIZATIONS or min(settings.size, settings.width) < 1:
            raise VeganError(f"{path} is damaged: its binarization, size or width cannot be right")
        return cls(settings, identity)


def write_arrays(path: str, arrays: Arrays) -> None:
    storage.write_bytes(path, safetensors.numpy.save(arrays, metadata={"crc32": _checksum(arrays)}))


def read_arrays(path: str) -> Arrays:
    """What `write_arrays` was given."""
    if not storage.exists(path):
        raise VeganError(f"{path} is missing; copy the whole model again")
    try:
        content = storage.read_bytes(path)
        arrays = safetensors.numpy.load(content)
        metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__", {})
        if "crc32" in metadata and metadata["crc32"] != _checksum(arrays):
            raise ValueError("its checksum differs")
    except (ValueError, safetensors.SafetensorError) as error:
        raise VeganError(f"{path} is damaged; copy the whole model again") from error
    return arrays


def _checksum(arrays: Arrays) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(np.ascontiguousarray(arrays[name]).data, crc)
    return str(crc)


def _exactly(example: Any, stored: Content, path: str) -> Any:
    """A dataclass like `example`. No field takes a default, which a later release might change."""
    expected = dataclasses.asdict(example)
    stored = stored if isinstance(stored, dict) else {}
    for name in (*expected, *stored):
        if name not in stored or name not in expected or type(stored[name]) is not type(expected[name]):
            found = f"it has {name}={stored[name]!r}" if name in stored else f"it lacks {name}"
            raise VeganError(f"{path} is damaged or was not written by vegan-tf: {found}")
    return type(example)(**stored)
