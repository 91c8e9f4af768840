"""Corrected photos, saved as `vegan_train --examples` reads them."""

import hashlib
import io
import re
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image, PngImagePlugin

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.inference.result import Result

_SEAL = "vegan_serve"  # names the digest of its pixels that a mask carries
_EXTENSIONS = {"JPEG": "jpg", "JPEG2000": "jp2", "HEIF": "heic"}


class Retouched(VeganError):
    """A file in the way is not as it was saved."""


class Examples:
    """A photo is stored byte for byte, as `<name>-<digest>`, so two never share a name. Its mask ends in `_mask`."""

    def __init__(self, photos: Path, masks: Path) -> None:
        self.photos, self.masks = photos, masks

    def save(self, name: str, content: bytes, result: Result) -> str:
        """Gives the photo's name in the folder. The same photo's earlier mask is replaced, unless it was retouched."""
        digest, format = _short(hashlib.sha256(content).hexdigest()), str(result.photo.format)
        plain = re.sub(r"[^\w-]+", "_", PureWindowsPath(name).stem)[:50].strip("_-") or "photo"
        stem = self._stems().get(digest, f"{plain}-{digest}")
        photo, mask = self.photos / f"{stem}.{_EXTENSIONS.get(format, format.lower())}", self.masks / f"{stem}_mask.png"
        for path, is_ours in ((mask, _is_sealed), (photo, content.__eq__)):
            if path.exists() and not is_ours(path.read_bytes()):
                raise Retouched(f"{path.name} has been changed since it was saved, and is kept; delete it to save anew")
        storage.write_bytes(mask, _sealed(result.mask))
        storage.write_bytes(photo, content)
        return photo.name

    def saved(self, digests: list[str]) -> list[bool]:
        """For photos with these SHA-256 digests."""
        stems = self._stems()
        return [_short(digest) in stems for digest in digests]

    def _stems(self) -> dict[str, str]:
        found = (re.fullmatch(r"(.+-([0-9a-f]{12}))_mask\.png", name) for name in storage.listdir(self.masks))
        return {match[2]: match[1] for match in found if match}


def _short(digest: str) -> str:
    return digest[:12]


def _seal(mask: np.ndarray) -> str:
    return hashlib.sha256(mask.tobytes()).hexdigest()


def _sealed(mask: np.ndarray) -> bytes:
    (notes := PngImagePlugin.PngInfo()).add_text(_SEAL, _seal(mask))
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG", pnginfo=notes)
    return file.getvalue()


def _is_sealed(content: bytes) -> bool:
    try:
        image = PngImagePlugin.PngImageFile(io.BytesIO(content))
        return image.info.get(_SEAL) == _seal(np.asarray(image))
    except OSError, SyntaxError:
        return False
