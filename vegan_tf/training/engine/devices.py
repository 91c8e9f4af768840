"""Saying what a run trains on."""

import logging
import os
import shutil

import tensorflow as tf

from vegan_tf.parallel import cores
from vegan_tf.training.engine.cluster import Cluster

log = logging.getLogger(__name__)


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
