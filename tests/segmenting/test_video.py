import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from redness import GREEN, RED, overlap, put, scene

from vegan_tf import VeganError
from vegan_tf.inference.outputs import Outputs
from vegan_tf.inference.single import segment_one
from vegan_tf.video import clips
from vegan_tf.video.reading import Video

TIMES = [0, 40, 80, 200, 240, 250, 330]  # milliseconds
Y, X = np.ogrid[:96, :128]
TRUTHS = [np.hypot(Y - 40, X - 40 - 4 * i) < 20 for i in range(len(TIMES))]


def film(path, rotation=0, sound="aac", matrix="ITU601", tag=5):
    """A red disc that rolls to the right, at a variable rate, with 0.4 s of a tone of 440 Hz."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with av.open(path, "w", container_options={"movflags": "+faststart"}) as file:
        video = file.add_stream("libx264", 25, {"crf": "8", "bf": "0"}, time_base=Fraction(1, 1000))
        audio = file.add_stream(sound, 44100, layout="mono")
        video.codec_context.height, video.codec_context.width = np.rot90(TRUTHS[0], -rotation // 90).shape
        video.codec_context.colorspace = tag
        video.set_display_rotation(rotation)
        for time, truth in zip(TIMES, TRUTHS, strict=True):
            frame = av.VideoFrame.from_ndarray(np.rot90(scene(truth), -rotation // 90).copy())
            frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(video.encode(frame))
        wave = np.sin(np.arange(17640, dtype=np.float32) * (2 * np.pi * 440 / 44100))[None] / 2
        tone = av.AudioFrame.from_ndarray(wave, "flt", "mono")
        tone.sample_rate, tone.pts = 44100, 0
        file.mux([*video.encode(), *audio.encode(tone), *audio.encode()])


def pitch_and_seconds(path):
    with av.open(path) as file:
        wave = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
        seconds = len(wave) / file.streams.audio[0].codec_context.rate
    return np.abs(np.fft.rfft(wave)).argmax() / seconds, seconds


@pytest.mark.parametrize(
    ("source", "options", "output"),
    [
        ({"rotation": 90}, {}, "cutout/a.webm"),
        ({"rotation": -90}, {"format": "mov"}, "cutout/a.mov"),
        ({"matrix": "ITU709", "tag": 1}, {"write": ("edit",), "background": "navy"}, "edit/a.mp4"),
        ({"rotation": 180, "sound": "pcm_s16le"}, {"write": ("edit",), "background": "navy"}, "edit/a.mp4"),
    ],
)
def test_a_video_comes_out_upright_with_its_colours_times_and_sound(run, source, options, output):
    film("in/a.mov", **source)
    assert len(run(**options).done) == len(run(**options).skipped) == 1
    frames = list(Video(f"out/{output}"))
    assert [float(frame.time) * 1000 for frame in frames] == pytest.approx(TIMES, abs=1)
    for frame, truth in zip(frames, TRUTHS, strict=True):
        assert overlap(frame.pixels[..., 0] > 110 if frame.alpha is None else frame.alpha > 127, truth) > 0.9
    assert frames[0].pixels[40, 40].tolist() == pytest.approx(RED, abs=5)
    assert frames[0].flat()[90, 120].tolist() == pytest.approx((0, 0, 128) if "edit" in output else [255] * 3, abs=5)
    pitch, seconds = pitch_and_seconds(f"out/{output}")
    assert pitch == pytest.approx(440, abs=3) and seconds == pytest.approx(0.4, abs=0.03)


def test_masks_are_a_file_for_each_frame_beside_the_photos(run):
    film("in/a.mp4")
    film("in/b.mp4")
    put("in/b.jpg")
    put("in/b/00000.png")
    run(write=("mask",))
    assert sorted(os.listdir("out/mask")) == ["a", "b", "b.mp4", "b.png"]
    assert len(run(write=("mask",), grow=1).done) == 4
    for number, truth in enumerate(TRUTHS):
        assert overlap(np.asarray(Image.open(f"out/mask/a/{number:05d}.png")) > 0, truth) > 0.85
    put("out/mask/a/00003.png")
    assert run(write=("mask",)).kept == [Path("out/mask/a")]


@pytest.mark.parametrize(
    ("source", "options", "output"),
    [
        ("a.gif", {}, "cutout/a.webp"),
        ("a.gif", {"format": "gif"}, "cutout/a.gif"),
        ("a.gif", {"write": ("edit",), "background": "white"}, "edit/a.gif"),
        ("a.webp", {}, "cutout/a.webp"),
        ("a.png", {}, "cutout/a.png"),
    ],
)
def test_an_animation_stays_animated(run, source, options, output):
    first, *others = (Image.fromarray(scene(truth)) for truth in TRUTHS[:4])
    first.save(source, save_all=True, append_images=others, duration=[50, 100, 200, 70], loop=3, lossless=True)
    run(source, **options)
    animation, durations = Image.open(f"out/{output}"), []
    for frame, truth in zip(ImageSequence.Iterator(animation), TRUTHS[:4], strict=True):
        pixels = np.asarray(frame.convert("RGBA"))
        assert overlap((pixels[..., 3] > 127) & (pixels[..., 1] < 200), truth) > 0.9
        durations.append(frame.info["duration"])
    assert (durations, animation.info["loop"]) == ([50, 100, 200, 70], 3)


def test_a_video_that_fails_leaves_nothing_and_stops_nothing(run, monkeypatch):
    film("in/a.mp4")
    put("in/b.png")
    Path("in/list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    Path("in/cut.mp4").write_bytes(Path("in/a.mp4").read_bytes()[:3000])
    assert sorted(path.name for path in run().failed) == ["cut.mp4", "list.mp4"]
    before, drawn = Path("out/cutout/a.webm").read_bytes(), iter(range(4))

    def interrupted(_, result, kind):
        if next(drawn, None) is None:
            raise KeyboardInterrupt
        return np.asarray(result.cutout())

    monkeypatch.setattr(clips.Clip, "_picture", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("in/a.mp4", grow=2)
    assert sorted(os.listdir("out/cutout")) == ["a.webm", "b.png"] and Path("out/cutout/a.webm").read_bytes() == before


def test_a_title_in_an_old_encoding_stops_nothing(tmp_path):
    film(path := str(tmp_path / "a.mp4"))
    Path(path).write_bytes(Path(path).read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(list(Video(path))) == len(TIMES)


def test_one_video_goes_to_one_file_that_can_hold_it(run, segmenter):
    film("a.mp4")
    segment_one("a.mp4", "b.webm", lambda: segmenter, Outputs(("edit",), effect="black_bg"))
    assert [frame.pixels[90, 120].max() < 5 for frame in Video("b.webm")] == [True] * len(TIMES)
    for target, message in {"b.mp4": "MP4 cannot hold", "b.png": r"name a \.webm", "-": "standard output"}.items():
        with pytest.raises(VeganError, match=message):
            segment_one("a.mp4", target, lambda: segmenter, Outputs())


def test_a_camera_may_reuse_its_buffer_and_is_read_one_frame_ahead(segmenter):
    buffer, taken = np.empty((96, 128, 3), np.uint8), []

    def camera():
        for truth in TRUTHS:
            buffer[:] = scene(truth)
            taken.append(truth)
            yield buffer

    for number, result in enumerate(segmenter.track(camera())):
        assert len(taken) <= number + 2 and (result.photo.pixels == scene(TRUTHS[number])).all()
        assert overlap(result.mask > 0, TRUTHS[number]) > 0.9 and overlap(result.ver > 0, TRUTHS[number]) > 0.9
    assert number == len(TRUTHS) - 1


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (97, 33)])
def test_frames_of_any_size_and_with_no_figure_are_tracked(segmenter, size):
    for colour, expected in ((GREEN, 0), (RED, 255)):
        masks = [result.mask for result in segmenter.track([np.full((*size, 3), colour, np.uint8)] * 5)]
        assert np.shape(masks) == (5, *size) and np.unique(masks).tolist() == [expected]


def test_phones_videos_are_upright_and_hdr_is_not_grey(data):
    first = {path.stem: next(iter(Video(path))).pixels for path in (data / "video" / "phones").iterdir()}
    assert sorted(pixels.shape[:2] for pixels in first.values()) == [(352, 288), (1920, 1080), (3840, 2160)]
    # Black beads on a white table.
    darkest, middle = np.percentile(first["iphone12_portrait_hevc_10bit"][::8, ::8], [2, 50])
    assert darkest < 30 and middle > 190
