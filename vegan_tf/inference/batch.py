"""Files and folders to an output folder, with nothing lost and nothing done twice."""

import contextlib
import dataclasses
import errno
import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from vegan_tf import release
from vegan_tf.errors import VeganError
from vegan_tf.formats.output_folder import Entry
from vegan_tf.inference.filing.jobs import ClipJob, Job, PhotoJob, jobs_for
from vegan_tf.inference.filing.ledger import Ledger, Retouched
from vegan_tf.inference.filing.naming import claim_names
from vegan_tf.inference.filing.sources import Source, digest, gather, identity
from vegan_tf.inference.filing.summary import Summary
from vegan_tf.inference.filing.tables import write_tables
from vegan_tf.inference.outputs import Outputs
from vegan_tf.parallel import in_order
from vegan_tf.progress import progress

if TYPE_CHECKING:
    from vegan_tf.inference.segmenter import Segmenter

log = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def segment_files(
    photos: Iterable[str | os.PathLike[str]],
    output_dir: str | os.PathLike[str],
    load: Callable[[], Segmenter],
    outputs: Outputs | None = None,
    redo: bool = False,
    workers: int | None = None,
) -> Summary:
    """`vegan_segment` on files and folders. `load` is called only once some file has passed the quick checks."""
    summary = Summary()
    sources, passed_over = gather([photos] if isinstance(photos, str | os.PathLike) else photos, summary.fail)
    if not sources and not summary.failed:
        raise passed_over[0] if passed_over else VeganError("no photos were given")
    for reason in passed_over:
        log.info("Passed over: %s", reason)
    return Batch(output_dir, load, outputs or Outputs(), redo, workers).run(sources, summary)


class Batch:
    """One output folder, with the model and the options to fill it with."""

    def __init__(
        self,
        output_dir: str | os.PathLike[str],
        load: Callable[[], Segmenter],
        outputs: Outputs,
        redo: bool = False,
        workers: int | None = None,
    ) -> None:
        self._ledger, self._outputs = Ledger(_usable_folder(output_dir)), outputs
        self._redo, self._workers = redo, workers
        self.segmenter = functools.cache(load)

    def run(self, sources: list[Source], summary: Summary) -> Summary:
        ledger, jobs = self._ledger, list[Job]()
        for source in sources:
            try:
                jobs += jobs_for(source, self._outputs)
            except VeganError as error:
                summary.fail(source.path, error)
        if not jobs:
            return summary
        model = self.segmenter().fingerprint() + release()
        recipe = functools.cache(lambda part: digest((model + self._outputs.fingerprint(part)).encode()))
        ledger.upgrade()
        of_frames = {job.source for job in jobs if isinstance(job, ClipJob) or job.page is not None}
        claims = claim_names(list(dict.fromkeys(job.source for job in jobs)), ledger, of_frames)
        given = {identity(self._outputs.background_file), *(identity(source.path) for source in sources)} - {None}

        def work(job: Job) -> None:
            claim, wanted = dataclasses.replace(claims[job.source], content=job.source.content), {}
            for part, output in job.files(claim.name).items():
                if identity(path := ledger.folder / output) in given:
                    raise VeganError(f"{path} is a source photo, and is not overwritten; use another --output_dir")
                wanted[part] = dataclasses.replace(claim, output=output, recipe=recipe(part))
            self._do(job, wanted, summary)

        photos = [job for job in jobs if isinstance(job, PhotoJob)]
        photos = photos if len(photos) > 1 else []
        with contextlib.closing(in_order(work, photos, self._workers, lambda job: job.pixels)) as results:
            for job, future in progress(results, "Segmenting", "photo", total=len(photos)):
                with self._failing(job, summary):
                    future.result()
        for whole in (job for job in jobs if isinstance(job, ClipJob) or not photos):  # each takes all the cores
            with self._failing(whole, summary):
                work(whole)
        summary.scores = write_tables(ledger, self._outputs.write)
        summary.set_aside, ledger.set_aside = ledger.set_aside, []
        return summary

    @contextlib.contextmanager
    def _failing(self, job: Job, summary: Summary) -> Iterator[None]:
        """One job's failure leaves the rest to go on, unless it is the disk's."""
        try:
            yield
        except (VeganError, OSError) as error:
            if getattr(error, "errno", None) in _NO_ROOM:
                advice = "the same command goes on from here"
                raise VeganError(f"cannot write in {self._ledger.folder}: {error.args[1]}; {advice}") from error
            summary.fail(job.label, error)

    def _do(self, job: Job, wanted: dict[str, Entry], summary: Summary) -> None:
        ledger, missing, kept = self._ledger, {}, []
        for part, entry in wanted.items():
            if not self._redo and ledger.is_done(entry):
                if (earlier := ledger.entries[entry.output]).place != entry.place:
                    ledger.record([dataclasses.replace(earlier, place=entry.place, photo=entry.photo)])
                continue
            try:
                with ledger.locked():
                    ledger.check(entry.output)
                missing[part] = entry
            except Retouched as error:
                log.warning("%s", error)
                kept.append(ledger.folder / entry.output)
        summary.kept += kept
        if missing:
            made = job.make(missing, self.segmenter(), ledger)
            summary.done[job.label] = made.score
            if made.area == 0:
                summary.no_figure.append(job.label)
        elif not kept:
            summary.skipped.append(job.label)


def _usable_folder(output_dir: str | os.PathLike[str]) -> Path:
    if "://" in str(output_dir):
        raise VeganError(f"--output_dir must be a local folder, not {output_dir}")
    folder = Path(os.path.expanduser(output_dir))
    nearest = next((path for path in (folder, *folder.absolute().parents) if path.exists()), None)
    if nearest is None:
        raise VeganError(f"cannot write in {folder}: there is no such drive")
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise VeganError(f"cannot write in {folder}: {nearest} is {'read-only' if nearest.is_dir() else 'a file'}")
    return folder
