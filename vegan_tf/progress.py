"""Progress with time left: a bar on a terminal, and elsewhere a line of the log twice a minute."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)


def progress(items: Iterable[Any] | None, what: str, unit: str, **options: Any) -> tqdm:
    if sys.stderr.isatty():
        return tqdm(items, what, unit=unit, leave=False, delay=0.2, **options)
    pace = {"delay": 30, "mininterval": 30, "maxinterval": 60}
    return tqdm(items, what, unit=unit, leave=False, file=_AsLog(), ncols=0, **pace, **options)


class _AsLog:
    def write(self, text: str) -> None:
        if text.strip():
            log.info("%s", text.strip())
