"""A generator as a numbered SavedModel, ready for TF Serving's `--model_base_path`."""

import os

import keras
import tensorflow as tf

from vegan_tf import storage
from vegan_tf.inference.stored import save_model, versions
from vegan_tf.models.base import Generator
from vegan_tf.models.exported import IN_EXPORT, add_to_export


def export_model(generator: Generator, base: str) -> str:
    """Writes `base/<next integer>/`, whole or not at all, and returns its path."""
    path = os.path.join(base, str(max(map(int, versions(base)), default=0) + 1))
    archive, size = keras.export.ExportArchive(), generator.settings.size
    archive.add_endpoint("ver", lambda photos: {"ver": generator(photos)}, [tf.TensorSpec([None, size, size, 3])])
    with storage.atomic(path) as partial:
        if generator.backbone is not None:
            add_to_export(generator.backbone.parts, archive, partial)
        save_model(generator, os.path.join(partial, IN_EXPORT), portable=True)
        archive.write_out(partial, tf.saved_model.SaveOptions(experimental_custom_gradients=False), verbose=False)
    return path
