"""A PNG's depth and colour tags inside the graph, read as `data.decoding` reads them outside it."""

from typing import NamedTuple

import tensorflow as tf

from vegan_tf.binarization.strips import Strip, in_strips
from vegan_tf.data.decoding import colour
from vegan_tf.data.decoding.colour import HLG, PQ, ColourTags
from vegan_tf.export import headers

_CODES = range(23)  # H.273 has no higher one, and 0 stands for any that is unknown


class _Tags(NamedTuple):
    transfer: tf.Tensor
    power: tf.Tensor  # 0 where the transfer is not one
    full_range: tf.Tensor
    points: tf.Tensor  # float64 [8]


def decode_png(data: tf.Tensor, metadata: headers.Metadata) -> tf.Tensor:
    """uint8 [h, w, 3], or [h, w, 4] with an alpha: in sRGB, unless the file's profile describes it."""
    has_codes, says_srgb, _, _ = tf.unstack(tf.not_equal(metadata.png_colour, b""))
    is_described = says_srgb | tf.not_equal(metadata.profile, b"")
    tags, is_deep = _tags(metadata.png_colour, has_codes, is_described), tf.equal(headers.part(data, 24, 1), b"\x10")
    is_hdr = tf.equal(tags.transfer, PQ) | tf.equal(tags.transfer, HLG)
    is_srgb = tags.full_range & ~is_hdr & tf.equal(tags.power, 0) & tf.reduce_all(tags.points == ColourTags().points)

    def decoded(dtype: tf.DType) -> tf.Tensor:
        # Four channels would make an opaque PNG of under 8 bits transparent.
        with_alpha, without = (lambda n=n: tf.io.decode_png(data, n, dtype) for n in (4, 3))
        return tf.cond(metadata.png_alpha, with_alpha, without)

    def converted() -> tf.Tensor:
        levels = tf.cond(is_deep, lambda: decoded(tf.uint16), lambda: tf.cast(decoded(tf.uint8), tf.uint16))
        colours, alpha = levels[..., :3], levels[..., 3:]
        # A file that is made for the eye has the full range.
        is_full = is_deep & (has_codes | is_described)
        bits, alpha_bits = (tf.where(is_full, 16, _depth_of(part)) for part in (colours, alpha))
        pixels = tf.cond(is_srgb, lambda: _eight_bit(colours, bits), lambda: _to_srgb(colours, bits, tags, is_hdr))
        return tf.concat([pixels, _eight_bit(alpha, alpha_bits)], axis=-1)

    return tf.cond(is_deep | ~is_srgb, converted, lambda: decoded(tf.uint8))


def _tags(chunks: tf.Tensor, has_codes: tf.Tensor, is_described: tf.Tensor) -> _Tags:
    """cICP counts first, then a profile or the sRGB chunk, and then gAMA and cHRM."""
    codes, srgb = headers.numbers(chunks[0], 8, 4), tf.constant(ColourTags().points, tf.float64)
    primaries, transfer = tf.unstack(tf.where(codes[:2] < len(_CODES), codes[:2], 0))
    gamma, points = (tf.cast(headers.numbers(chunks[i], 8, n, 4), tf.float64) / 1e5 for i, n in ((2, 1), (3, 8)))
    power = tf.cast(1 / gamma[0], tf.float32)
    is_power = (power > 0.1) & (power < 10) & (tf.abs(power - colour.PLAIN_POWER) > colour.POWER_SLACK)
    are_others = (tf.reduce_min(points[1::2]) > 0) & (tf.reduce_max(tf.abs(points - srgb)) > colour.SRGB_SLACK)
    coded_power = tf.gather([ColourTags(transfer=code).exponent or 0.0 for code in _CODES], transfer)
    coded_points = tf.gather(tf.constant([ColourTags(code).points for code in _CODES], tf.float64), primaries)
    return _Tags(
        transfer=transfer,
        power=tf.where(has_codes, coded_power, tf.where(is_power & ~is_described, power, 0.0)),
        full_range=~has_codes | (codes[3] > 0),
        points=tf.where(has_codes, coded_points, tf.where(are_others & ~is_described, points, srgb)),
    )


def _depth_of(levels: tf.Tensor) -> tf.Tensor:
    """`depth.depth_of` for uint16."""
    most = tf.cast(tf.reduce_max(levels), tf.int32)
    bits = 8 + 2 * tf.reduce_sum(tf.cast(most >= [1 << 8, 1 << 10, 1 << 12, 1 << 14], tf.int32))
    was_eight = tf.reduce_any([tf.equal(tf.reduce_max(levels % step), 0) for step in (256, 257)])
    return tf.where(was_eight & (bits > 8), 16, bits)


def _eight_bit(levels: tf.Tensor, bits: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.bitwise.right_shift(levels, tf.cast(bits - 8, tf.uint16)), tf.uint8)


def _to_srgb(levels: tf.Tensor, bits: tf.Tensor, tags: _Tags, is_hdr: tf.Tensor) -> tf.Tensor:
    """`colour.to_srgb` for uint16 [h, w, 3]."""
    signal = tf.linspace(0.0, 1.0, 2**bits)
    signal = tf.where(tags.full_range, signal, colour.widened(signal, tf))
    table = tf.where(tags.power > 0, signal**tags.power, colour.light_of(signal, ColourTags(), tf))
    for transfer in (PQ, HLG):
        curve = colour.light_of(signal, ColourTags(transfer=transfer), tf)
        table = tf.where(tf.equal(tags.transfer, transfer), curve, table)
    matrix = tf.cast(colour.conversion(tags.points, tf), tf.float32)

    def linear(part: tf.Tensor) -> tf.Tensor:
        light = tf.gather(table, tf.cast(part, tf.int32))
        light = tf.where(tf.equal(tags.transfer, HLG), colour.displayed(light), light)
        return tf.matmul(light, matrix, transpose_b=True)

    step = tf.reduce_max(tf.shape(levels)[:2]) // colour.PEAK_SAMPLES + 1
    ranked = tf.sort(tf.reshape(tf.reduce_max(linear(levels[::step, ::step]), axis=-1), [-1]))
    peak = ranked[tf.cast(tf.cast(tf.size(ranked) - 1, tf.float32) * colour.PEAK_PERCENTILE / 100 + 0.5, tf.int32)]

    def rows_of(strip: Strip) -> tf.Tensor:
        light = linear(strip.of(levels))
        light *= tf.where(is_hdr & (peak > 1), colour.roll_off(tf.reduce_max(light, -1, keepdims=True), peak, tf), 1.0)
        return tf.gather(colour.encoding(), tf.cast(tf.clip_by_value(light, 0.0, 1.0) * colour.STEPS + 0.5, tf.int32))

    return in_strips(rows_of, levels, 3)
