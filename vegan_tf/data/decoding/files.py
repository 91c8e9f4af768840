"""Opening a picture file of any format, and decoding its frames."""

import contextlib
import dataclasses
import functools
import importlib
import io
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile, PngImagePlugin

from vegan_tf.data.decoding import cut_off, structure
from vegan_tf.data.decoding.colour import HLG, PQ, ColourTags
from vegan_tf.data.decoding.stored import NeedsExtra, Stored, check_size, from_image, packing_of
from vegan_tf.errors import VeganError

_PILLOWS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "JPEG2000", "PPM")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


@dataclasses.dataclass(frozen=True)
class Header:
    """What a file says of itself, without its pixels. The size is the first frame's, as it is stored."""

    width: int
    height: int
    format: str
    frames: int = 1
    animated: bool = False  # whether the frames are timed, and not pages
    loop: int | None = None  # an animation's repeats: 0 for ever, None for none

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


class PictureFile:
    """Unlike `Image.open`, it has no size limit below what phones take. `file` stays open while frames are read."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, start = file, file.read(16)
        file.seek(0)
        if start.startswith(_TIFF_STARTS):
            from vegan_tf.data.decoding.tiff import TiffPages  # tifffile is slow to import

            self._tiff = TiffPages(file)
            self.header = Header(*self._tiff.size(0), "TIFF", self._tiff.count)
            return
        self._image = image = _open(file, start)
        # A JPEG's further pictures are previews and gain maps, and a PNG's default one is no part of its animation.
        kind, self._first = "JPEG" if image.format == "MPO" else str(image.format), int("default_image" in image.info)
        frames = 1 if kind == "JPEG" else getattr(image, "n_frames", 1) - self._first
        self.header = Header(*image.size, kind, frames, frames > 1 and kind != "HEIF", image.info.get("loop"))

    def read(self, index: int = 0, at_least: int | None = None) -> Stored:
        """With `at_least`, a JPEG may be decoded smaller, with no side under it."""
        kind = self.header.format
        if not 0 <= index < self.header.frames:
            raise VeganError(f"it has {self.header.frames} frames, and so no frame {index}")
        if kind == "TIFF":
            return self._tiff.read(index)
        image = self._image
        if kind != "JPEG":
            image.seek(index + self._first)
        check_size(*image.size)
        if kind == "JPEG":
            image.draft(None, (at_least, at_least) if at_least else None)
            return from_image(cut_off.mended(self._data, image.size) if cut_off.is_cut_off(self._data) else image)
        if kind == "PNG":
            return from_image(image, self._deep_png() if self.header.frames == 1 else None, self._png_tags())
        if kind == "AVIF" and not image.info.get("icc_profile") and (codes := structure.avif_code_points(self._data)):
            return from_image(image, tags=ColourTags(*codes))
        if (nclx := image.info.get("nclx_profile")) and nclx["transfer_characteristics"] in (PQ, HLG):
            import pillow_heif

            values = np.asarray(pillow_heif.open_heif(io.BytesIO(self._data), convert_hdr_to_8bit=False)[index])
            return from_image(image, values, ColourTags(nclx["color_primaries"], nclx["transfer_characteristics"]))
        return from_image(image)

    @functools.cached_property
    def _data(self) -> bytes:
        at = self._file.tell()
        self._file.seek(0)
        data = self._file.read()
        self._file.seek(at)
        return data

    def _png_tags(self) -> ColourTags | None:
        for name, start, stop in structure.png_chunks(self._data):
            if name == b"cICP" and stop - start == 4:
                primaries, transfer, _, full_range = self._data[start:stop]
                return ColourTags(primaries, transfer, bool(full_range))
        return None

    def _deep_png(self) -> np.ndarray | None:
        """Pillow keeps the high byte of 16-bit colour. Told that the bytes are swapped, it gives the low."""

        def unpacked(packing: str) -> np.ndarray:
            image = PngImagePlugin.PngImageFile(io.BytesIO(self._data))
            (tile,) = image.tile
            image.tile = [tile._replace(args=(packing, *tile.args[1:]) if isinstance(tile.args, tuple) else packing)]
            return np.asarray(image)

        packing = packing_of(self._image)
        if packing == "LA;16B":
            return unpacked("RGBA").view(">u2").astype(np.uint16)
        if packing in ("RGB;16B", "RGBA;16B"):
            return np.asarray(self._image, np.uint16) << 8 | unpacked(packing.replace("16B", "16L"))
        return None


def _open(file: BinaryIO, start: bytes) -> ImageFile.ImageFile:
    for factory, accepts in _openers():
        if accepts(start) is True:
            file.seek(0)
            with contextlib.suppress(SyntaxError):  # Pillow's way to say that the format is another
                return factory(file)
    if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and "HEIF" not in Image.OPEN:
        raise NeedsExtra('HEIC photos need the heic extra: pip install ".[heic]" in the vegan-tf folder')
    raise VeganError(
        "it is damaged, or not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF" if start else "it is empty"
    )


@functools.cache
def _openers() -> list[tuple]:
    Image.preinit()  # `init` would load dozens of formats more
    for plugin in ("WebP", "Avif", "Jpeg2K"):
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
    with contextlib.suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    return [Image.OPEN[name] for name in _PILLOWS if name in Image.OPEN]
