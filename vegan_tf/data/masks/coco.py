"""Masks from a COCO file, as `vegan_segment`, CVAT and Label Studio write them."""

import dataclasses
import hashlib
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vegan_tf.data.decoding.stored import check_size
from vegan_tf.data.masks.form import MaskFormat
from vegan_tf.data.masks.kinds import Marks
from vegan_tf.errors import VeganError, unknown


@dataclasses.dataclass(frozen=True, eq=False)
class Annotated:
    """One photo of a COCO file. With no annotations, it has no figure."""

    file: Path
    image: dict[str, Any]
    annotations: list[dict[str, Any]]
    categories: dict[str, str]  # each id's name

    @property
    def name(self) -> str:
        return self.image["file_name"]

    def __str__(self) -> str:
        return f"{self.name} in {self.file}"

    def digest(self) -> str:
        shapes = [
            (self.categories.get(str(one.get("category_id"))), one.get("segmentation")) for one in self.annotations
        ]
        return hashlib.sha256(
            json.dumps([self.image.get("height"), self.image.get("width"), shapes]).encode()
        ).hexdigest()

    def knows(self, form: MaskFormat) -> bool:
        """Whether the values of `form` are categories of this file."""
        return {*form.figure_values, *form.unlabelled_values} <= {*self.categories, *self.categories.values()}

    def check(self, form: MaskFormat) -> None:
        self._ids((*form.figure_values, *form.unlabelled_values))

    def marks(self, form: MaskFormat) -> Marks:
        """Every category is figure, unless `form` names some."""
        figure, unlabelled = self._ids(form.figure_values), self._ids(form.unlabelled_values)
        try:
            size = int(self.image["height"]), int(self.image["width"])
            check_size(*size[::-1])
            return Marks.hard("coco", self._drawn(figure, size), self._drawn(unlabelled, size) if unlabelled else None)
        except (VeganError, KeyError, TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, VeganError) else "its size or an outline is missing or damaged"
            raise VeganError(f"cannot read {self}: {cause}") from error

    def _ids(self, values: Sequence[str | int]) -> set[str]:
        for value in map(str, values):
            if value not in self.categories and value not in self.categories.values():
                raise unknown(f"category of {self.file}", value, self.categories.values())
        return {id_ for id_, name in self.categories.items() if id_ in values or name in values}

    def _drawn(self, ids: set[str], size: tuple[int, int]) -> np.ndarray:
        from pycocotools import mask as rle

        wanted = [one for one in self.annotations if not ids or str(one.get("category_id")) in ids]
        runs = [part for one in wanted for part in _runs(one.get("segmentation"), size)]
        if not runs:
            return np.zeros(size, bool)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # its own, about NumPy 2
            return np.ascontiguousarray(rle.decode(rle.merge(runs)), bool)


def is_coco(place: Path) -> bool:
    return place.is_file() or (place.suffix.lower() == ".json" and not place.is_dir())


def read_coco(file: Path) -> list[Annotated]:
    try:
        content = json.loads(file.read_bytes())
        categories = {str(one["id"]): str(one["name"]) for one in content.get("categories") or ()}
        photos = {str(image["id"]): Annotated(file, image, [], categories) for image in content["images"]}
        for annotation in content["annotations"]:
            photos[str(annotation["image_id"])].annotations.append(annotation)
        if len(photos) < len(content["images"]):
            raise VeganError(f"{file} gives two images the same id")
        if not photos or not all(isinstance(photo.name, str) for photo in photos.values()):
            raise VeganError(f"{file} names no images")
    except OSError as error:
        raise VeganError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        expected = "expected a folder of masks, or a COCO file with images and their annotations"
        raise VeganError(f"cannot read {file}: {expected}") from error
    return list(photos.values())


def _runs(segmentation: Any, size: tuple[int, int]) -> list[dict]:
    """Polygons, or run lengths as numbers or as text. pycocotools trusts its input, so that is checked here."""
    from pycocotools import mask as rle

    if not segmentation:
        raise VeganError("an annotation has no outline; boxes alone make no mask")
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        counts = [int(count) for count in (_counts(counts) if isinstance(counts, str) else counts)]
        if tuple(segmentation["size"]) != size or min(counts) < 0 or sum(counts) != size[0] * size[1]:
            raise VeganError(f"an annotation's run lengths do not fill {size[1]}x{size[0]} pixels")
        return [rle.frPyObjects({"size": size, "counts": counts}, *size)]
    polygons = [np.asarray(polygon, float).reshape(-1, 2) for polygon in segmentation]
    if not all((np.abs(polygon) <= 4 * max(size)).all() for polygon in polygons):
        raise VeganError("an outline lies far outside the picture")
    outlines = [polygon.ravel().tolist() for polygon in polygons if len(polygon) > 2]
    return rle.frPyObjects(outlines, *size) if outlines else []


def _counts(text: str) -> list[int]:
    """Each character holds five bits of a signed number; from the fourth, that is added to the last but one."""
    counts: list[int] = []
    number = shift = 0
    for code in (ord(character) - 48 for character in text):
        number, shift = number | (code & 31) << shift, shift + 5
        if shift > 40:
            raise ValueError(text[:20])
        if not code & 32:
            counts.append(number - (1 << shift if code & 16 else 0) + (counts[-2] if len(counts) > 2 else 0))
            number = shift = 0
    return counts
