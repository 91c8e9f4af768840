"""Batches as a function of the seed and the step, so that a resumed or distributed run sees the same ones."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from vegan_tf.training.cluster import Cluster


class Order:
    """An endless order of `rows`, shuffled anew for each pass."""

    def __init__(self, rows: np.ndarray, *seed: int) -> None:
        self._count = len(rows)
        self._pass = functools.lru_cache(2)(lambda number: np.random.default_rng([*seed, number]).permutation(rows))

    def take(self, number: int, size: int) -> np.ndarray:
        """The rows of batch `number`."""
        places = range(number * size, (number + 1) * size)
        return np.array([self._pass(place // self._count)[place % self._count] for place in places])


def feed(cluster: Cluster, steps: range, plan: Callable[[int], Any], load: Callable[[Any], Any]) -> Iterator[Any]:
    """Distributed batches for `steps`. `plan` gives a step's arrays of row numbers and random draws, for the whole
    batch; `load` turns one replica's slice of them into its batch, inside `tf.data`."""

    def of_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        local = cluster.replicas // context.num_input_pipelines

        def part(whole: Any, replica: int) -> Any:
            return tf.nest.map_structure(lambda array: np.split(array, cluster.replicas)[replica], whole)

        def parts() -> Iterator[Any]:
            for whole in map(plan, steps):
                yield from (part(whole, context.input_pipeline_id * local + replica) for replica in range(local))

        signature = tf.nest.map_structure(lambda array: tf.TensorSpec(array.shape, array.dtype), part(plan(0), 0))
        planned = tf.data.Dataset.from_generator(lambda: ((one,) for one in parts()), output_signature=(signature,))
        return planned.map(load).prefetch(2 * local)

    return iter(cluster.strategy.distribute_datasets_from_function(of_worker))
