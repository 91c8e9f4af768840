"""Trains and scores the rows of docs/results.md.

python benchmarks/accuracy.py --data=$D --run_dir=runs/results [ROW...]

Without rows it does all of them, which takes some hours on two cores. A finished run is not trained again.
"""

import json
import time
from pathlib import Path

from absl import flags

import vegan_tf
from vegan_tf.cli import common
from vegan_tf.data.scenes import write_scenes
from vegan_tf.errors import unknown

FOUR = ["ecssd", "msra", "gc50", "flowers17"]
TWO = ["ecssd", "msra"]


def test_sets(d, scenes):
    def pair(folder, masks="masks", **options):
        return {"images": folder / "images", "masks": folder / masks, **options}

    return {
        "validation": pair(d / "msra/validation"),
        "seen": pair(d / "msra/inputs", limit=500),
        "msra": pair(d / "msra/test"),
        "ecssd": pair(d / "ecssd"),
        "gc50": pair(d / "gc50"),
        "portraits": pair(d / "mattes/portraits"),
        "furry": pair(d / "mattes/furry"),
        "flowers17": pair(d / "flowers17"),
        "flowers17_labelled": pair(d / "flowers17", unlabelled="ignore"),
        "flower": pair(d / "two_figures/test", "flower_masks"),
        "other": pair(d / "two_figures/test", "other_masks"),
        "products": pair(scenes / "test", "product_masks"),
    }


def rows(d, runs):
    """Each row's training settings, or a shipped model's name, and the sets that it is scored on."""
    black = {"inputs": d / "msra/inputs/images", "samples": d / "effects/black"}
    composed = {**black, "samples": d / "msra/sample_sources/images", "sample_masks": d / "msra/sample_sources/masks"}
    two = {"inputs": d / "two_figures/inputs"}
    flowers = {"effect": "defocus", "inputs": d / "plain_flowers", "samples": d / "effects/bokeh_flowers"}
    shop = {"effect": "white_bg", "inputs": runs / "scenes/inputs", "samples": runs / "scenes/catalogue"}
    flowers["route"] = shop["route"] = "subject"
    adversarial = {
        **{e: {**composed, "effect": e} for e in ("black_bg", "color_selectivo", "defocus")},
        "real": black,
        "control": {**black, "samples": composed["samples"], "screen": False, "reframe_samples": False},
    }
    whole, black = black, {**black, "mend_by": ""}  # or the shipped model would make up for what an ablation lacks
    return {
        "whole": (whole, [*TWO, "portraits", "furry"]),
        **{f"adversarial_{name}": ({**given, "recipe": "adversarial"}, TWO) for name, given in adversarial.items()},
        **{
            f"adversarial_{name}_imitation": ({**given, "recipe": "adversarial", "rounds": 0}, TWO)
            for name, given in adversarial.items()
        },
        "black": (black, [*FOUR, "validation", "seen"]),
        "white": ({**black, "effect": "white_bg", "samples": d / "effects/white"}, FOUR),
        "bokeh": ({**black, "effect": "defocus", "samples": d / "effects/bokeh"}, FOUR),
        **{
            f"composed_{e}": ({**composed, "effect": e, "mend_by": ""}, FOUR)
            for e in ("black_bg", "color_selectivo", "defocus")
        },
        **{f"black_{seed}": ({**black, "seed": seed}, TWO) for seed in (1, 2)},
        **{f"no_critic_{seed}": ({**black, "seed": seed, "critic_weight": 0}, TWO) for seed in (0, 1)},
        "no_samples": ({**black, "critic_weight": 0, "likeness_weight": 0}, TWO),
        "no_likeness": ({**black, "likeness_weight": 0}, TWO),
        "no_cut": ({**black, "cut_weight": 0}, TWO),
        "no_self_training": ({**black, "rounds": 0}, TWO),
        "no_refinement": ({**black, "refine_labels": False}, TWO),
        "two_flowers": ({**two, "samples": d / "effects/black/flowers"}, ["flower", "other"]),
        "two_others": ({**two, "samples": d / "two_figures/other_on_black"}, ["flower", "other"]),
        "flowers_300": (flowers, ["flowers17_labelled", "ecssd"]),
        **{f"flowers_{n}": ({**flowers, "inputs": runs / f"{n}_flowers"}, ["flowers17_labelled"]) for n in (30, 100)},
        "flowers_30_from_default": (
            {**flowers, "inputs": runs / "30_flowers", "start_from": "default"},
            ["flowers17_labelled"],
        ),
        "shop": (shop, ["products"]),
        "accurate": ({**black, "recipe": "accurate"}, [*FOUR, "validation"]),
        "student": ({"recipe": "student", "inputs": black["inputs"], "teacher": runs / "accurate"}, ["validation"]),
        "oracle": ({"recipe": "oracle", "inputs": black["inputs"], "input_masks": d / "msra/inputs/masks"}, FOUR),
        "shipped_accurate": ("accurate", [*FOUR, "portraits", "furry"]),
        "shipped": ("default", [*FOUR, "portraits", "furry", "flowers17_labelled", "flower", "other", "products"]),
    }


def make_folders(d, runs):
    if not (runs / "scenes/catalogue/0199.png").exists():
        write_scenes(runs / "scenes", inputs=300, samples=0, tests=100, catalogue=200)
    photos = sorted((d / "plain_flowers").iterdir())
    for count in (30, 100):
        (folder := runs / f"{count}_flowers").mkdir(exist_ok=True)
        for photo in photos[:: len(photos) // count]:
            (folder / photo.name).write_bytes(photo.read_bytes())


def run(values, names):
    common.require(values, "data", "run_dir")
    d, runs = Path(values.data), Path(values.run_dir)
    table, sets = rows(d, runs), test_sets(d, runs / "scenes")
    for name in set(names) - set(table):
        raise unknown("row", name, table)
    make_folders(d, runs)
    common.load_tensorflow()
    for name in names or table:
        (model, scored_on), started = table[name], time.process_time()
        try:
            model = model if isinstance(model, str) else vegan_tf.train(**model, run_dir=runs / name)
        except vegan_tf.VeganError as error:  # an ablation may collapse
            print(json.dumps({"row": name, "error": str(error)}), flush=True)
            continue
        found = {"row": name, "core_seconds": round(time.process_time() - started)}
        segmenter = vegan_tf.Segmenter.load(model)
        for key in scored_on:
            result = vegan_tf.evaluate(segmenter, **sets[key])
            found[key] = {m: round(getattr(result, m) or 0, 4) for m in ("iou", "boundary_iou", "quality_spearman")}
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    values = flags.FlagValues()
    flags.DEFINE_string("data", None, "The folder of research photos; see docs/results.md.", flag_values=values)
    flags.DEFINE_string("run_dir", None, "Where the runs are kept.", flag_values=values)
    common.run(__doc__, values, run, takes_arguments=True)
