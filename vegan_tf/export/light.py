"""The graphs that let a model segment without TensorFlow."""

import functools
import logging
import os
from collections.abc import Callable

import numpy as np

from vegan_tf import storage
from vegan_tf.backbones.sources import Source
from vegan_tf.errors import VeganError
from vegan_tf.export import definitions
from vegan_tf.export.converting import Definition, NotConvertible, to_onnx, without_weights
from vegan_tf.export.int8 import with_int8
from vegan_tf.formats.model import GRAPHS, Arrays, Manifest
from vegan_tf.inference.stored import SHIPPED, shipped_models
from vegan_tf.models.base import Generator
from vegan_tf.models.saving import manifest_of, weights_of
from vegan_tf.registry import EFFECTS, GENERATORS
from vegan_tf.runtime.graph import Graph
from vegan_tf.runtime.model import BACKBONE, INT8_NETWORK, LightModel, read_graphs

log = logging.getLogger(__name__)


def convert(named: dict[str, Definition]) -> dict[str, bytes]:
    """Each definition's graph. One that runs a backbone gives its 8-bit form too."""
    graphs = {}
    for name, definition in named.items():
        model = to_onnx(definition)
        graphs[name] = without_weights(model, len(definition.inputs))
        if any(weight.startswith(BACKBONE) for weight in definition.weights):
            graphs[INT8_NETWORK] = without_weights(with_int8(model), len(definition.inputs))
    return graphs


def model_graphs(generator: Generator) -> dict[str, bytes]:
    """The generator's graphs, and its effect's if that is a user's own and can be converted."""
    try:
        graphs, named = _shipped_graphs(generator), definitions.for_generator(generator)
        graphs |= convert({name: named[name] for name in named if name not in graphs})
    except NotConvertible as error:
        name = generator.settings.generator
        raise VeganError(f"ONNX Runtime cannot run the generator {name} ({error})") from error
    if (name := generator.settings.effect) in EFFECTS.added:
        try:
            graphs |= convert(definitions.for_effect(name, EFFECTS[name]()))
        except NotConvertible as error:
            log.warning("Edits will need the module of the effect %s, which ONNX cannot hold (%s)", name, error)
    return graphs


def save_graphs(generator: Generator, folder: str) -> None:
    """Beside what `save_model` writes in `folder`."""
    for name, content in model_graphs(generator).items():
        storage.write_bytes(os.path.join(folder, GRAPHS, f"{name}.onnx"), content)


def effect_graphs(name: str) -> dict[str, Callable[..., list[np.ndarray]]]:
    """A user's effect as its module now defines it. What cannot be converted is run in TensorFlow."""
    named = definitions.for_effect(name, EFFECTS[name]())
    try:
        return {name: Graph(content) for name, content in convert(named).items()}
    except NotConvertible:
        return dict(named)


def backbone_arrays(generator: Generator) -> Arrays:
    return {name: np.asarray(part) for name, part in generator.backbone.parts.items()} if generator.backbone else {}


def to_light(generator: Generator) -> LightModel:
    """A generator in memory, with the weights that it has now."""
    return LightModel(generator.settings, model_graphs(generator), weights_of(generator), _source(generator))


def int8_graph(definition: Definition, generator: Generator) -> Graph:
    """A function of the generator's backbone alone, with its products in 8 bits."""
    weights = LightModel(generator.settings, {}, {}, _source(generator)).network_weights(int8=True)
    return Graph(without_weights(with_int8(to_onnx(definition)), len(definition.inputs)), weights)


def _source(generator: Generator) -> Source | None:
    backbone = generator.backbone
    return backbone and Source(backbone.identity, functools.partial(dict, backbone_arrays(generator)))


def _shipped_graphs(generator: Generator) -> dict[str, bytes]:
    """Those that it has in common with a shipped model of its shape. That saves seconds of tracing."""

    def shape(manifest: Manifest) -> tuple[object, ...]:
        return manifest.settings.generator, manifest.settings.size, manifest.settings.width, manifest.backbone

    settings, name = generator.settings, generator.settings.generator
    if name in GENERATORS.names and name not in GENERATORS.added and type(generator) is GENERATORS[name]:
        for folder in (str(SHIPPED / model) for model in shipped_models()):
            if shape(shipped := Manifest.read(folder)) == shape(manifest_of(generator)):
                scores_alike = settings.main_subject and settings.editor == shipped.settings.editor
                return {part: graph for part, graph in read_graphs(folder).items() if scores_alike or "network" in part}
    return {}
