"""The run folder: what the run began with, what it has chosen, and its export. Only the chief writes to it."""

import contextlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from vegan_tf import storage
from vegan_tf.errors import VeganError
from vegan_tf.export.saved_model import export_model
from vegan_tf.formats.export import is_whole
from vegan_tf.formats.runs import FLAGS_FILE, StoredRun
from vegan_tf.models.base import Generator
from vegan_tf.training.engine.cluster import Cluster
from vegan_tf.training.run.checkpoints import Checkpoints
from vegan_tf.training.run.lock import locked
from vegan_tf.training.settings import Settings

log = logging.getLogger(__name__)


class RunFolder:
    """`stored` is what `run.json` holds, or will hold once the run has begun. Making one refuses other settings."""

    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self.settings, self.cluster, self.folder = settings, cluster, os.fspath(settings.run_dir)
        self.checkpoints = Checkpoints(self.path("checkpoints"), settings.generator, cluster)
        self.export = self.path("export", "1")
        self._begun = False
        self._read()

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def refusal(self, reason: str) -> VeganError:
        return VeganError(f"{self.folder} {reason}; name another --run_dir")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with locked(self.folder) if self.cluster.is_chief else contextlib.nullcontext():
            self._read()  # another run may have come and gone since
            yield

    def is_finished(self) -> bool:
        return not self.is_new and is_whole(self.export)

    def choice[Choice](self, name: str, choose: Callable[[], Choice]) -> Choice:
        """What the run chose under this name. The first time, `choose` says, with a value that JSON keeps as it is."""
        if name not in self.stored.choices:
            self.stored.choices[name] = choose()
            if self._begun and self.cluster.is_chief:
                self.stored.write(self.folder)
        return self.stored.choices[name]

    def begin(self) -> None:
        """From here on, the folder belongs to this run."""
        self.cluster.gather()  # every worker has read the folder as it was
        self._begun = True
        self.stored.settings, self.stored.places = self.settings.shaping(), self.settings.places()
        if self.cluster.is_chief:
            self._remove_partials("", "checkpoints")
            self.stored.write(self.folder)
            if not storage.exists(self.path(FLAGS_FILE)):
                storage.write_bytes(self.path(FLAGS_FILE), _flagfile(self.stored.places | self.stored.settings))

    def set_aside(self, folder: str) -> str:
        """Gives a folder of the run a new name, which it returns."""
        aside = f"{folder}.old"
        while storage.exists(aside):
            aside += ".old"
        storage.rename(folder, aside)
        return aside

    def write_export(self, model: Generator) -> None:
        """What an earlier attempt left is touched only when the new export is whole."""
        written = export_model(model, storage.partial_beside(self.export))
        if storage.exists(self.export):
            log.warning("%s was incomplete, and is now %s", self.export, self.set_aside(self.export))
        storage.rename(written, self.export)
        self._remove_partials("export")

    def _read(self) -> None:
        stored, shaping = StoredRun.read(self.folder), self.settings.shaping()
        self.is_new, self.stored = not stored, stored or StoredRun(shaping, {})
        for name in ("export", "checkpoints", FLAGS_FILE) if self.is_new else ():
            if storage.exists(self.path(name)):
                raise self.refusal(f"holds {name} but is not a run")
        began = self.stored.settings
        if changed := [f"--{name}={began[name]} (now {now})" for name, now in shaping.items() if began[name] != now]:
            raise self.refusal(f"was made with {', '.join(changed[:3])}")

    def _remove_partials(self, *folders: str) -> None:
        """What a kill left."""
        for folder in map(self.path, folders):
            for name in storage.listdir(folder):
                if name.startswith(storage.PARTIAL):
                    storage.remove(os.path.join(folder, name))


def _flagfile(settings: dict[str, Any]) -> bytes:
    """What no flagfile can say, such as a list of photos, is left to `run.json`."""
    lines = []
    for name, value in settings.items():
        text = "" if isinstance(value, tuple) else str(value)
        quote = "" if re.fullmatch(r"[\w./:+-]+", text) else "'" if '"' in text else '"'
        if text and text.isprintable() and not (quote and quote in text):
            lines.append(f"--{name}={quote}{text}{quote}\n")
    return "".join(lines).encode()
