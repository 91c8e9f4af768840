"""Batches as a function of the seed and the step, so that a resumed or distributed run sees the same ones."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from vegan_tf.data.records import mapped
from vegan_tf.training.engine.cluster import Cluster


class Order:
    """An endless order of `rows`, shuffled anew for each pass."""

    def __init__(self, rows: np.ndarray, *seed: int) -> None:
        self._count = len(rows)
        self._pass = functools.lru_cache(2)(lambda number: np.random.default_rng([*seed, number]).permutation(rows))

    def take(self, number: int, size: int) -> np.ndarray:
        """The rows of batch `number`."""
        places = range(number * size, (number + 1) * size)
        return np.array([self._pass(place // self._count)[place % self._count] for place in places])


def feed(cluster: Cluster, steps: range, plan: Callable[[int], Any], load: Callable[[Any], Any]) -> Callable[[], Any]:
    """A function that gives the next distributed batch of `steps`. `plan` gives a step's arrays of row numbers and
    random draws, for the whole batch; `load` turns one replica's slice of them into its batch, inside `tf.data`."""
    local = cluster.replicas // cluster.workers

    def planned(number: int) -> list[np.ndarray]:
        step, replica = divmod(number, local)
        replica += cluster.worker * local
        return [np.split(array, cluster.replicas)[replica] for array in tf.nest.flatten(plan(int(step)))]

    structure, like = plan(0), planned(0)

    def batch(number: tf.Tensor) -> Any:
        arrays = tf.numpy_function(planned, [number], [array.dtype for array in like])
        shaped = [tf.ensure_shape(array, other.shape) for array, other in zip(arrays, like, strict=True)]
        return load(tf.nest.pack_sequence_as(structure, shaped))

    # Not `from_generator`: it retunes the whole process's allocator, which slows every large array down.
    # Nor a distributed dataset, whose tuner cannot be turned off; see `mapped`.
    batches = iter(mapped(tf.data.Dataset.range(steps.start * local, steps.stop * local), batch).prefetch(2 * local))

    def take() -> Any:
        ours = [next(batches) for _ in range(local)]
        distribute = cluster.strategy.experimental_distribute_values_from_function
        return distribute(lambda replica: ours[replica.replica_id_in_sync_group % local])

    return take
