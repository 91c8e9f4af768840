"""The photo-to-VER network alone, for runtimes other than TensorFlow."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vegan_tf.errors import VeganError
from vegan_tf.export.signatures import photos_spec, ver_signature
from vegan_tf.models.base import Generator

ONNX_OPSET = 18


def to_onnx(generator: Generator) -> bytes:
    import onnx
    import tf2onnx
    from tf2onnx.handler import tf_op

    # Each of the converter's many passes copies every constant, so the backbone's weights go through it as inputs.
    frozen = {f"backbone_{i}": w for i, w in enumerate(generator.backbone.weights if generator.backbone else [])}

    @tf.function(autograph=False)
    def ver(photos: tf.Tensor, *values: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(list(zip(frozen.values(), values, strict=True))):
            return {"ver": generator(photos)}

    tf_op("Erfc")(_Erfc)
    specs = [photos_spec(generator), *(tf.TensorSpec(weight.shape, name=name) for name, weight in frozen.items())]
    model, _ = tf2onnx.convert.from_function(ver, specs, opset=ONNX_OPSET)
    for weight in model.graph.input[1:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(frozen[weight.name].numpy(), weight.name))
    del model.graph.input[1:]
    # The converter passes on an op that it does not know, in a file that no runtime opens.
    unknown = sorted({node.op_type for node in model.graph.node if not onnx.defs.has(node.op_type, node.domain)})
    if unknown:
        raise VeganError(f"ONNX lacks this generator's {', '.join(unknown)}; export it without --onnx")
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    return model.SerializeToString()


def to_litert(generator: Generator) -> bytes:
    """With LiteRT's built-in ops only, and a batch of one, since its accelerators want fixed shapes."""
    from tensorflow.lite.python.convert_phase import ConverterError

    ver, root = ver_signature(generator, batch=1), tf.Module()
    root.weights = list(ver.variables)
    try:
        return tf.lite.TFLiteConverter.from_concrete_functions([ver], root).convert()
    except ConverterError as error:
        unknown = ", ".join(sorted({each.operator.name for each in error.errors} - {""})) or "ops"
        raise VeganError(f"LiteRT lacks this generator's {unknown}; export it without --litert") from error


class _Erfc:
    """Tells tf2onnx that erfc, which TensorFlow's GELU uses and ONNX lacks, is 1 - erf."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(f"{node.name}/one", np.array(1, np.float32))
        erf = graph.make_node("Erf", list(node.input))
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])
