"""What three clicks, or a box, do for the photos that a model gets wrong. Prints a Markdown table.

    python benchmarks/clicks.py [--model=RUN] [--sheet=sheet.png] IMAGES MASKS [IMAGES MASKS]...

Each click lands deepest inside the largest error. The box is the true mask's, with 2% of the photo to spare.
"""

import argparse
import statistics
import time

import numpy as np
from PIL import Image
from scipy import ndimage

from vegan_tf import Segmenter
from vegan_tf.data.masks import read_mask
from vegan_tf.data.pairing import pair_masks
from vegan_tf.metrics import iou
from vegan_tf.sheets import sheet

WRONG = 0.7
CLICKS = 3


def next_click(mask, truth):
    """`corrected`'s argument for the largest error, or none if there is no error."""
    errors = []
    for kind, error in (("keep", (truth == 1) & ~mask), ("drop", (truth == 0) & mask)):
        numbers, count = ndimage.label(error)
        if count:
            errors.append((kind, numbers == 1 + np.bincount(numbers.ravel())[1:].argmax()))
    if not errors:
        return {}
    kind, piece = max(errors, key=lambda error: error[1].sum())
    depths = ndimage.distance_transform_edt(np.pad(piece, 1))[1:-1, 1:-1]
    return {kind: [np.unravel_index(depths.argmax(), depths.shape)[::-1]]}


def clicked(result, truth, count=CLICKS, seconds=None):
    """The result after each click."""
    for _ in range(count):
        click, start = next_click(result.mask > 0, truth), time.perf_counter()
        result = result.corrected(**click)
        if seconds is not None:
            seconds.append(time.perf_counter() - start)
        yield result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--sheet", help="a picture of the first photos, before and after each click")
    options = parser.parse_args()
    segmenter, passes, clicks, scores, rows = Segmenter.load(options.model), [], [], [], []
    for images, masks in zip(options.folders[::2], options.folders[1::2], strict=True):
        for photo, mask in pair_masks(images, masks):
            start, first = time.perf_counter(), segmenter(photo)
            passes.append(time.perf_counter() - start)
            truth = read_mask(mask)
            if iou(first.mask > 0, truth) < WRONG:
                spare = np.array(truth.shape[::-1]) / 50
                box = Image.fromarray(truth == 1).getbbox() + np.concatenate([-spare, spare])
                results = [first, *clicked(first, truth, seconds=clicks), first.corrected(box=box)]
                scores.append([iou(result.mask > 0, truth) for result in results])
                rows.append([np.asarray(result.overlay(160).resize((160, 160))) for result in results])
    each, whole = (1000 * statistics.median(seconds) for seconds in (clicks, passes))
    print("| Photos | First | 1 click | 2 | 3 | A box | A click | The first pass |\n" + "|---" * 8 + "|")
    means = " | ".join(f"{mean:.3f}" for mean in np.mean(scores, axis=0))
    print(f"| {len(scores)} of {len(passes)} | {means} | {each:.0f} ms | {whole:.0f} ms |")
    if options.sheet:
        sheet([list(column) for column in zip(*rows[:12], strict=True)]).save(options.sheet)


if __name__ == "__main__":
    main()
