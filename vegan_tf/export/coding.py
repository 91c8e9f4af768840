"""Encoded pictures in and out, inside the graph. `data` is one file's bytes and `kind` its format's number."""

import zlib

import tensorflow as tf

from vegan_tf.export import headers
from vegan_tf.export.headers import JPEG, OTHER, PNG
from vegan_tf.export.png_levels import decode_png

_BYTES = [bytes([value]) for value in range(256)]
_CRC_TABLE = [zlib.crc32(byte, 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in _BYTES]
_MAX_PROFILE = 0xFFFF  # what one stored block of a zlib stream holds


def checked_format(data: tf.Tensor, index: tf.Tensor, max_megapixels: int) -> tf.Tensor:
    """The file's kind. Fails the request, from the header alone, for a file that `decode` must not be given."""
    kind, name = headers.format_of(data), "image_bytes[" + tf.as_string(index) + "]"
    readable = tf.not_equal(kind, OTHER) & ~headers.is_animation(data, kind)
    with _asserting(readable, name + " is damaged, or not a JPEG, PNG or still WebP"):
        width, height = tf.unstack(headers.pixel_size(data, tf.identity(kind)))
    found = name + " is " + tf.as_string(width) + "x" + tf.as_string(height)
    within = tf.minimum(width, 1 << 30) * height <= max_megapixels * 10**6
    with _asserting(within, found + f" pixels; the limit is {max_megapixels} megapixels"):
        return tf.identity(kind)


def decode(data: tf.Tensor, kind: tf.Tensor, metadata: headers.Metadata) -> tf.Tensor:
    """The upright picture: uint8 [h, w, 3], or [h, w, 4] with an alpha."""
    decoders = [
        lambda: tf.io.decode_jpeg(data, channels=3, dct_method="INTEGER_ACCURATE"),  # as Pillow decodes
        lambda: decode_png(data, metadata),
        lambda: tf.raw_ops.DecodeWebP(contents=data)[0],
    ]
    picture = tf.switch_case(kind, decoders)
    orientation = metadata.orientation
    picture = tf.transpose(picture, tf.where(orientation > 4, [1, 0, 2], [0, 1, 2]))
    flips = tf.reduce_any(tf.equal(orientation, [[3, 4, 7, 8], [2, 3, 6, 7]]), axis=1)  # of rows, and of columns
    return tf.ensure_shape(tf.reverse(picture, tf.where(flips)[:, 0]), [None, None, None])


def encode_png(picture: tf.Tensor, chunk: tf.Tensor | bytes = b"") -> tf.Tensor:
    """A PNG of uint8 [h, w, channels], with `chunk` after its header."""
    png = tf.io.encode_png(picture, compression=1)  # three times as fast as the default, and little larger
    return _insert(png, 33, chunk)


def encode_jpeg(picture: tf.Tensor, segment: tf.Tensor) -> tf.Tensor:
    """A JPEG of uint8 [h, w, 3], with `segment` after its JFIF header."""
    return _insert(tf.io.encode_jpeg(picture, quality=95, chroma_downsampling=False), 20, segment)


def rgb_profile(data: tf.Tensor, kind: tf.Tensor, metadata: headers.Metadata) -> tf.Tensor:
    """The file's colour profile in its framing, if it is an RGB one that no cICP chunk overrides; else nothing."""
    chunk = metadata.profile
    space = headers.part(chunk, _profile_start(kind) + 16, 4)
    # A PNG's profile is compressed, but must fit the colour type.
    in_colour = tf.reduce_any(tf.equal(headers.part(data, 25, 1), [b"\2", b"\3", b"\6"]))
    is_rgb = tf.where(tf.equal(kind, PNG), in_colour & tf.equal(metadata.png_colour[0], b""), tf.equal(space, b"RGB "))
    return tf.where(is_rgb & (tf.strings.length(chunk) <= _MAX_PROFILE), chunk, b"")


def png_profile(kind: tf.Tensor, chunk: tf.Tensor) -> tf.Tensor:
    """What `rgb_profile` gave, as a PNG's iCCP chunk. TensorFlow's encoder writes none."""
    profile = headers.part(chunk, _profile_start(kind))
    sums = tf.cumsum(tf.pad(_values(profile), [[1, 0]], constant_values=1))
    adler = (tf.reduce_sum(sums) - 1) % 65521 * 65536 + sums[-1] % 65521
    length = tf.size(sums, tf.int64) - 1
    stream = b"\x78\x01\x01" + _packed(length + (0xFFFF - length) * 65536, little=True) + profile + _packed(adler)
    from_png = tf.equal(kind, PNG)
    body = tf.where(from_png, headers.part(chunk, 4, tf.strings.length(chunk) - 8), b"iCCPICC Profile\0\0" + stream)
    framed = _packed(tf.cast(tf.strings.length(body) - 4, tf.int64)) + body + _packed(_crc32(body))
    # The decoder passes over a damaged chunk, for which other readers would refuse the whole result.
    return tf.where(tf.where(from_png, tf.equal(framed, chunk), length > 0), framed, b"")


def _profile_start(kind: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(kind, JPEG), 18, 8)


def _crc32(data: tf.Tensor) -> tf.Tensor:
    xor, table, ones = tf.bitwise.bitwise_xor, tf.constant(_CRC_TABLE, tf.int64), tf.constant(0xFFFFFFFF, tf.int64)
    return ones - tf.foldl(
        lambda crc, byte: xor(tf.gather(table, xor(crc % 256, byte)), crc // 256), _values(data), ones
    )


def _values(data: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.io.decode_raw(data, tf.uint8), tf.int64)


def _packed(number: tf.Tensor, little: bool = False) -> tf.Tensor:
    """An int64 as four bytes."""
    places = [1, 1 << 8, 1 << 16, 1 << 24]
    return tf.strings.reduce_join(tf.gather(_BYTES, number // (places if little else places[::-1]) % 256))


def _insert(data: tf.Tensor, at: int, addition: tf.Tensor | bytes) -> tf.Tensor:
    return tf.strings.join([tf.strings.substr(data, 0, at), addition, tf.strings.substr(data, at, -1)])


def _asserting(condition: tf.Tensor, message: tf.Tensor) -> tf.control_dependencies:
    # The raw op, as `tf.debugging.Assert` wraps it in a conditional that is slow to trace.
    return tf.control_dependencies([tf.raw_ops.Assert(condition=condition, data=[message])])
