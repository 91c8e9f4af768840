"""The work on one photo, page or video."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from vegan_tf import storage
from vegan_tf.data.photos import Frame, Header, frame_name, read_header
from vegan_tf.formats.output_folder import Entry
from vegan_tf.inference.encoding import PICTURES
from vegan_tf.inference.filing.ledger import Ledger
from vegan_tf.inference.filing.sources import Source, picture_digest
from vegan_tf.inference.outputs import Outputs
from vegan_tf.video.extra import is_video, needs_video

if TYPE_CHECKING:
    from vegan_tf.inference.segmenter import Segmenter
    from vegan_tf.video.clips import Clip

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class PhotoJob:
    source: Source
    header: Header
    outputs: Outputs
    page: int | None = None

    @property
    def label(self) -> Path:
        return self.source.path if self.page is None else Path(frame_name(str(self.source.path), self.page))

    @property
    def pixels(self) -> int:
        return self.header.width * self.header.height

    def files(self, name: str) -> dict[str, str]:
        """The output of each part, below the output folder."""
        return self.outputs.files(name if self.page is None else frame_name(name, self.page), self.header.format)

    def make(self, wanted: dict[str, Entry], segmenter: Segmenter, ledger: Ledger) -> Entry:
        """Writes the `wanted` parts, and gives the entry of the last."""
        path = self.source.path
        result = self.outputs.shaped(segmenter(path if self.page is None else Frame(path, self.page)))
        picture = picture_digest(result.photo) if self.page is None else ""
        box, area = Image.fromarray(result.mask).getbbox(), int(np.count_nonzero(result.mask))
        found: dict[str, Any] = {"score": round(result.score, 4), "box": box and list(box), "area": area}
        for part, content in self.outputs.encode(result, wanted):
            ledger.write(entry := dataclasses.replace(wanted[part], page=self.page, picture=picture, **found), content)
        return entry


@dataclasses.dataclass(frozen=True)
class ClipJob:
    """A video or an animation."""

    source: Source
    clip: Clip
    kinds: tuple[str, ...]

    @property
    def label(self) -> Path:
        return self.source.path

    def files(self, name: str) -> dict[str, str]:
        return {kind: ".".join(filter(None, [f"{kind}/{name}", self.clip.extension(kind)])) for kind in self.kinds}

    def make(self, wanted: dict[str, Entry], segmenter: Segmenter, ledger: Ledger) -> Entry:
        partials = {kind: Path(storage.partial_beside(ledger.folder / one.output)) for kind, one in wanted.items()}
        try:
            score, has_figure = self.clip.write(partials, segmenter)
            for kind, partial in partials.items():
                entry = dataclasses.replace(wanted[kind], score=round(score, 4), area=None if has_figure else 0)
                ledger.adopt(entry, partial)
        finally:
            for partial in partials.values():
                storage.remove(partial)
        return entry


Job = PhotoJob | ClipJob


def jobs_for(source: Source, outputs: Outputs) -> Sequence[Job]:
    """Reads no more than the file's header."""
    header = None if is_video(source.path) else read_header(source.path)
    if header and not header.animated:
        pages = range(header.frames) if header.frames > 1 else [None]
        return [PhotoJob(source, header, outputs, page) for page in pages]
    if (kinds := tuple(kind for kind in outputs.write if kind in PICTURES)) != outputs.write:
        log.warning("%s gets no labels, which are for photos and not for videos or animations", source.path)
    return [ClipJob(source, open_clip(source.path, outputs), kinds)] if kinds else []


def open_clip(path: Path, outputs: Outputs) -> Clip:
    with needs_video():
        from vegan_tf.video.clips import Clip
    return Clip(path, outputs)
