"""Which files to make of a result, and their bytes."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from vegan_tf.corrections.marks import Marks, Points
from vegan_tf.data.photos import Photo
from vegan_tf.errors import VeganError, unknown
from vegan_tf.inference.backgrounds import chosen_effect, read_background
from vegan_tf.inference.encoding import FORMATS, PICTURES, encode, spelled
from vegan_tf.inference.framing import Canvas, Framing, Margin
from vegan_tf.inference.growing import check_growth
from vegan_tf.labels import coco, yolo
from vegan_tf.registry import EFFECTS
from vegan_tf.video.extra import VIDEO_FORMATS

if TYPE_CHECKING:
    from vegan_tf.inference.result import Result

KINDS = (*PICTURES, "coco", "yolo")
ALL_FORMATS = (*FORMATS, "gif", *VIDEO_FORMATS)
COCO_PARTS = ".coco/"
"""Each photo's share of `coco.json` waits here, so that the file lists the photos of every run."""


@dataclasses.dataclass(frozen=True)
class Outputs:
    """The fields are `vegan_segment`'s flags of the same names."""

    write: tuple[str, ...] = ("cutout",)
    format: str | None = None
    effect: str | None = None
    background: str | Photo | None = None
    grow: int = 0
    crop: bool = False
    margin: Margin = 0
    canvas: Canvas | None = None
    largest: bool = False
    blur: float | None = None
    keep: Points = ()
    drop: Points = ()
    box: Sequence[float] | str | None = None

    @classmethod
    def spelt(cls, write: str | None = None, format: str | None = None, **given: Any) -> Outputs:
        """From options as people type them. With no `write`, an option of the edit asks for the edit."""
        shapes_edit = given.get("effect") or given.get("background") or given.get("blur") is not None
        kinds = (write or ("edit" if shapes_edit else "cutout")).replace(",", " ").split()
        return cls(tuple(dict.fromkeys(map(spelled, kinds))), format and spelled(format), **given)

    def __post_init__(self) -> None:
        for kind in self.write or ("",):
            if kind not in KINDS:
                raise unknown("output", kind, KINDS)
        if self.format and self.format not in ALL_FORMATS:
            raise unknown("format", self.format, ALL_FORMATS)
        if self.format == "mp4" and "cutout" in self.write:
            raise VeganError("MP4 cannot hold a cut-out; use webm or mov, or --background=green")
        if self.format == "jpg" and {"cutout", "mask", "alpha"} & set(self.write):
            raise VeganError(
                "JPEG cannot hold a cut-out or an exact mask; use png, webp or tiff, or --background=white"
            )
        if self.effect:
            EFFECTS.check(self.effect)
        shapes_edit = chosen_effect(self.effect, self.background or None, self.blur) or self.background
        if shapes_edit and "edit" not in self.write:
            raise VeganError("--effect, --blur and --background shape the edit; add edit to --write")
        if self.framing != Framing() and not (self.crop or self.canvas):
            raise VeganError("--margin goes with --crop or --canvas")
        check_growth(self.grow)
        self.ground, self.marks  # noqa: B018 (what is wrong with them is refused before any work)

    @functools.cached_property
    def ground(self) -> Photo | None:
        return read_background(self.background) if self.background else None

    @functools.cached_property
    def marks(self) -> Marks:
        return Marks.parse(self.keep, self.drop, self.box)

    @property
    def background_file(self) -> str:
        """What may name one; else empty."""
        return self.background if isinstance(self.background, str) else ""

    @functools.cached_property
    def framing(self) -> Framing:
        return Framing.parse(self.canvas, self.margin)

    def files(self, name: str, photo_format: str | None) -> dict[str, str]:
        """The path of each part below the output folder. A kind is one part, but for `yolo`, which is two."""
        labels = {
            "coco": {"coco": f"{COCO_PARTS}{name}.json"},
            "yolo": {"yolo_picture": f"yolo/images/{name}.jpg", "yolo": f"yolo/labels/{name}.txt"},
        }
        files = {part: path for kind in labels if kind in self.write for part, path in labels[kind].items()}
        return files | {k: f"{k}/{name}.{self.extension(k, photo_format)}" for k in self.write if k in PICTURES}

    def extension(self, kind: str, photo_format: str | None) -> str:
        """For a photo or one frame, to which a format of videos or animations does not apply."""
        usual = "jpg" if kind == "edit" and photo_format == "JPEG" else "png"
        return self.format if self.format in FORMATS else usual

    def fingerprint(self, part: str) -> str:
        """A digest of the options that shape this part, so that a new background does not outdate the masks."""
        digest = hashlib.sha256(repr((part, self.grow, self.largest, self.marks)).encode())
        if part in PICTURES:
            digest.update(repr((self.crop, self.framing)).encode())
        if part == "edit":
            digest.update(repr((self.effect, self.blur)).encode())
        if part == "edit" and (ground := self.ground):
            digest.update(repr((ground.pixels.shape, ground.profile)).encode())
            digest.update(ground.flat().tobytes())
        return digest.hexdigest()

    def shaped(self, result: Result) -> Result:
        result = result.corrected(self.marks.keep, self.marks.drop, self.marks.box)
        return (result.largest() if self.largest else result).grown(self.grow)

    def encode(self, result: Result, parts: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each part's file, from a `shaped` result. Labels describe the whole photo, however pictures are framed."""
        framed = result.framed(self.canvas, self.margin) if self.canvas else result
        tight = result.box() if self.crop and not self.canvas else None
        box = tight and result.box(self.framing.margin_around(tight))
        for part in parts:
            if part not in PICTURES:
                yield part, _labels(result, part)
                continue
            format, options = self.extension(part, result.photo.format), (self.effect, self.ground, self.blur)
            if box:
                yield part, encode(framed.picture(part, *options).crop(box), format)
            else:
                yield part, framed.encoded(part, format, *options)


def _labels(result: Result, part: str) -> bytes:
    if part == "coco":
        return json.dumps(coco.coco_entry(result.mask, result.score)).encode()
    return yolo.yolo_picture(result.photo) if part == "yolo_picture" else yolo.yolo_labels(result.mask)
