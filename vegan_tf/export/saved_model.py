"""A generator as a numbered SavedModel, ready for TF Serving's `--model_base_path`."""

import functools
import logging
import os
from collections.abc import Iterator

import keras
import tensorflow as tf

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.export import on_device
from vegan_tf.export.light import backbone_arrays, save_graphs
from vegan_tf.export.options import ExportOptions
from vegan_tf.export.signatures import Signature, build_signatures, input_of
from vegan_tf.export.warmup import write_warmup
from vegan_tf.formats.export import IN_EXPORT, versions, write_contents
from vegan_tf.models.base import Generator
from vegan_tf.models.saving import save_model
from vegan_tf.registry import EFFECTS

log = logging.getLogger(__name__)


def export_model(generator: Generator, base: str | os.PathLike[str], options: ExportOptions | None = None) -> str:
    """Writes `base/<next integer>/`, whole or not at all, and returns its path. `generator` computes in float32."""
    base, effect = os.path.expanduser(base), generator.settings.effect
    if effect not in EFFECTS.names:
        raise VeganError(f"exporting this model needs its effect {effect!r}; name its module with --import_module")
    if storage.exists(base) and not storage.isdir(base):
        raise VeganError(f"{base} is a file; exports need a folder")
    # Not `storage.atomic`: the number is chosen last, as another export may take one meanwhile.
    partial = storage.partial_beside(os.path.join(base, "1"))
    try:
        _write(generator, storage.for_tensorflow(partial), options or ExportOptions())
        path = os.path.join(base, str(max(map(int, versions(base)), default=0) + 1))
        storage.rename(partial, path)
    finally:
        storage.remove(partial)
    return path


def _write(generator: Generator, folder: str, options: ExportOptions) -> None:
    save_model(generator, os.path.join(folder, IN_EXPORT), portable=True)
    try:
        save_graphs(generator, os.path.join(folder, IN_EXPORT))
    except VeganError as error:  # which must not cost a finished run its export
        log.warning("This export can be served, but vegan_segment will refuse it: %s", error)
    for name, content in _other_runtimes(generator, options):
        storage.write_bytes(os.path.join(folder, name), content)
    signatures, archive = build_signatures(generator, options.max_megapixels), keras.export.ExportArchive()
    for name, signature in signatures.items():
        archive.add_endpoint(name, functools.partial(_call, signature), [input_of(signature)])
    # A part that the graph uses is stored once.
    parts = generator.backbone.parts if generator.backbone else {}
    variables = [part if isinstance(part, keras.Variable) else tf.Variable(part, False) for part in parts.values()]
    archive.add_variable_collection("backbone", variables)
    archive.write_out(folder, tf.saved_model.SaveOptions(experimental_custom_gradients=False), verbose=False)
    write_warmup(signatures, folder)
    write_contents(folder, backbone_arrays(generator))


def _other_runtimes(generator: Generator, options: ExportOptions) -> Iterator[tuple[str, bytes]]:
    """Each file's path in the export, and its bytes."""
    if options.onnx:
        yield from zip(("model.onnx", "model.int8.onnx"), on_device.to_onnx_files(generator), strict=True)
    if options.litert:
        yield "model.tflite", on_device.to_litert(generator, quantized=False)
        yield "model.int8.tflite", on_device.to_litert(generator, quantized=True)


def _call(signature: Signature, batch: tf.Tensor) -> dict[str, tf.Tensor]:
    return signature(batch)
