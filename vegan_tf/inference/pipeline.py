"""The one definition of photo-to-mask, in TensorFlow. The SavedModel and the segmenter's graphs are traced from it.

flat = flatten(pixels, own_alpha)
alpha, score = find(flat, own_alpha, generator, settings)        its mask is `to_mask(alpha, own_alpha)`
cutout(pixels, alpha, own_alpha); edit(pixels, flat photo, alpha, effect)
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from vegan_tf.binarization import bilateral, matting, parts, plain_pictures
from vegan_tf.editor import to_alpha
from vegan_tf.formats.model import ModelSettings
from vegan_tf.inference import looking
from vegan_tf.inference.compositing import cutout, edit, flatten
from vegan_tf.inference.quality import absence, firmness, quality
from vegan_tf.resizing import resize, thin

__all__ = ["Binarized", "binarize", "cutout", "edit", "find", "flatten", "full_alpha", "score", "shrink", "to_mask"]

SAMPLES = 1536
"""Of a larger photo, only so many rows and columns are averaged into what the generator sees."""


class Binarized(NamedTuple):
    ver: tf.Tensor  # [batch, size, size, 1] in -1..1
    refined: tf.Tensor  # the alpha after binarization's refinement, like `ver` but in 0..1
    score: tf.Tensor  # [batch] in 0..1


def find(
    flat: tf.Tensor, own_alpha: tf.Tensor, generator: Callable[[tf.Tensor], tf.Tensor], settings: ModelSettings
) -> tuple[tf.Tensor, tf.Tensor]:
    """A photo uint8 [h, w, 3] and its own alpha [h, w], to its figure's alpha uint8 [h, w] and the score."""

    def look(photo: tf.Tensor, may_fold: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        small, size = shrink(photo, settings.size)[None], tf.shape(photo)[:2]

        def by_folds() -> tf.Tensor:
            square = shrink(looking.folded(photo, tf.constant(settings.size)), settings.size)
            return tf.reshape(looking.unfolded(generator(square[None])[0], size), [*small.shape[:3], 1])

        ver = tf.cond(looking.folds(size) > 1, by_folds, lambda: generator(small)) if may_fold else generator(small)
        _, alphas, scores = binarize(small, ver, settings.binarization, settings)
        return alphas[0], scores[0]

    if settings.main_subject:
        return main_subject(flat, own_alpha, look)
    alpha, sureness = look(flat)
    return full_alpha(flat, alpha), sureness


def main_subject(flat: tf.Tensor, own_alpha: tf.Tensor, look: Callable[..., Any]) -> tuple[tf.Tensor, tf.Tensor]:
    """A cut-out is kept, flat art is keyed, and anything else is looked at, twice if it is small or the frame long."""
    size, (is_plain, ground) = tf.shape(flat)[:2], plain_pictures.plain_ground(flat)

    def by_model() -> tuple[tf.Tensor, tf.Tensor]:
        alpha, sureness = look(flat, may_fold=True)
        (is_wanted, box), first = looking.closer_box(alpha, size), (alpha, sureness, tf.concat([[0, 0], size], 0))

        def again() -> tuple[tf.Tensor, ...]:
            closer, surer = look(_inside(flat, box))
            second = (closer, (sureness + surer) / 2, box)
            return tf.cond(looking.agrees(alpha, closer, box, size), lambda: second, lambda: first)

        best, best_score, part = tf.cond(is_wanted, again, lambda: first)
        return tf.pad(full_alpha(_inside(flat, part), best), tf.stack([part[:2], size - part[2:]], 1)), best_score

    def by_colour() -> tuple[tf.Tensor, tf.Tensor]:
        return matting.enlarged_alpha(flat, plain_pictures.keyed(flat, ground)), tf.constant(1.0)

    def not_cut_out() -> tuple[tf.Tensor, tf.Tensor]:
        is_art = tf.cond(is_plain, lambda: plain_pictures.is_flat_art(flat, ground), lambda: tf.constant(False))
        return tf.cond(is_art, by_colour, by_model)

    def whole() -> tuple[tf.Tensor, tf.Tensor]:
        return tf.fill(size, tf.constant(255, tf.uint8)), tf.constant(1.0)

    return tf.cond(plain_pictures.is_cut_out(own_alpha), whole, not_cut_out)


def full_alpha(photo: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """A photo uint8 [h, w, 3] and its alpha [n, n, 1] in 0..1, to its alpha uint8 [h, w]."""
    return matting.enlarged_alpha(photo, matting.matte(photo, alpha))


def shrink(photo: tf.Tensor, size: int | tf.Tensor) -> tf.Tensor:
    """A photo uint8 [h, w, 3] as the generator takes it: [size, size, 3] in 0..255."""
    return resize(thin(tf.convert_to_tensor(photo), SAMPLES), size, size)


def binarize(small: tf.Tensor, ver: tf.Tensor, binarization: str, settings: ModelSettings) -> Binarized:
    """For photos [batch, size, size, 3] from `shrink`. `superpixels` calls Python, so it cannot be exported."""
    refined = to_alpha(ver, settings.editor)
    if settings.main_subject:
        refined = parts.without_strays(refined)
    if binarization == "bilateral":
        refined = bilateral.refine(small, refined)
    elif binarization == "superpixels":
        from vegan_tf.binarization.superpixels import superpixel_alphas  # scikit-image is slow to import

        refined = tf.ensure_shape(tf.numpy_function(superpixel_alphas, [small, ver], tf.float32), ver.shape)
    return Binarized(ver, refined, score(ver, refined, settings))


def score(ver: tf.Tensor, refined: tf.Tensor, settings: ModelSettings) -> tf.Tensor:
    """A photo has a main subject, but it may lack any other figure, and then an empty mask is the right one."""
    alpha = to_alpha(ver, settings.editor)
    found = quality(alpha, refined)
    if settings.main_subject or settings.editor == "residual":
        return found
    return tf.maximum(tf.sqrt(found * firmness(alpha)), absence(alpha, settings.absent))


def to_mask(alpha: tf.Tensor, own_alpha: tf.Tensor | None = None) -> tf.Tensor:
    """The figure's alpha and the photo's own, uint8 [h, w], to a mask of 0 and 255."""
    return tf.cast((alpha if own_alpha is None else tf.minimum(alpha, own_alpha)) > 127, tf.uint8) * 255


def _inside(photo: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
    return photo[box[0] : box[2], box[1] : box[3]]
