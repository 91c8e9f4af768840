"""Contact sheets."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from vegan_tf import storage

GAP = 4


def sheet(rows: Sequence[Sequence[np.ndarray]], captions: Sequence[str] = ()) -> Image.Image:
    """Pictures of one size, grey or RGB in 0..255, in rows. `captions` go under them, in reading order."""
    height, width = rows[0][0].shape[:2]
    across, down = width + GAP, height + (20 if captions else GAP)
    page = Image.new("RGB", (max(map(len, rows)) * across + GAP, len(rows) * down + GAP), (225, 225, 225))
    texts = iter(captions)
    for y, row in enumerate(rows):
        for x, picture in enumerate(row):
            cell = Image.new("RGB", (width, down), (225, 225, 225))
            cell.paste(Image.fromarray(np.broadcast_to(np.atleast_3d(picture), (height, width, 3)).astype(np.uint8)))
            ImageDraw.Draw(cell).text((2, height + 2), next(texts, ""), "black", font_size=13)
            page.paste(cell, (GAP + x * across, GAP + y * down))
    return page


def save_sheet(page: Image.Image, path: str) -> None:
    page.save(file := io.BytesIO(), "PNG")
    storage.write_bytes(path, file.getvalue())
