"""vegan_segment: cut-outs, masks and edits of photos and videos."""

import dataclasses
import functools
import logging
import os
from pathlib import Path

from absl import flags
from PIL import Image

from vegan_tf.cli import common, model_flags
from vegan_tf.data.photos import MAX_PIXELS, read_header
from vegan_tf.errors import VeganError
from vegan_tf.inference.batch import Batch, segment_files
from vegan_tf.inference.filing.ledger import SCORES
from vegan_tf.inference.outputs import ALL_FORMATS, KINDS, Outputs
from vegan_tf.inference.single import segment_one
from vegan_tf.inference.watching import watch
from vegan_tf.parallel import return_large_blocks
from vegan_tf.registry import EFFECTS
from vegan_tf.video.extra import is_video

log = logging.getLogger("vegan_tf.segment")

USAGE = f"""
Cuts the subject out of photos of up to {MAX_PIXELS // 10**6} megapixels, and out of videos.

  vegan_segment --output_dir=OUT PHOTO_OR_FOLDER...     writes OUT/<kind>/<name>.png and OUT/{SCORES}
  vegan_segment photo.jpg -o cutout.png
  vegan_segment photo.jpg --keep=120,80 --drop=300,410 -o cutout.png
  vegan_segment clip.mp4 --blur=1 -o blurred.mp4
  vegan_segment - < photo.jpg > cutout.png

Folders are read recursively. A second run does only what has changed.
"""


def main() -> None:
    values = flags.FlagValues()
    text, integer, switch = (
        functools.partial(define, flag_values=values)
        for define in (flags.DEFINE_string, flags.DEFINE_integer, flags.DEFINE_bool)
    )
    text("output_dir", None, "The folder to write in.")
    text("output", None, "Or -o: the file to write for one photo; - for standard output.", short_name="o")
    switch("watch", False, "Keep running, and do files as they finish arriving in the folders.")
    text("write", None, f"Any of {','.join(KINDS)}. Default: cutout; edit with --effect, --blur or --background.")
    text("effect", None, f"The edit's effect: {', '.join(EFFECTS.names)}. Default: the model's.")
    flags.DEFINE_float("blur", None, "The strength of defocus: 1 is the usual, 2 twice as wide.", flag_values=values)
    text("background", None, "The edit's background: a colour (white, ffcc00, 255,204,0) or a picture's path.")
    text("format", None, f"One of {', '.join(ALL_FORMATS)}, for the files that it suits. mov is ProRes.")
    switch("crop", False, "Crop to the subject.")
    text("canvas", None, "Centre the subject on a canvas of a size (1000x800) or a ratio (4:5).")
    text("margin", "0", "Room around the subject, with --crop or --canvas: pixels (40) or a percentage (10%).")
    switch("largest", False, "Keep only the largest piece of the figure.")
    integer("grow", 0, "Pixels to grow the mask by; a negative number shrinks it.")
    points = functools.partial(flags.DEFINE_multi_string, flag_values=values)
    points("keep", [], "X,Y in one photo's pixels: add the part that lies there. Give it once for each point.")
    points("drop", [], "X,Y likewise: remove the part that lies there.")
    text("box", None, "LEFT,TOP,RIGHT,BOTTOM in one photo's pixels: the figure is what this box frames.")
    switch("redo", False, "Write again what is already done.")
    model_flags.define(values)
    common.run(USAGE, values, _segment, takes_arguments=True)


def _segment(values: flags.FlagValues, photos: list[str]) -> int:
    if not photos:
        raise VeganError("give photos or folders, or - for standard input; see --help")
    Image.MAX_IMAGE_PIXELS = None  # the reader has its own limit; Pillow's lower one would stop large TIFFs and crops
    return_large_blocks()
    outputs, load = _outputs(values), functools.partial(model_flags.load, values)
    if outputs.marks and (len(photos) > 1 or not _is_one_picture(photos[0]) or values.watch):
        raise VeganError("--keep, --drop and --box mark one photo, and not several, a folder or a video")
    if values.output and values.output_dir:
        raise VeganError("give -o or --output_dir, not both")
    target = values.output or values.output_dir or ("-" if "-" in photos else None)
    if not target:
        raise VeganError("--output_dir must be given, or -o for one photo; see --help")
    if target == "-" or (values.output and Path(target).suffix and not os.path.isdir(target)):
        if len(photos) > 1 or os.path.isdir(photos[0]) or values.watch:
            raise VeganError("one file, or standard output, takes one photo; for more, use --output_dir")
        segment_one(photos[0], target, load, outputs, values.redo)
        return 0
    if "-" in photos:
        raise VeganError("standard input goes to standard output, or to one file with -o")
    if values.watch:
        arrivals = watch(photos, Batch(target, load, outputs, values.redo, values.workers))
        log.info("Watching %s; Ctrl-C stops", ", ".join(photos))
        for summary in arrivals:
            summary.report(Path(target))
    summary = segment_files(photos, target, load, outputs, values.redo, values.workers)
    summary.report(Path(target))
    return 1 if summary.failed else 0


def _is_one_picture(given: str) -> bool:
    path = Path(given).expanduser()
    return given == "-" or not (path.is_dir() or is_video(path) or read_header(path).frames > 1)


def _outputs(values: flags.FlagValues) -> Outputs:
    return Outputs.spelt(**{field.name: values[field.name].value for field in dataclasses.fields(Outputs)})
