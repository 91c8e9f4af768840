"""A model as files: `model.json` with its settings, and `weights.safetensors` with the generator's own weights."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.models.base import Generator, build_generator
from vegan_tf.models.settings import ModelSettings

SHIPPED = Path(__file__).parent.parent / "shipped"
IN_EXPORT = "assets.extra/vegan"


def save_model(generator: Generator, folder: str, dtype: str = "float32") -> None:
    weights = {f"{i:03d}": np.asarray(weight.numpy(), dtype) for i, weight in enumerate(generator.own_weights)}
    storage.write_bytes(os.path.join(folder, "weights.safetensors"), safetensors.numpy.save(weights))
    storage.write_json(os.path.join(folder, "model.json"), dataclasses.asdict(generator.settings))


def find_model(model: str | os.PathLike[str] | None) -> str:
    """The folder with `model.json` for a run, an export, a folder of exports, or a shipped model's name."""
    name = "default" if model is None else os.fspath(model)
    for folder in (name, _newest(name), _newest(os.path.join(name, "export"))):
        for candidate in (folder, os.path.join(folder, IN_EXPORT)):
            if model is not None and storage.gfile.exists(os.path.join(candidate, "model.json")):
                return candidate
    if name in os.listdir(SHIPPED):
        return str(SHIPPED / name)
    raise VeganError(f"no model in {name}; give a finished run, an export, or one of {', '.join(os.listdir(SHIPPED))}")


def load_model(model: str | os.PathLike[str] | None = None, backbone: str = "") -> Generator:
    """The generator of a model that `find_model` finds. `backbone` is a folder to read the backbone from."""
    folder = find_model(model)
    settings = ModelSettings(**storage.read_json(os.path.join(folder, "model.json")))
    generator = build_generator(dataclasses.replace(settings, backbone=backbone or settings.backbone))
    load_weights(generator, folder)
    return generator


def load_weights(generator: Generator, folder: str) -> None:
    path = os.path.join(folder, "weights.safetensors")
    try:
        arrays = safetensors.numpy.load(storage.read_bytes(path))
        for weight, name in zip(generator.own_weights, sorted(arrays), strict=True):
            weight.assign(arrays[name].astype(np.float32))
    except (ValueError, safetensors.SafetensorError) as error:
        raise VeganError(f"{path} is damaged, or belongs to another generator, width or backbone") from error


def _newest(base: str) -> str:
    names = [name.rstrip("/") for name in storage.gfile.listdir(base)] if storage.gfile.isdir(base) else []
    return os.path.join(base, max((name for name in names if name.isdecimal()), key=int, default=""))
