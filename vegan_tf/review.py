"""What a finished run says of itself, for notebooks and scripts."""

import dataclasses
import os

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.formats.runs import REVIEW


@dataclasses.dataclass(frozen=True)
class Review:
    """A run's `review.json`. In a notebook it shows its sheet."""

    quality: float
    photos: dict[str, float] = dataclasses.field(repr=False)  # each one's score, where a figure was found
    png: bytes = dataclasses.field(repr=False)
    route: str = "subject"
    doubts: list[str] = dataclasses.field(default_factory=list)
    likeness: float | None = None
    size_ratio: float | None = None
    held_out_iou: float | None = None
    absent: float | None = None
    score: float | None = None
    no_figure: list[str] = dataclasses.field(default_factory=list, repr=False)
    worth_marking: list[str] = dataclasses.field(default_factory=list, repr=False)

    @classmethod
    def load(cls, run: storage.Place) -> Review:
        """From a run's folder, or from the path of its export, which `train` returns."""
        given = os.path.expanduser(run).rstrip("/")
        for folder in (given, os.path.dirname(os.path.dirname(given))):
            if storage.exists(path := os.path.join(folder, "review.json")):
                return cls(**REVIEW.read(path), png=storage.read_bytes(os.path.join(folder, "review.png")))
        raise VeganError(f"{run} holds no review.json; name the folder of a finished run")

    def _repr_png_(self) -> bytes:
        return self.png
