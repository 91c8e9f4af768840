"""One traced graph, run by ONNX Runtime: arrays in, arrays out."""

import ctypes
import functools
import os
import threading
import weakref
from typing import Any

import numpy as np
import onnxruntime

from vegan_tf.formats.model import GRAPHS, Arrays
from vegan_tf.inference.stored import SHIPPED

_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider")
_CPU = "CPUExecutionProvider"


class Graph:
    """It may be called from many threads, pickled, and used on both sides of a fork."""

    def __init__(self, content: bytes, weights: Arrays | None = None, gpu: bool = False) -> None:
        """`weights` has at least those that the graph leaves out."""
        self._content, self._gpu = content, gpu
        self._weights = {name: w for name, w in (weights or {}).items() if placeholder(name).encode() in content}
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._opening = threading.Lock()
        _ALIVE.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._content, self._weights, self._gpu)

    def __call__(self, *arrays: np.ndarray, threads: int = 1) -> list[np.ndarray]:
        session = self.session(threads)
        names = [value.name for value in session.get_inputs()]
        return session.run(None, {name: np.asarray(a, order="C") for name, a in zip(names, arrays, strict=True)})

    def session(self, threads: int = 1) -> onnxruntime.InferenceSession:
        with self._opening:
            if threads not in self._sessions:
                self._sessions[threads] = self._open(threads)
            return self._sessions[threads]

    def on_gpu(self) -> bool:
        """Whether a GPU was asked for and has started. The runtime falls back to the processor where none does."""
        return self._gpu and self.session().get_providers()[0] in _GPUS

    def _open(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads leave the cores alone
        if any(weight.dtype == np.int8 for weight in self._weights.values()):  # their rounding is far coarser
            options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
        # An arena keeps the most that it ever held, which for a graph of pictures goes with the largest photo.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = bool(self._weights)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(w, order="C")) for w in self._weights.values()]
        if values:
            options.add_external_initializers(list(self._weights), values)
        providers = [*(gpu_providers() if self._gpu else []), _CPU]
        return onnxruntime.InferenceSession(self._content, options, providers)

    def _start_again(self) -> None:
        """A child of a fork has none of its parent's threads: a session would wait for them, even to close."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._sessions))
        self._sessions, self._opening = {}, threading.Lock()


def placeholder(weight: str) -> str:
    """What a graph holds in place of a weight that it leaves out."""
    return f"<{weight}>"


@functools.cache
def gpu_providers() -> list[str]:
    """Those of this build of the runtime."""
    found = [name for name in _GPUS if name in onnxruntime.get_available_providers()]
    if _GPUS[0] in found:
        onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
    return found


@functools.cache
def shipped_graph(name: str) -> Graph:
    """One of `export.definitions.for_any_model`, or of a built-in effect."""
    return Graph((SHIPPED / GRAPHS / f"{name}.onnx").read_bytes())


def _after_fork() -> None:
    for graph in list(_ALIVE):
        graph._start_again()


_ALIVE = weakref.WeakSet[Graph]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
