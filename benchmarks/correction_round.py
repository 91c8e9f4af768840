"""One round of train, correct the least certain photos in vegan_serve, and train again. Prints a Markdown table.

    python benchmarks/correction_round.py --data=$D --run_dir=runs/figures catalogue:shoes 5_cutouts:wound ...

An argument is a column and a figure of figures.py. The clicks are those of clicks.py, against the inputs' masks, and go
through the server as its page sends them. A click that does not help is undone.
"""

import argparse
import io
import sys
import time
from pathlib import Path

import numpy as np
from clicks import next_click
from figures import DOMAINS, columns, score
from PIL import Image
from server_load import HTTP, post, serving

from vegan_tf.cli.common import load_tensorflow
from vegan_tf.data.masks import read_mask
from vegan_tf.metrics import iou

PHOTOS, MOST_CLICKS, GOOD = 8, 6, 0.85


def correct(url, photo, truth):
    """Saves the photo as an example."""

    def mask(marks):
        return np.asarray(Image.open(io.BytesIO(post(f"{url}/api/page/cutout", photo, marks).data)))[..., 3] > 127

    marks, best = [], mask([])
    untried = truth.copy()
    for _ in range(MOST_CLICKS):
        if iou(best, truth) > GOOD or not (click := next_click(best, untried)):
            break
        ((kind, [(x, y)]),) = click.items()
        tried = mask(more := [*marks, (kind, f"{x},{y}")])
        if np.sum(tried != (truth == 1)) < np.sum(best != (truth == 1)):
            marks, best = more, tried
        else:
            reach = max(truth.shape) // 30
            untried[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] = -1
    post(f"{url}/api/page/example", photo, marks)
    return len(marks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells", nargs="+")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--run_dir", type=Path, required=True)
    options = parser.parse_args()
    root, command = options.data / "figures", Path(sys.executable).with_name("vegan_serve")
    load_tensorflow()
    print("| Figure | Samples | Clicks | Before | After |\n" + "|---" * 5 + "|")
    for column, figure in (cell.split(":") for cell in options.cells):
        settings, run, domain = columns(root, figure)[column], options.run_dir / column / figure, root / DOMAINS[figure]
        before, examples, clicks = score(root, figure, column, settings, run), Path(f"{run}-examples"), 0
        with serving(command, f"--model={run}", f"--examples={examples}", domain / "inputs") as (url, _):
            while (album := HTTP.request("GET", f"{url}/api/page/album").json())["scored"] < album["total"]:
                time.sleep(1)
            for photo in (domain / "inputs" / listed["name"] for listed in album["photos"][:PHOTOS]):
                clicks += correct(url, photo, read_mask(domain / figure / "input_masks" / f"{photo.stem}.png"))
        after = score(root, figure, column, settings | {"examples": examples}, Path(f"{run}-corrected"))
        print(f"| {figure} | {column} | {clicks} | {before.pooled_iou:.3f} | {after.pooled_iou:.3f} |", flush=True)


if __name__ == "__main__":
    main()
