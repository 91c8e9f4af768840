"""A generator as a numbered SavedModel, ready for TF Serving's `--model_base_path`."""

import functools
import os

import keras
import tensorflow as tf

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.export import on_device
from vegan_tf.export.options import ExportOptions
from vegan_tf.export.signatures import Signature, build_signatures, input_of
from vegan_tf.export.warmup import write_warmup
from vegan_tf.inference.stored import save_model, versions
from vegan_tf.models.base import Generator
from vegan_tf.models.exported import IN_EXPORT, add_to_export
from vegan_tf.registry import EFFECTS


def export_model(generator: Generator, base: str, options: ExportOptions | None = None) -> str:
    """Writes `base/<next integer>/`, whole or not at all, and returns its path."""
    options, base = options or ExportOptions(), os.fspath(base)
    if generator.settings.effect not in EFFECTS.names:
        raise VeganError(
            f"exporting needs the effect {generator.settings.effect!r}; name its module with --import_module"
        )
    path = os.path.join(base, str(max(map(int, versions(base)), default=0) + 1))
    with storage.atomic(path) as partial:
        save_model(generator, os.path.join(partial, IN_EXPORT), portable=True)
        signatures = build_signatures(generator, options.max_megapixels)
        archive = keras.export.ExportArchive()
        for name, signature in signatures.items():
            archive.add_endpoint(name, functools.partial(_call, signature), [input_of(signature)])
        if generator.backbone is not None:
            add_to_export(generator.backbone.parts, archive, partial)
        archive.write_out(partial, tf.saved_model.SaveOptions(experimental_custom_gradients=False), verbose=False)
        write_warmup(signatures, partial)
        if options.onnx:
            storage.write_bytes(os.path.join(partial, "model.onnx"), on_device.to_onnx(generator))
        if options.litert:
            storage.write_bytes(os.path.join(partial, "model.tflite"), on_device.to_litert(generator))
    return path


def _call(signature: Signature, batch: tf.Tensor) -> dict[str, tf.Tensor]:
    return signature(batch)
