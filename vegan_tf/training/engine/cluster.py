"""The devices and machines that train together."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator, Sequence

import keras
import tensorflow as tf

from vegan_tf.errors import VeganError


@dataclasses.dataclass(frozen=True)
class Cluster:
    strategy: tf.distribute.Strategy
    worker: int = 0
    workers: int = 1

    @classmethod
    def join(cls) -> Cluster:
        """The machines that `TF_CONFIG` names; without it, all visible GPUs, or else the CPU."""
        if not os.environ.get("TF_CONFIG"):
            devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            return cls(tf.distribute.MirroredStrategy([device.name for device in devices]))
        try:
            config = json.loads(os.environ["TF_CONFIG"])
            tasks = [(job, i) for job in ("chief", "worker") for i in range(len(config["cluster"].get(job, [])))]
            worker = tasks.index((config["task"]["type"], int(config["task"]["index"])))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise VeganError("TF_CONFIG must be JSON with a cluster of workers and this worker's task") from error
        return cls(tf.distribute.MultiWorkerMirroredStrategy(), worker, len(tasks))

    @property
    def is_chief(self) -> bool:
        return self.worker == 0

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    def share[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """This worker's part of a list that all workers have."""
        return items[self.worker :: self.workers]

    def gather(self, number: int = 0) -> list[int]:
        """Waits for every worker to get here, and returns the number that each replica brought, the chief's first."""
        if self.workers == 1:
            return [number]
        brought = self.strategy.experimental_distribute_values_from_function(lambda _: tf.constant([number], tf.int64))
        return self.strategy.gather(brought, axis=0).numpy().tolist()

    def global_batch(self, asked: int) -> int:
        """The least batch of at least `asked` that the replicas can split evenly."""
        return -(-asked // self.replicas) * self.replicas

    @contextlib.contextmanager
    def scope(self, precision: str) -> Iterator[None]:
        """Networks made here live in the strategy, and compute in this `--precision`."""
        before = keras.config.dtype_policy()
        keras.config.set_dtype_policy(self.dtype_policy(precision))
        try:
            with self.strategy.scope():
                yield
        finally:
            keras.config.set_dtype_policy(before)

    def dtype_policy(self, precision: str) -> str:
        if precision != "auto":
            return precision
        details = [tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")]
        has_bfloat16 = [gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details]
        return "mixed_bfloat16" if has_bfloat16 and all(has_bfloat16) else "float32"
