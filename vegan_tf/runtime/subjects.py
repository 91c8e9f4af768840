"""Finding a main subject: the steps of `inference.pipeline.main_subject`, each by its graph."""

from collections.abc import Callable

import numpy as np

from vegan_tf.data.photos import Photo
from vegan_tf.runtime import pictures
from vegan_tf.runtime.graph import shipped_graph
from vegan_tf.runtime.network import Look, Network

LookAt = Callable[[np.ndarray], Look]
"""From a photo uint8 [h, w, 3], which it squeezes into a square."""


def first_look(flat: np.ndarray, network: Network, look_at: LookAt) -> Look:
    """A long frame is folded for the generator, and what that gives is unfolded: the `Look` lies over the photo."""
    size = np.array(flat.shape[:2], np.int32)
    if shipped_graph("folds")(size)[0] == 1:
        return look_at(flat)
    (square,) = shipped_graph("folded")(flat, np.array(network.model.settings.size, np.int32))
    look, unfolded = look_at(square), shipped_graph("unfolded")
    tokens = look.tokens
    if tokens is not None:
        (tokens,) = unfolded(tokens, size)
        tokens /= np.linalg.norm(tokens, axis=-1, keepdims=True)
    return Look(network.shrink(flat), unfolded(look.ver, size)[0], tokens)


def main_subject(
    photo: Photo, flat: np.ndarray, network: Network, look_at: LookAt, follow_edges: bool, threads: int
) -> tuple[float, Look, np.ndarray]:
    """The score, the look, and the figure's alpha uint8 [h, w] before the photo's own."""
    look, size = first_look(flat, network, look_at), np.array(flat.shape[:2], np.int32)
    if photo.alpha is not None and shipped_graph("is_cut_out")(photo.alpha)[0]:
        return 1.0, look, np.full(flat.shape[:2], 255, np.uint8)
    is_plain, ground = shipped_graph("plain_ground")(flat)
    if follow_edges and is_plain and shipped_graph("is_flat_art")(flat, ground)[0]:
        return 1.0, look, pictures.enlarged_alpha(flat, *shipped_graph("keyed")(flat, ground))

    alpha, score = network.binarize(look)
    is_wanted, box = shipped_graph("closer_box")(alpha, size)
    if is_wanted:
        inside = np.s_[box[0] : box[2], box[1] : box[3]]
        closer = look_at(flat[inside])
        closer_alpha, closer_score = network.binarize(closer)
        if shipped_graph("agrees")(alpha, closer_alpha, box, size)[0]:
            figure = np.zeros(flat.shape[:2], np.uint8)
            ver = shipped_graph("placed")(closer.ver + 1, box, size)[0] - 1
            figure[inside] = pictures.full_alpha(flat[inside], closer_alpha, follow_edges, threads)
            return (score + closer_score) / 2, Look(look.small, ver, look.tokens), figure
    return score, look, pictures.full_alpha(flat, alpha, follow_edges, threads)
