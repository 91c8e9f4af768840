"""Video's accuracy, steadiness and speed. Prints Markdown tables.

    python benchmarks/video.py --clips=video/ [--peer_python=rembg/bin/python --peer_model=u2netp.onnx]

`--clips` holds `<name>.mp4`, and its true masks in `<name>/`. With a peer, whose Python needs `rembg[cpu]` and `av`,
speed is measured too: whole commands, from a file to an MP4 with a green background.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from PIL import Image

STILL_FRAMES, NOISE = 18, 4.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--peer_python")
    parser.add_argument("--peer_model", type=Path, help="u2netp as an ONNX file; any weights will do")
    parser.add_argument("--speed_only", action="store_true")
    parser.add_argument("--frames", type=int, default=200, help="of the videos that are timed")
    options = parser.parse_args()
    clips = sorted(options.clips.glob("*.mp4"))
    if not options.speed_only:
        accuracy(clips, options.model)
    if options.peer_python:
        speed(clips, options)


def accuracy(clips: list[Path], model: str | None) -> None:
    from vegan_tf import Segmenter
    from vegan_tf.video.reading import Video

    segmenter, rows, random = Segmenter.load(model), {}, np.random.default_rng(0)
    for clip in clips:
        truths = [np.asarray(Image.open(path).convert("L")) > 0 for path in sorted(clip.with_suffix("").glob("*.png"))]
        first = next(iter(Video(clip))).pixels
        still = [(first + random.normal(0, NOISE, first.shape)).clip(0, 255).astype("u1") for _ in range(STILL_FRAMES)]
        ways = segmenter.track, segmenter.stream
        rows[clip.stem] = [mean_iou(way(Video(clip)), truths) for way in ways] + [flicker(way(still)) for way in ways]
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print("| clip | IoU | frame by frame | flicker | frame by frame |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print("| {} | {:.3f} | {:.3f} | {:.3%} | {:.3%} |".format(name, *row), flush=True)


def mean_iou(results, truths: list[np.ndarray]) -> float:
    masks = (result.mask > 0 for result in results)
    return np.mean([(mask & truth).sum() / (mask | truth).sum() for mask, truth in zip(masks, truths, strict=True)])


def flicker(results) -> float:
    """The pixels that change sides from one frame to the next, as a share of the figure."""
    masks = [result.mask > 0 for result in results]
    return np.mean([(a ^ b).sum() for a, b in itertools.pairwise(masks)]) / max(np.sum(masks) / len(masks), 1)


def speed(clips: list[Path], options: argparse.Namespace) -> None:
    ours = [Path(sys.executable).with_name("vegan_segment"), "--background=green", "--redo"]
    ours += [f"--model={options.model}"] if options.model else []
    peer = [options.peer_python, __file__, "peer", options.peer_model.resolve()]
    print("\n| frames a second | vegan-tf | rembg | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.mp4"), Path(scratch, "out.mp4")
        # The first round fills the disk cache, and the peer's cache of compiled code.
        for size, count in (((854, 480), 1), ((854, 480), options.frames), ((1920, 1080), options.frames)):
            frames = itertools.islice((f for clip in itertools.cycle(clips) for f in decoded(clip)), count)
            encode((frame.resize(size, Image.Resampling.BICUBIC) for frame in frames), source)
            rates = [count / seconds(line) for line in ([*ours, source, "-o", target], [*peer, source, target])]
            if count > 1:
                print(f"| {size[1]}p | {rates[0]:.1f} | {rates[1]:.1f} | {rates[0] / rates[1]:.1f} |", flush=True)


def seconds(line: list) -> float:
    start = time.perf_counter()
    if (done := subprocess.run(line, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def decoded(path):
    with av.open(str(path)) as file:
        file.streams.video[0].codec_context.thread_type = "AUTO"
        yield from (frame.to_image() for frame in file.decode(video=0))


def encode(images, path) -> None:
    """With the encoder and the settings that vegan_segment uses."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 24, {"preset": "superfast", "crf": "20", "bf": "0"})
        for number, image in enumerate(images):
            if not number:
                encoder = stream.codec_context
                encoder.width, encoder.height, encoder.thread_type = *image.size, "AUTO"
            file.mux(stream.encode(av.VideoFrame.from_image(image)))
        file.mux(stream.encode())


def as_peer(model: str, source: str, target: str) -> None:
    os.environ["U2NET_HOME"] = os.path.dirname(model)  # the folder that rembg reads models from
    import rembg

    session = rembg.new_session("u2net_custom", model_path=model)
    encode((rembg.remove(frame, session=session, bgcolor=(0, 128, 0, 255)) for frame in decoded(source)), target)


if __name__ == "__main__":
    as_peer(*sys.argv[2:]) if sys.argv[1:2] == ["peer"] else main()
