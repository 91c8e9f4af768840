"""Which samples a run uses, and the refusal of samples that show another effect."""

import logging

import numpy as np
import tensorflow as tf

from vegan_tf.data.records import Records, decode_map, decode_photo, mapped
from vegan_tf.effects import Effect
from vegan_tf.errors import VeganError
from vegan_tf.registry import EFFECTS
from vegan_tf.resizing import resize
from vegan_tf.sheets import save_sheet, sheet
from vegan_tf.training.cache.table import Row
from vegan_tf.training.run.folder import RunFolder
from vegan_tf.training.samples.screening import shows
from vegan_tf.training.settings import Settings

log = logging.getLogger(__name__)

ALMOST_NONE, FEW, MANY = 0.15, 0.3, 0.4  # shares of the samples
ON_SHEET = 96


def choose_samples(records: Records, effect: Effect, run: RunFolder) -> Records:
    """Those that show the effect, `max_samples` at most. The run folder gets a sheet of those that do not."""
    settings, rows = run.settings, np.arange(len(records))
    if settings.screen and not records.masked:
        shown = _shown(records, effect)
        if shown.mean() < FEW:
            _refuse_another_effect(records, shown, settings)
        if not shown.all() and run.cluster.is_chief:
            _write_sheet(records.subset(rows[~shown][:ON_SHEET]), path := run.path("left_out_samples.png"))
            log.info(
                "left out %d of %d samples that do not show %s: %s", (~shown).sum(), len(shown), settings.effect, path
            )
        rows = rows[shown]
    most = min(settings.max_samples or len(rows), settings.photos_seen)
    return records.subset(rows).spread(most)


def _refuse_another_effect(records: Records, shown: np.ndarray, settings: Settings) -> None:
    """Stops if many samples show another effect, or if almost none show this one."""
    counts = {name: _shown(records, EFFECTS[name]()).sum() for name in EFFECTS.names}
    best = max(counts, key=lambda name: counts[name])
    found = f"only {shown.sum()} of {len(shown)} photos in {settings.samples} show {settings.effect}"
    if counts[best] > MANY * len(shown):
        raise VeganError(f"{found}, and {counts[best]} show {best}; did you mean --effect={best}?")
    if shown.mean() < ALMOST_NONE:
        raise VeganError(f"{found}, and few show any other effect; plain photos need --sample_masks")


def _shown(records: Records, effect: Effect) -> np.ndarray:
    def test(record: Row) -> tf.Tensor:
        return shows(effect, decode_photo(record), decode_map(record["alpha"]))

    tested = mapped(records.dataset(), test, parallel=True).batch(64)
    return np.concatenate(list(tested.as_numpy_iterator()))


def _write_sheet(records: Records, path: str) -> None:
    pictures = [resize(decode_photo(record), 128, 128).numpy() for record in records.dataset()]
    captions = [name[-18:] for name in records.names]
    save_sheet(sheet([pictures[start : start + 12] for start in range(0, len(pictures), 12)], captions), path)
