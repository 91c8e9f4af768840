"""The photos of the folder that the server was started with, least certain first."""

import dataclasses
import logging
from pathlib import Path

from vegan_tf import storage
from vegan_tf.data.folders import find_photos, name_below
from vegan_tf.data.photos import read_header
from vegan_tf.errors import VeganError
from vegan_tf.server.examples import Examples
from vegan_tf.server.workshop import Workshop

log = logging.getLogger(__name__)

LISTED = 500


@dataclasses.dataclass(frozen=True)
class Scored:
    number: int  # by which requests name it
    name: str
    score: float
    digest: str


class Album:
    def __init__(self, folder: Path | None, examples: Examples) -> None:
        self._folder, self._examples, self._scored = folder or Path(), examples, list[Scored]()
        self.paths, self._done = find_photos(folder) if folder else [], 0
        for saved in {examples.photos.resolve(), examples.masks.resolve()} - {self._folder.resolve()}:
            if saved.is_relative_to(self._folder.resolve()):
                self.paths = [path for path in self.paths if not path.resolve().is_relative_to(saved)]

    async def score(self, workshop: Workshop) -> None:
        """One photo at a time, so that requests need not wait for the folder."""
        for number in range(len(self.paths)):
            try:
                self._scored.append(await workshop.run(lambda: self._score(number, workshop)))  # noqa: B023
            except (VeganError, OSError) as error:
                log.warning("skipped: %s", error)
            self._done += 1

    def listing(self) -> dict:
        """Of those that have been scored so far."""
        least = sorted(self._scored, key=lambda photo: photo.score)[:LISTED]
        saved = self._examples.saved([photo.digest for photo in least])
        photos = [
            {"number": photo.number, "name": photo.name, "score": round(photo.score, 3), "saved": is_saved}
            for photo, is_saved in zip(least, saved, strict=True)
        ]
        return {"photos": photos, "scored": self._done, "total": len(self.paths)}

    def _score(self, number: int, workshop: Workshop) -> Scored:
        if read_header(path := self.paths[number]).frames > 1:
            raise VeganError(f"{path} holds more than one picture")
        name = name_below(path, self._folder).encode(errors="replace").decode()
        return Scored(number, name, workshop.segmenter(path).score, storage.file_digest(path))
