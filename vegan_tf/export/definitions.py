"""Which TensorFlow functions become the graphs that the segmenter runs, and for what inputs."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from vegan_tf.binarization import matting, plain_pictures
from vegan_tf.binarization.strips import Strip, to_bytes
from vegan_tf.effects import Defocus, Effect
from vegan_tf.errors import VeganError
from vegan_tf.export.converting import Definition
from vegan_tf.inference import compositing, looking, pipeline
from vegan_tf.models.base import Generator, to_ver
from vegan_tf.runtime.model import BACKBONE

ALPHA, RGB, RGBA = (tf.TensorSpec([None, None, *channels], tf.uint8) for channels in ([], [3], [4]))
_MAP, _COLOURS, _NEARBY = (tf.TensorSpec([None, None, channels]) for channels in (1, 3, 6))
_PIXELS = tf.TensorSpec([None, 3], tf.uint8)
_NUMBER, _SIZE, _BOX = (tf.TensorSpec(shape, tf.int32) for shape in ([], [2], [4]))


def for_any_model() -> dict[str, Definition]:
    """For photos and maps of any size. They ship with the package."""
    ground, rim = tf.TensorSpec([3]), [tf.TensorSpec([None, 2], tf.int64), _SIZE, _NEARBY]
    return {
        "shrink": Definition(pipeline.shrink, [RGB, _NUMBER]),
        "folds": Definition(looking.folds, [_SIZE]),
        "folded": Definition(looking.folded, [RGB, _NUMBER]),
        "unfolded": Definition(looking.unfolded, [tf.TensorSpec([None] * 3), _SIZE]),
        "closer_box": Definition(looking.closer_box, [_MAP, _SIZE]),
        "agrees": Definition(looking.agrees, [_MAP, _MAP, _BOX, _SIZE]),
        "placed": Definition(looking.placed, [_MAP, _BOX, _SIZE]),
        "is_cut_out": Definition(plain_pictures.is_cut_out, [ALPHA]),
        "plain_ground": Definition(plain_pictures.plain_ground, [RGB]),
        "is_flat_art": Definition(plain_pictures.is_flat_art, [RGB, ground]),
        "keyed": Definition(plain_pictures.keyed, [RGB, ground]),
        "outlined": Definition(matting.outlined, [RGB, _MAP]),
        "detailed": Definition(matting.detailed, [_PIXELS, _SIZE, _MAP, _SIZE]),
        "hardened": Definition(matting.hardened, [_MAP]),
        "alpha_rows": _of_strip(matting.alpha_rows, _MAP),
        "ver_rows": _of_strip(Strip.enlarged, _MAP),
        "ver_picture_rows": _of_strip(lambda strip, ver: to_bytes(strip.enlarged((ver + 1) * 127.5))[..., 0], _MAP),
        "nearby_colours": Definition(compositing.nearby_colours, [RGB, ALPHA]),
        "rim_colours": Definition(compositing.rim_colours, [_PIXELS, tf.TensorSpec([None], tf.uint8), *rim]),
        "blurred": Definition(_blurred, [RGB, ALPHA, tf.TensorSpec([])]),
        "over": Definition(compositing.over, [RGBA, RGB]),
        "over_white": Definition(compositing.over_white, [RGB, ALPHA]),
        "to_rgba": Definition(compositing.to_rgba, [RGB, ALPHA]),
    }


def for_effect(name: str, effect: Effect) -> dict[str, Definition]:
    """A built-in effect's ship with the package, and any other's with the models that are trained for it."""
    rows = functools.partial(compositing.ground_rows, effect=effect)
    return {
        f"{name}.backdrop": Definition(functools.partial(compositing.backdrop, effect=effect), [RGB, ALPHA]),
        f"{name}.ground_rows": _of_strip(rows, RGB, ALPHA, _COLOURS),
    }


def for_generator(generator: Generator) -> dict[str, Definition]:
    """For one photo at the model's size. They are stored with the model, and hold none of its weights."""
    settings = generator.settings
    small, ver = (tf.TensorSpec([1, settings.size, settings.size, channels]) for channels in (3, 1))

    def network(photos: tf.Tensor) -> list[tf.Tensor]:
        features = generator.encode(photos)
        outputs = [to_ver(generator.decode(photos, features), settings.size)]
        with contextlib.suppress(VeganError):  # it has no tokens
            outputs.append(generator.tokens(features).meaning)
        return outputs

    def binarizing(binarization: str) -> Definition:
        return Definition(lambda s, v: pipeline.binarize(s, v, binarization, settings)[1:], [small, ver])

    return {
        "network": Definition(network, [small], weights_by_name(generator)),
        "threshold": binarizing("threshold"),
        "bilateral": binarizing("bilateral"),
        "score": Definition(functools.partial(pipeline.score, settings=settings), [ver, ver]),
    }


def weights_by_name(generator: Generator) -> dict[str, keras.Variable]:
    """The generator's own and its backbone's, as a graph names them."""
    parts = generator.backbone.parts if generator.backbone else {}
    frozen = {BACKBONE + name: part for name, part in parts.items() if isinstance(part, keras.Variable)}
    return generator.named_weights | frozen


def _blurred(flat: tf.Tensor, alpha: tf.Tensor, strength: tf.Tensor) -> tf.Tensor:
    (effect := Defocus()).side = tf.cast(Defocus.side / strength, tf.int32)
    return compositing.backdrop(flat, alpha, effect)


def _of_strip(rows: Callable[..., tf.Tensor], *inputs: tf.TensorSpec) -> Definition:
    """Its first input is the strip's top and bottom, and the picture's height and width."""

    def function(bounds: tf.Tensor, *pictures: Any) -> tf.Tensor:
        return rows(Strip(bounds[0], bounds[1], bounds[2:]), *pictures)

    return Definition(function, [tf.TensorSpec([4], tf.int32), *inputs])
