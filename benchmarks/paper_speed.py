"""Times the paper's training step against the same networks in plain eager PyTorch.

    python -m venv torch-env && torch-env/bin/pip install torch numpy
    python benchmarks/paper_speed.py --torch_python=torch-env/bin/python

Both sides start from the same weights and pictures, and take turns. The first step's losses must agree.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from vegan_tf.cli.common import load_tensorflow
from vegan_tf.training.settings import Settings, make_settings

Step = Callable[[], dict[str, float]]
PEER = str(Path(__file__).with_name("paper_torch.py"))
WARM_UP = 2


def our_step(settings: Settings, shared: Path) -> Step:
    """The step as `vegan_train` takes it. Its first weights and its batch are written to `shared`."""
    import keras
    import tensorflow as tf

    from vegan_tf.editor import Editor
    from vegan_tf.models.base import build_generator
    from vegan_tf.registry import CRITICS, EFFECTS
    from vegan_tf.training.engine.cluster import Cluster
    from vegan_tf.training.stages.imitation_step import ImitationStep

    cluster = Cluster.join()
    with cluster.strategy.scope():
        keras.config.set_dtype_policy(cluster.dtype_policy(settings.precision))
        generator = build_generator(settings.model)
        keras.config.set_dtype_policy("float32")
        critic = CRITICS[settings.critic](settings.critic_width)
        step = ImitationStep(generator, critic, Editor(EFFECTS[settings.effect](), settings.editor), None, settings)

    random = np.random.default_rng(0)
    photos, samples = random.integers(0, 256, (2, settings.critic_steps, 1, settings.size, settings.size, 3), np.uint8)
    mixes = random.random((settings.critic_steps, 1), np.float32)
    weights = [weight.numpy() for weight in (*generator.weights, *critic.weights)]
    np.savez(shared, *weights, photos=photos, samples=samples, mixes=mixes)
    parts = tuple(
        {"inputs": {"photo": photo}, "samples": {"photo": sample}, "mix": mix, "swap": tf.zeros([1])}
        for photo, sample, mix in zip(*map(tf.constant, (photos, samples, mixes)), strict=True)
    )
    run = tf.function(lambda parts: cluster.strategy.run(step.__call__, args=(parts,)))
    return lambda: {name: float(value) for name, value in run(parts).items()}


def compare(settings: Settings, torch_python: str, repeats: int) -> tuple[float, float, float]:
    """Our median seconds a step, PyTorch's, and the largest relative difference between the first losses."""
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder, "shared.npz")
        ours = our_step(settings, shared)
        line = [torch_python, PEER, str(shared), settings.generator, settings.critic]
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

            def theirs() -> dict[str, float]:
                assert peer.stdout
                print(file=peer.stdin, flush=True)
                return json.loads(peer.stdout.readline())

            turns = [[timed(step) for step in (ours, theirs)] for _ in range(WARM_UP + repeats)]
    (_, our_losses), (_, their_losses) = turns[0]
    difference = max(abs(our_losses[name] - value) / max(abs(value), 1) for name, value in their_losses.items())
    our_time, their_time = (statistics.median(turn[side][0] for turn in turns[WARM_UP:]) for side in (0, 1))
    return our_time, their_time, difference


def timed(step: Step) -> tuple[float, dict[str, float]]:
    time.sleep(0.2)  # the other side's idle threads spin for a moment
    start = time.perf_counter()
    losses = step()
    return time.perf_counter() - start, losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--torch_python", required=True, help="a Python that has torch and numpy")
    parser.add_argument(
        "--recipes", nargs="+", default=["paper_1", "paper_4"], choices=["paper_1", "paper_3", "paper_4"]
    )
    parser.add_argument("--critic_steps", nargs="+", type=int, default=[1, 5])
    parser.add_argument("--precision", default="float32", choices=["float32", "mixed_bfloat16"])
    parser.add_argument("--xla", action="store_true")
    parser.add_argument("--repeats", type=int, default=5)
    flags = parser.parse_args()
    load_tensorflow()

    cores, one_dnn = os.process_cpu_count(), os.environ.get("TF_ENABLE_ONEDNN_OPTS", "unset")
    print(f"{cores} cores, {flags.precision}, XLA {flags.xla}, TF_ENABLE_ONEDNN_OPTS {one_dnn}\n")
    print("| recipe | critic updates | ours, s | PyTorch, s | ratio | losses differ by |\n|---|---|---|---|---|---|")
    for recipe in flags.recipes:
        for count in flags.critic_steps:
            chosen = {"recipe": recipe, "critic_steps": count, "precision": flags.precision, "xla": flags.xla}
            settings = make_settings(inputs="none", samples="none", run_dir="none", **chosen)
            ours, theirs, difference = compare(settings, flags.torch_python, flags.repeats)
            print(f"| {recipe} | {count} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} | {difference:.0e} |")
            if difference > 0.05:
                raise SystemExit("the two sides do not compute the same step")


if __name__ == "__main__":
    main()
