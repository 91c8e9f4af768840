"""The photo-to-VER network alone, for runtimes other than TensorFlow."""

import tensorflow as tf

from vegan_tf.export.signatures import input_of, ver_signature
from vegan_tf.models.base import Generator

ONNX_OPSET = 18


def to_onnx(generator: Generator) -> bytes:
    import tf2onnx

    ver = ver_signature(generator)
    function = tf.function(lambda photos: ver(photos), autograph=False)
    model, _ = tf2onnx.convert.from_function(function, [input_of(ver)], opset=ONNX_OPSET)
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    return model.SerializeToString()


def to_litert(generator: Generator) -> bytes:
    """With LiteRT's built-in ops only, and a batch of one, since its accelerators want fixed shapes."""
    ver, root = ver_signature(generator, batch=1), tf.Module()
    root.weights = list(ver.variables)
    return tf.lite.TFLiteConverter.from_concrete_functions([ver], root).convert()
