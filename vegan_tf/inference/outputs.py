"""Which pictures to make of a result, and their files' bytes."""

import dataclasses
import functools
import hashlib
import io
import zlib
from typing import TYPE_CHECKING, Any

from PIL import Image

from vegan_tf.data.folders import OUTPUT_KINDS
from vegan_tf.data.photos import Photo, read_photo
from vegan_tf.errors import VeganError, unknown
from vegan_tf.inference.backgrounds import read_background
from vegan_tf.inference.growing import check_growth
from vegan_tf.registry import EFFECTS

if TYPE_CHECKING:
    from vegan_tf.inference.result import Result

FORMATS: dict[str, dict[str, Any]] = {
    # After PNG's filters, run-length coding packs a photo nearly as well as the default search, and much faster.
    "png": {"format": "PNG", "compress_type": zlib.Z_RLE},
    "webp": {"format": "WEBP", "lossless": True, "exact": True, "method": 1, "quality": 20},
    "tiff": {"format": "TIFF", "compression": "tiff_lzw", "tiffinfo": {317: 2}},  # 317: the predictor
    "jpg": {"format": "JPEG", "quality": 95, "subsampling": 0},
}
_MAX_SIDES = {"webp": 16383, "jpg": 65500}


@dataclasses.dataclass(frozen=True)
class Outputs:
    """The fields are `vegan_segment`'s flags of the same names."""

    write: tuple[str, ...] = ("cutout",)
    format: str | None = None
    effect: str | None = None
    background: str | None = None
    grow: int = 0
    crop: bool = False
    margin: int = 0

    def __post_init__(self) -> None:
        for kind in self.write or ("",):
            if kind not in OUTPUT_KINDS:
                raise unknown("output", kind, OUTPUT_KINDS)
        if self.format and self.format not in FORMATS:
            raise unknown("format", self.format, FORMATS)
        if self.format == "jpg" and {"cutout", "mask"} & set(self.write):
            raise VeganError(
                "JPEG cannot hold a cut-out or an exact mask; use png, webp or tiff, or --background=white"
            )
        if self.effect:
            EFFECTS.check(self.effect)
        if self.effect and self.background:
            raise VeganError("give --effect or --background, not both")
        if (self.effect or self.background) and "edit" not in self.write:
            raise VeganError("--effect and --background shape the edit; add edit to --write")
        if self.margin < 0 or (self.margin and not self.crop):
            raise VeganError("--margin is a number of pixels, 0 or more, and goes with --crop")
        check_growth(self.grow)
        self._ground  # noqa: B018 (a bad background is refused before any work)

    def extension(self, kind: str, photo_format: str | None) -> str:
        return self.format or ("jpg" if kind == "edit" and photo_format in ("JPEG", "MPO") else "png")

    def fingerprint(self, kind: str) -> str:
        """A digest of the options that shape this kind, so that a new background does not outdate the masks."""
        digest = hashlib.sha256(repr((kind, self.grow, self.crop, self.margin)).encode())
        if kind == "edit":
            digest.update(repr(self.effect).encode())
        if kind == "edit" and (ground := self._ground):
            digest.update(repr((ground.pixels.shape, ground.profile)).encode())
            digest.update(ground.flat().data)
        return digest.hexdigest()

    def encode(self, result: "Result", kind: str) -> bytes:
        """The file of one kind, from a result that has been grown. It has no metadata but the profile and the DPI."""
        image, extension = self._picture(result, kind), self.extension(kind, result.photo.format)
        if self.crop and (box := result.box(self.margin)):
            image = image.crop(box)
        if max(image.size) > _MAX_SIDES.get(extension, 1 << 31):
            raise VeganError(f"{extension} holds at most {_MAX_SIDES[extension]} pixels a side; use --format=png")
        kept: dict[str, Any] = {"icc_profile": image.info.get("icc_profile"), "dpi": result.photo.dpi}
        if extension == "jpg" and image.mode == "RGBA":
            image = Image.fromarray(read_photo(image).flat())
        image.save(file := io.BytesIO(), **FORMATS[extension], **{name: v for name, v in kept.items() if v})
        return file.getvalue()

    @functools.cached_property
    def _ground(self) -> Photo | None:
        return read_background(self.background) if self.background else None

    def _picture(self, result: "Result", kind: str) -> Image.Image:
        if kind == "cutout":
            return result.cutout()
        if kind == "edit":
            return result.edit(self.effect, self._ground)
        return Image.fromarray(result.mask) if kind == "mask" else result.ver_picture()
