"""What a server is asked: `inference.pipeline`'s stages between a decoder and an encoder."""

import dataclasses
import logging
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from vegan_tf.export import coding, headers
from vegan_tf.export.definitions import ALPHA, RGB
from vegan_tf.inference import pipeline
from vegan_tf.inference.compositing import to_rgba
from vegan_tf.models.base import Generator
from vegan_tf.registry import EFFECTS

log = logging.getLogger(__name__)

type Signature = tf.types.experimental.ConcreteFunction
_FILE, _NUMBER = tf.TensorSpec([], tf.string), tf.TensorSpec([], tf.int32)


class _Segmented(NamedTuple):
    pixels: tf.Tensor
    own_alpha: tf.Tensor
    flat: tf.Tensor
    alpha: tf.Tensor
    score: tf.Tensor
    profile: tf.Tensor


def _traced(*specs: tf.TensorSpec) -> Callable[[Callable], Signature]:
    """Traces a function now and never again: a plain `tf.function` would be traced anew when it is saved."""
    return lambda function: tf.function(function, autograph=False).get_concrete_function(*specs)


def input_of(signature: Signature) -> tf.TensorSpec:
    return signature.structured_input_signature[0][0]


def photos_spec(generator: Generator, batch: int | None = None) -> tf.TensorSpec:
    return tf.TensorSpec([batch, generator.settings.size, generator.settings.size, 3], name="photos")


def ver_signature(generator: Generator, batch: int | None = None) -> Signature:
    """`photos` [batch, size, size, 3] in 0..255 to `ver` [batch, size, size, 1] in -1..1."""

    @_traced(photos_spec(generator, batch))
    def ver(photos: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"ver": generator(photos)}

    return ver


def build_signatures(generator: Generator, max_megapixels: int) -> dict[str, Signature]:
    settings, ver = generator.settings, ver_signature(generator)
    if settings.binarization == "superpixels":
        settings = dataclasses.replace(settings, binarization="threshold")

    @_traced(tf.TensorSpec([None], tf.string))
    def check(files: tf.Tensor) -> tf.Tensor:
        def one(i: tf.Tensor) -> tf.Tensor:
            return coding.checked_format(files[i], i, max_megapixels)

        return tf.map_fn(one, tf.range(tf.size(files)), parallel_iterations=1)

    @_traced(_FILE, _NUMBER)
    def segment(data: tf.Tensor, kind: tf.Tensor) -> _Segmented:
        metadata = headers.read_metadata(data, kind)
        pixels, own_alpha, flat = _split_alpha(coding.decode(data, kind, metadata))
        alpha, score = pipeline.find(flat, own_alpha, lambda small: ver(small)["ver"], settings)
        profile = coding.rgb_profile(data, kind, metadata)
        return _Segmented(pixels, own_alpha, flat, alpha, score, profile)

    cut_out = _traced(RGB, ALPHA, ALPHA)(pipeline.cutout)
    png_profile = _traced(_NUMBER, _FILE)(coding.png_profile)
    apply_effect = _traced_edit(settings.effect)

    def mask(photo: _Segmented, kind: tf.Tensor) -> tf.Tensor:
        return coding.encode_png(pipeline.to_mask(photo.alpha, photo.own_alpha)[..., None])

    def cutout(photo: _Segmented, kind: tf.Tensor) -> tf.Tensor:
        return coding.encode_png(cut_out(photo.pixels, photo.alpha, photo.own_alpha), png_profile(kind, photo.profile))

    def edit(photo: _Segmented, kind: tf.Tensor) -> tf.Tensor:
        assert apply_effect is not None
        picture = apply_effect(photo.pixels, photo.flat, photo.alpha)

        def png() -> tf.Tensor:
            clear = tf.reduce_min(photo.own_alpha) < 255
            kept = tf.cond(clear, lambda: to_rgba(picture, photo.own_alpha), lambda: picture)
            return coding.encode_png(kept, png_profile(kind, photo.profile))

        return tf.cond(tf.equal(kind, headers.JPEG), lambda: coding.encode_jpeg(picture, photo.profile), png)

    def from_files(encode: Callable[[_Segmented, tf.Tensor], tf.Tensor]) -> Signature:
        def one(file: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
            photo = segment(*file)
            return encode(photo, file[1]), photo.score

        @_traced(tf.TensorSpec([None], tf.string, name="image_bytes"))
        def serve(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
            # Every header is checked before any work. Then one photo at a time: memory is that of the largest.
            outputs = (tf.string, tf.float32)
            files = (image_bytes, check(image_bytes))
            encoded, scores = tf.map_fn(one, files, fn_output_signature=outputs, parallel_iterations=1)
            return {f"{encode.__name__}_bytes": encoded, "score": scores}

        return serve

    signatures = {"serving_default": from_files(mask), "cutout": from_files(cutout), "ver": ver}
    return signatures if apply_effect is None else signatures | {"edit": from_files(edit)}


def _split_alpha(picture: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """uint8 [h, w, 3 or 4] to its pixels, its alpha (255 where it has none), and what the model sees."""
    pixels = tf.ensure_shape(picture[..., :3], RGB.shape)
    own_alpha, flat = tf.cond(
        tf.reduce_min(picture[..., 3:]) < 255,
        lambda: (picture[..., 3], pipeline.flatten(pixels, picture[..., 3])),
        lambda: (_opaque(pixels), pixels),
    )
    return pixels, own_alpha, flat


def _opaque(pixels: tf.Tensor) -> tf.Tensor:
    return tf.fill(tf.shape(pixels)[:2], tf.constant(255, tf.uint8))


def _traced_edit(name: str) -> Signature | None:
    """None for a user's effect that a server cannot run, which must not cost a finished run its export."""
    effect = EFFECTS[name]()
    try:
        edit = _traced(RGB, RGB, ALPHA)(lambda pixels, flat, alpha: pipeline.edit(pixels, flat, alpha, effect))
        graph = edit.graph.as_graph_def()
        nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
        if any("PyFunc" in node.op or node.attr.get("_XlaMustCompile", tf.compat.v1.AttrValue()).b for node in nodes):
            raise ValueError("it needs Python or XLA")
    except Exception as error:
        cause = next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
        log.warning("The export has no edit signature: %s cannot be served at any size (%s)", name, cause)
        return None
    return edit
