"""A generator's functions in the fastest form for the processor at hand."""

import contextvars
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.util import _pywrap_util_port

_PRODUCT_TYPE = contextvars.ContextVar("product_type", default=tf.float32)


def accelerate(function: Callable[..., Any], *inputs: tf.TensorSpec, bfloat16: bool | None = None) -> Any:
    """`function` traced for `inputs`, with the backbone's matrix products in bfloat16 where that is faster.

    What goes in and comes out keeps its type, and so does all but the backbone. The result is safe to call from
    threads, and follows later changes to the generator's own weights.
    """
    token = _PRODUCT_TYPE.set(tf.bfloat16 if (has_bfloat16() if bfloat16 is None else bfloat16) else tf.float32)
    try:
        return tf.function(function, autograph=False).get_concrete_function(*inputs)
    finally:
        _PRODUCT_TYPE.reset(token)


def product_type() -> tf.DType:
    """The type that a backbone multiplies in: float32, except while `accelerate` traces it."""
    return _PRODUCT_TYPE.get()


@functools.cache
def has_bfloat16() -> bool:
    """Whether oneDNN is on and the processor multiplies bfloat16 natively. Emulated, it is slower than float32."""
    cpu = Path("/proc/cpuinfo")
    native = cpu.exists() and re.search(r"\b(avx512|amx)_bf16\b", cpu.read_text())
    return bool(native and _pywrap_util_port.IsMklEnabled() and not tf.config.get_visible_devices("GPU"))
