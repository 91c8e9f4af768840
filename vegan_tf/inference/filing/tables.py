"""The files that describe all of an output folder's photos, whichever run made their outputs."""

import collections
import json
import logging
from pathlib import PurePosixPath

from vegan_tf.data.photos import frame_name
from vegan_tf.data.spreadsheets import csv_bytes
from vegan_tf.formats.output_folder import Entry
from vegan_tf.inference.filing.ledger import SCORES, Ledger, NotOurs, numbered
from vegan_tf.inference.filing.sources import digest
from vegan_tf.inference.outputs import COCO_PARTS
from vegan_tf.labels.coco import coco_file
from vegan_tf.labels.yolo import DATA_YAML

log = logging.getLogger(__name__)


def write_tables(ledger: Ledger, kinds: tuple[str, ...]) -> str:
    """Gives the name of the table of scores."""
    with ledger.locked():
        made = [entry for entry in ledger.entries.values() if entry.recipe and entry.name]
        if "coco" in kinds:
            _write_table(ledger, "coco.json", _coco(ledger, [one for one in made if one.output.startswith(COCO_PARTS)]))
        if "yolo" in kinds:
            _write_table(ledger, "yolo/data.yaml", DATA_YAML)
        return _write_table(ledger, SCORES, _scores(made)) if made else SCORES


def _scores(made: list[Entry]) -> bytes:
    rows: list[tuple] = [("photo", "output", "score", "left", "top", "right", "bottom", "area")]
    for _, entry in sorted({(entry.name, entry.page or 0): entry for entry in made}.items()):
        output = "coco.json" if entry.output.startswith(COCO_PARTS) else entry.output
        rows.append((entry.photo, output, entry.score, *(entry.box or (None,) * 4), entry.area))
    return csv_bytes(rows)


def _coco(ledger: Ledger, parts: list[Entry]) -> bytes:
    namesakes, photos = collections.Counter(part.photo for part in parts), {}
    for part in parts:
        if part.page is not None:
            file_name = f"{frame_name(part.name, part.page)}.png"
        elif namesakes[part.photo] > 1:
            suffix = PurePosixPath(part.photo).suffix

            file_name = next(name for name in numbered(part.name.removesuffix(suffix), suffix) if name not in photos)
        else:
            file_name = part.photo
        try:
            photos[file_name] = json.loads((ledger.folder / part.output).read_bytes())
        except OSError, ValueError:
            log.warning("%s is left out of coco.json; delete %s and segment it again", part.photo, part.output)
    return coco_file(photos)


def _write_table(ledger: Ledger, name: str, content: bytes) -> str:
    """A table with the user's notes or corrections stays as it is, and the new one takes the next name."""
    path = PurePosixPath(name)
    for output in numbered(str(path.with_suffix("")), path.suffix):
        entry = Entry(output, recipe=digest(content))
        try:
            if not ledger.is_done(entry):
                ledger.write(entry, content)
                if output != name:
                    log.warning("Kept %s, which has changes of yours; the new one is %s", ledger.folder / name, output)
            break
        except NotOurs:
            continue
    return output
