"""Time and peak memory of vegan_train from a cold cache. Flags that are not its own go to vegan_train.

python benchmarks/training_cost.py --inputs=PHOTOS [--count=17500] --samples=SAMPLES --run_dir=RUN

With --count, that many inputs are made from crops and flips of the photos.
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from vegan_tf.data.folders import find_photos


def multiply(photos, count, folder):
    folder.mkdir()
    random = np.random.default_rng(0)
    for number, path in zip(range(count), itertools.cycle(photos)):
        image = Image.open(path).convert("RGB")
        margins = random.uniform(0, 0.15, (2, 2)) * image.size
        image = image.crop((*margins[0], *(image.size - margins[1])))
        (image.transpose(Image.FLIP_LEFT_RIGHT) if random.random() < 0.5 else image).save(folder / f"{number}.jpg")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--inputs", required=True)
    parser.add_argument("--count", type=int)
    own, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        photos, cache = find_photos(own.inputs), Path(scratch, "cache")
        inputs = multiply(photos, own.count, Path(scratch, "inputs")) if own.count else own.inputs
        command = [Path(sys.executable).with_name("vegan_train"), f"--inputs={inputs}", *others]
        started = time.monotonic()
        subprocess.run(command, env={**os.environ, "VEGAN_CACHE_DIR": str(cache)}, check=True)
        seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        stored = sum(path.stat().st_size for path in cache.rglob("*"))
    count, processor = own.count or len(photos), used.ru_utime + used.ru_stime
    print(
        f"{count} inputs: {seconds:.0f} s, {processor:.0f} s of processor time ({processor / count * 1000:.0f} ms a "
        f"photo), {used.ru_maxrss / 2**20:.2f} GB of memory, {stored / 1e9:.1f} GB of cache"
    )


if __name__ == "__main__":
    main()
