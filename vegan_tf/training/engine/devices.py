"""What a run trains on, and in which arithmetic."""

import logging
import os
import shutil

import tensorflow as tf

from vegan_tf.models.base import Generator
from vegan_tf.models.speed import has_bfloat16
from vegan_tf.parallel import cores
from vegan_tf.training.engine.cluster import Cluster

log = logging.getLogger(__name__)


def dtype_policy(precision: str, generator: type[Generator]) -> str:
    """Keras's name for what `--precision` means here."""
    if precision != "auto":
        return precision
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        mixes = all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    else:
        mixes = generator.gains_by_bfloat16 and has_bfloat16()
    return "mixed_bfloat16" if mixes else "float32"


def announce_devices(cluster: Cluster) -> None:
    gpus = tf.config.get_visible_devices("GPU")
    names = [tf.config.experimental.get_device_details(gpu).get("device_name", "unnamed") for gpu in gpus]
    here = f"GPU: {', '.join(names)}" if gpus else f"the CPU, with {cores()} core{'s' * (cores() > 1)}"
    log.info("training on %s%s", here, f", as one of {cluster.workers} workers" * (cluster.workers > 1))
    if not tf.config.list_physical_devices("GPU") and _has_an_nvidia_driver() and not _gpus_are_hidden():
        log.warning(
            "this machine has NVIDIA's driver, but TensorFlow can use no GPU and trains on the CPU; %s",
            'install NVIDIA\'s libraries with pip install ".[cuda]", and set TF_CPP_MIN_LOG_LEVEL=0 to see what fails'
            if tf.test.is_built_with_cuda()
            else "this build of it has no CUDA, which needs Linux or WSL 2",
        )


def _has_an_nvidia_driver() -> bool:
    return os.path.exists("/dev/nvidiactl") or bool(shutil.which("nvidia-smi"))


def _gpus_are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
