"""One source to one file, or to standard output."""

import contextlib
import dataclasses
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from vegan_tf import storage
from vegan_tf.data.decoding.ends import holds_second_picture
from vegan_tf.data.photos import read_header, read_photo
from vegan_tf.errors import VeganError
from vegan_tf.formats.journal import Journal
from vegan_tf.formats.versions import Format
from vegan_tf.inference.encoding import PICTURES, format_of, spelled
from vegan_tf.inference.filing.jobs import open_clip
from vegan_tf.inference.filing.sources import identity
from vegan_tf.inference.outputs import Outputs
from vegan_tf.video.extra import is_video

if TYPE_CHECKING:
    from vegan_tf.inference.segmenter import Segmenter

log = logging.getLogger(__name__)


def segment_one(source: str, target: str, load: Callable[[], Segmenter], outputs: Outputs, redo: bool = False) -> None:
    """`-` stands for standard input or output. The target's extension gives the format."""
    if len(outputs.write) > 1 or outputs.write[0] not in PICTURES:
        raise VeganError(f"one file holds one kind, of {', '.join(PICTURES)}; for others in --write, use --output_dir")
    if target == "-":
        if sys.stdout.isatty():
            raise VeganError("the picture would go to the terminal; redirect it, as in > cutout.png")
        sys.stdout.buffer.write(_picture(source, load, outputs))
        sys.stdout.buffer.flush()
        return
    path = Path(os.path.expanduser(target))
    if outputs.format not in (None, extension := spelled(path.suffix)):
        raise VeganError(f"--format={outputs.format} does not go with {target}; the extension gives the format")
    outputs = dataclasses.replace(outputs, format=extension)
    # With no output folder to hold a ledger, the digests of what was written lie in the user's cache.
    written = Journal(Path(storage.cache_dir(), "written.jsonl"), Format())
    if existing := identity(path):
        piped = os.fstat(0) if source == "-" else None
        if existing in (piped and (piped.st_dev, piped.st_ino), identity(source), identity(outputs.background_file)):
            raise VeganError(f"{path} is a source photo, and is not overwritten; choose another name")
        if not redo and path.stat().st_size and {"digest": storage.file_digest(path)} not in written.news():
            raise VeganError(f"{path} is there, and not as vegan_segment wrote it; choose another name, or add --redo")
    if source != "-" and (is_video(Path(source)) or read_header(source).animated):
        _write_clip(Path(source), path, load, outputs)
    else:
        format_of(path)
        storage.write_bytes(path, _picture(source, load, outputs))
    with contextlib.suppress(OSError):  # all that is lost is that replacing the file will need --redo
        written.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        written.append([{"digest": storage.file_digest(path)}])


def _write_clip(source: Path, target: Path, load: Callable[[], Segmenter], outputs: Outputs) -> None:
    clip, kind = open_clip(source, outputs), outputs.write[0]
    if (fitting := clip.extension(kind)) != outputs.format:
        advice = f"name a .{fitting} file" if fitting else "it is a file for each frame, so give --output_dir"
        raise VeganError(f"{target} cannot hold the {kind} of {source}; {advice}")
    with storage.atomic(target) as partial:
        score, has_figure = clip.write({kind: Path(partial)}, load())
    _tell(score, has_figure)


def _tell(score: float, has_figure: bool) -> None:
    log.info("%s", f"Score {score:.2f}" if has_figure else "No figure")


def _picture(source: str, load: Callable[[], Segmenter], outputs: Outputs) -> bytes:
    if is_video(Path(source)):
        raise VeganError("a video does not go to standard output; give -o or --output_dir")
    name = "standard input" if source == "-" else source
    given = sys.stdin.buffer.read() if source == "-" else source
    if (isinstance(given, bytes) and holds_second_picture(given)) or read_header(given, name).frames > 1:
        raise VeganError(f"{name} holds more than one picture; give files, and an --output_dir")
    photo = read_photo(given, name=name)
    result = outputs.shaped(load()(photo))
    _tell(result.score, result.box() is not None)
    return dict(outputs.encode(result, outputs.write))[outputs.write[0]]
