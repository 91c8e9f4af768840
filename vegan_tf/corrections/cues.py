"""What speaks for a cell's belonging with a click or a box. A cue is a map, or one number for all cells."""

import numpy as np

from vegan_tf.corrections.scene import CELLS, PLACES, SHARPNESS, Scene, cheapest_ways

Cell = tuple[int, int]
Cues = dict[str, np.ndarray]

UNLIKE = 0.3  # the contrast under which a token shows another thing than the clicked one


def distances(cell: Cell) -> np.ndarray:
    """In sides of the grid."""
    return np.hypot(PLACES[:, None] - PLACES[cell[0]], PLACES - PLACES[cell[1]])


def click_cues(scene: Scene, wrong: np.ndarray, cell: Cell, keeps: bool) -> Cues:
    """`wrong` is true on the side that the click takes from."""
    clicked, of_wrong, distance = scene.around(*cell), scene.on_tokens(wrong), distances(cell)
    likeness, contrast = (table @ clicked for table in (scene.cosines, scene.contrasts))
    firmness = scene.logits * (-0.1 if keeps else 0.1)
    framing = scene.on_tokens(scene.from_frame == 0) * (of_wrong if keeps else 1 - of_wrong) * (contrast < UNLIKE)
    # People click well inside what is wrong, so a click near the outline means a small change.
    depth = np.min(distance, where=~wrong, initial=0.5) + 0.5 / CELLS
    way = cheapest_ways(distance < 1.5 / CELLS, *scene.steps)
    return {
        "likeness": scene.on_cells(likeness / np.sqrt(likeness @ clicked + 1e-6)),
        "contrast": scene.on_cells(contrast / np.sqrt(abs(contrast @ clicked) + 1e-6)),
        "colour": np.linalg.norm(scene.colours - scene.colours[:, cell[0], cell[1], None, None], axis=0) ** 0.5,
        "distance": distance**0.5,
        "depth": np.log(depth),
        "overreach": np.log1p(distance / depth),
        "barrier": way / (way + scene.from_frame + 1e-3),
        "firmness": firmness,
        "firmer": np.maximum(firmness - firmness[cell], 0),
        "like_the_other_side": scene.on_cells(scene.cosines @ (_shares(1 - of_wrong) - _shares(of_wrong))),
        "like_the_frame": scene.on_cells(np.log(scene.affinities @ _shares(framing)) / SHARPNESS),
        "figure_size": np.log(np.mean(wrong != keeps) + 0.003),
    }


def box_cues(scene: Scene, box: np.ndarray) -> Cues:
    """They compare the middle of the box with what lies around it."""
    rows, columns = (np.flatnonzero(box.any(axis=axis)) for axis in (1, 0))
    down, across = ((np.arange(CELLS) - at.mean()) / len(at) * 2 for at in (rows, columns))
    outwards = np.hypot(down[:, None], across)
    middle = box * (np.maximum(1 - outwards, 0) + 1e-3)
    around = np.where(box, 0.1 * (scene.from_frame == 0), 1 - 0.5 * scene.figure)
    of_middle, of_around = (_shares(scene.on_tokens(cells)) for cells in (middle, around))
    colours = np.tensordot([36, 6, 1], (scene.colours * 5.99).astype(int), 1)
    within, beyond = (np.bincount(colours.ravel(), _shares(cells).ravel(), 6**3) for cells in (middle, around))
    return {
        "likeness": scene.on_cells(np.log((scene.affinities @ of_middle) / (scene.affinities @ of_around))),
        "contrast": scene.on_cells(scene.contrasts @ (of_middle - of_around)),
        "colour": ((within - beyond) / (within + beyond + 0.003))[colours],
        "outwards": outwards,
        "barrier": cheapest_ways(around > 0, *scene.steps) ** 0.5,
        "firmness": (scene.logits - scene.logits[box].mean()) / 10,
    }


def _shares(weights: np.ndarray) -> np.ndarray:
    positive = np.maximum(weights, 1e-6)
    return positive / positive.sum()
