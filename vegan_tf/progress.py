"""Progress bars that stay out of log files' way."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, what: str, unit: str, **options: Any) -> tqdm:
    """A bar with time left. Where nobody is watching, it is written twice a minute at most."""
    pace = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, what, unit=unit, leave=False, mininterval=pace, maxinterval=60, delay=pace, **options)
