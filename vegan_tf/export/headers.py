"""What a JPEG, PNG or WebP file says of itself, read by TensorFlow ops without decoding it.

`data` is always one file's bytes, a scalar string, and `kind` its format's number.
"""

from typing import Any, NamedTuple

import tensorflow as tf

JPEG, PNG, WEBP, OTHER = range(4)
MAX_CHUNKS = 1 << 16  # libpng writes 8 kB chunks, so this covers 500 MB
_HEAD = 40  # bytes that are enough to tell one kind of chunk from another
_XMP_ORIENTATION = r'^\C*?tiff:Orientation(?:="|>)([0-9])\C*'  # \C is any byte: a chunk's framing is not UTF-8


class Metadata(NamedTuple):
    orientation: tf.Tensor  # EXIF's, 1 to 8
    profile: tf.Tensor  # the whole chunk that holds the ICC profile, or empty
    png_alpha: tf.Tensor  # of a PNG: whether it has an alpha channel or a transparent colour
    png_colour: tf.Tensor  # of a PNG: its whole cICP, sRGB, gAMA and cHRM chunks, each of which may be empty


def format_of(data: tf.Tensor) -> tf.Tensor:
    # Each pattern runs up to the header that `pixel_size` reads.
    starts = [part(data, 0, 3), part(data, 0, 16), part(data, 0, 4) + part(data, 8, 7), b""]
    magic = [b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"RIFFWEBPVP8", b""]
    return _first(tf.equal(starts, magic))


def is_animation(data: tf.Tensor, kind: tf.Tensor) -> tf.Tensor:
    """Whether it is a WebP with several frames, which would all be decoded."""
    return tf.equal(kind, WEBP) & tf.equal(part(data, 12, 4), b"VP8X") & (_bytes(data, 20, 1)[0] % 4 >= 2)


def pixel_size(data: tf.Tensor, kind: tf.Tensor) -> tf.Tensor:
    """The stored width and height: int64 [2]."""

    def jpeg() -> tf.Tensor:
        return tf.image.extract_jpeg_shape(data, tf.int64)[1::-1]

    def png_or_webp() -> tf.Tensor:
        b = _bytes(data, 0, 30)
        png = _little_endian(tf.reshape(b[16:24], [2, 4])[:, ::-1])
        lossy = _little_endian(tf.reshape(b[26:30], [2, 2])) % (1 << 14)
        lossless = _little_endian(b[21:25]) // [1, 1 << 14] % (1 << 14) + 1
        extended = _little_endian(tf.reshape(b[24:30], [2, 3])) + 1
        form = _first([tf.equal(kind, PNG), tf.equal(b[15], ord("L")), tf.equal(b[15], ord("X")), True])
        return tf.gather([png, lossless, extended, lossy], form)

    return tf.cond(tf.equal(kind, JPEG), jpeg, png_or_webp)


def read_metadata(data: tf.Tensor, kind: tf.Tensor) -> Metadata:
    starts, heads = _chunks(data, kind)

    def chunk(jpeg: bytes, png: bytes, webp: bytes) -> tf.Tensor:
        """The first chunk with this tag, or nothing."""
        tag = _pick(kind, jpeg, png, webp)
        found = _first(tf.concat([tf.equal(part(heads, _pick(kind, 4, 4, 0), tf.strings.length(tag)), tag), [True]], 0))
        start, end = tf.unstack(tf.gather(tf.pad(starts, [[0, 1]], "SYMMETRIC"), [found, found + 1]))
        return part(data, start, end - start)

    exif = part(chunk(b"Exif\0\0", b"eXIf", b"EXIF"), _pick(kind, 4, 8, 8))
    xmp = chunk(b"http://ns.adobe.com/xap/1.0/", b"iTXtXML:com.adobe.xmp", b"XMP ")
    # As in Pillow, XMP counts where EXIF is silent.
    stated = tf.stack([_exif_orientation(exif), _xmp_orientation(xmp), 1])
    orientation = stated[_first(stated > 0)]
    return Metadata(
        orientation=tf.where(orientation <= 8, orientation, 1),
        profile=chunk(b"ICC_PROFILE\0\1\1", b"iCCP", b"ICCP"),
        png_alpha=(_bytes(data, 25, 1)[0] >= 4) | tf.reduce_any(tf.equal(part(heads, 4, 4), b"tRNS")),
        png_colour=tf.stack([chunk(tag, tag, tag) for tag in (b"cICP", b"sRGB", b"gAMA", b"cHRM")]),
    )


def _chunks(data: tf.Tensor, kind: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where each chunk starts and where the last ends, [n + 1], and each one's first bytes, [n].

    Following the lengths, unlike a search, never takes a thumbnail's metadata for the photo's.
    """
    size, jpeg = tf.cast(tf.strings.length(data), tf.int64), tf.equal(kind, JPEG)
    # What each of a chunk's first eight bytes adds to its length.
    big, little = [1 << 24, 1 << 16, 1 << 8, 1], [1, 1 << 8, 1 << 16, 1 << 24]
    weights = tf.cast(_pick(kind, [0, 0, 256, 1, 0, 0, 0, 0], big + [0] * 4, [0] * 4 + little), tf.int64)
    first, framing, rounding = tf.unstack(tf.cast(_pick(kind, [2, 2, 1], [8, 12, 1], [12, 9, 2]), tf.int64))

    def step(i: tf.Tensor, at: tf.Tensor, starts: tf.TensorArray, heads: tf.TensorArray) -> tuple[Any, ...]:
        head = tf.strings.substr(data, at, tf.constant(_HEAD, tf.int64))
        b = tf.cast(tf.io.decode_raw(head, tf.uint8, fixed_length=8), tf.int64)
        length = (tf.reduce_sum(b * weights) + framing) // rounding * rounding
        marker = b[1]  # a JPEG may pad with 0xFF, and has no lengths from its first scan (0xDA) on
        length = tf.where(jpeg & tf.equal(marker, 0xFF), tf.constant(1, tf.int64), length)
        end = tf.where(jpeg & tf.equal(marker, 0xDA), size, tf.minimum(at + length, size))
        return i + 1, end, starts.write(i, at), heads.write(i, head)

    arrays = [tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=[]) for dtype in (tf.int64, tf.string)]
    _, end, starts, heads = tf.while_loop(lambda i, at, *_: (at < size) & (i < MAX_CHUNKS), step, (0, first, *arrays))
    return tf.cast(tf.concat([starts.stack(), [end]], 0), tf.int32), heads.stack()


def _exif_orientation(exif: tf.Tensor) -> tf.Tensor:
    """Tag 0x0112 of the first directory, or 0."""
    tiff = part(exif, 6 * tf.cast(tf.equal(part(exif, 0, 6), b"Exif\0\0"), tf.int32))
    order = part(tiff, 0, 4)

    def value(b: tf.Tensor) -> tf.Tensor:
        return _little_endian(tf.where(tf.equal(order, b"MM\0*"), b[..., ::-1], b))

    directory = part(tiff, tf.cast(tf.minimum(value(_bytes(tiff, 4, 4)), 1 << 30), tf.int32))
    entries = tf.reshape(_bytes(directory, 2, 12 * 256), [256, 12])
    is_long = tf.equal(value(entries[:, 2:4]), 4)  # the standard says short, and some programs write long
    values = tf.where(is_long, value(entries[:, 8:12]), value(entries[:, 8:10]))
    listed = tf.range(256, dtype=tf.int64) < value(_bytes(directory, 0, 2))
    found = listed & tf.equal(value(entries[:, :2]), 0x0112) & tf.reduce_any(tf.equal(order, [b"MM\0*", b"II*\0"]))
    return tf.cast(tf.reduce_max(tf.clip_by_value(values, 1, 9) * tf.cast(found, tf.int64)), tf.int32)


def _xmp_orientation(xmp: tf.Tensor) -> tf.Tensor:
    digit = tf.strings.regex_replace(part(xmp, 0, 1 << 16) + b"tiff:Orientation>0", _XMP_ORIENTATION, r"\1")
    return tf.strings.to_number(digit, tf.int32)


def _pick(kind: tf.Tensor, jpeg: Any, png: Any, webp: Any) -> tf.Tensor:
    return tf.gather([jpeg, png, webp], kind)


def _first(flags: Any) -> tf.Tensor:
    """The index of the first true one."""
    return tf.cast(tf.reduce_min(tf.where(flags)), tf.int32)


def part(data: tf.Tensor, start: int | tf.Tensor, length: int | tf.Tensor = -1) -> tf.Tensor:
    """`data[start : start + length]` as in Python: short or empty past the end, where `substr` would fail."""
    start = tf.minimum(start, tf.strings.length(data))
    return tf.strings.substr(data, start, length + tf.zeros_like(start))


def numbers(data: tf.Tensor, start: int, count: int, size: int = 1) -> tf.Tensor:
    """So many big-endian numbers of `size` bytes: int64 [count], zero past the end."""
    return _little_endian(tf.reshape(_bytes(data, start, count * size), [count, size])[:, ::-1])


def _bytes(data: tf.Tensor, start: int, length: int) -> tf.Tensor:
    """int64 [length], zero past the end."""
    return tf.cast(tf.io.decode_raw(part(data, start, length), tf.uint8, fixed_length=length), tf.int64)


def _little_endian(b: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(b * [256**i for i in range(b.shape[-1])], axis=-1)
