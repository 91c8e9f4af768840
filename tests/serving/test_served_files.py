"""Files as people save them, sent to the C++ runtime. The model's figure is whatever is red."""

import io
import struct
import zlib

import grpc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from vegan_tf.data.photos import read_photo

RED, GREEN = (220, 30, 30), (30, 160, 90)
FIGURE = np.zeros((120, 200), bool)
FIGURE[16:64, 24:104] = True  # off centre, so that each of the eight orientations has a mask of its own
SCENE = Image.fromarray(np.where(FIGURE[..., None], RED, GREEN).astype(np.uint8))
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def saved(image=SCENE, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def ask(server, file, output="mask"):
    return opened(server.predict("red", [file], "" if output == "mask" else output)[f"{output}_bytes"][0])


def assert_masks(served, expected):
    mask = np.asarray(served)
    assert served.mode == "L" and mask.shape == expected.shape and set(np.unique(mask)) == {0, 255}
    assert ((mask > 0) & expected).sum() / ((mask > 0) | expected).sum() > 0.9


def exif(orientation, order):
    tiff = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}IH", 8, 2)
    entries = struct.pack(f"{order}HHI4sHHIHH", 0x010F, 2, 4, b"abc\0", 0x0112, 3, 1, orientation, 0)
    return b"Exif\0\0" + tiff + entries + bytes(4)


def png_chunk(tag, content):
    return struct.pack(">I", len(content)) + tag + content + struct.pack(">I", zlib.crc32(tag + content))


def refusal(server, *files):
    with pytest.raises(grpc.RpcError) as caught:
        server.predict("red", list(files))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    return caught.value.details()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("order", "<>")
def test_a_batch_in_all_eight_orientations_comes_back_upright(server, kind, order):
    files = [saved(kind=kind, exif=exif(n, order)) for n in range(1, 9)]
    for file, mask in zip(files, server.predict("red", files)["mask_bytes"], strict=True):
        assert_masks(opened(mask), np.asarray(ImageOps.exif_transpose(opened(file)))[..., 0] > 128)


def test_orientation_is_found_wherever_the_format_allows_it(server):
    xmp = '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp)
    jpeg, png = saved(kind="JPEG", exif=exif(6, ">")), saved()
    for file in (
        png[:-12] + png_chunk(b"eXIf", exif(6, "<")[6:]) + png[-12:],
        jpeg[:2] + (b"\xff\xfe\xff\xff" + bytes(65533)) * 3 + b"\xff\xff" + jpeg[2:],
        saved(kind="JPEG", xmp=xmp.encode()),
        saved(kind="WEBP", xmp=xmp.encode()),
        saved(pnginfo=text),
    ):
        assert_masks(ask(server, file), np.rot90(FIGURE, -1))


def test_damaged_exif_or_another_pictures_turns_nothing(server):
    turned = saved(SCENE.resize((8, 8)), "JPEG", exif=exif(6, "<"))
    damaged = [exif(0, "<"), exif(9, ">"), exif(6, "<")[:12], b"Exif\0\0II*\0\xff\xff\xff\xff"]
    for file in (
        saved(kind="JPEG") + turned,
        saved(kind="JPEG", comment=turned),
        *(saved(kind="JPEG", exif=block) for block in damaged),
    ):
        assert_masks(ask(server, file), FIGURE)


def sixteen_bit_png(times=257, image=SCENE, chunks=b""):
    rows = b"".join(b"\0" + row.tobytes() for row in (np.asarray(image, np.uint16) * times).astype(">u2"))
    colour_type = {"L": 0, "RGB": 2, "RGBA": 6}[image.mode]
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", *image.size, 16, colour_type, 0, 0, 0)) + chunks
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b"")


KINDS = {
    "progressive": saved(kind="JPEG", progressive=True),
    "cmyk": saved(SCENE.convert("CMYK"), "JPEG"),
    "multi-picture": saved(kind="MPO", save_all=True, append_images=[SCENE.resize((20, 12))]),
    "palette": saved(SCENE.quantize(4)),
    "16-bit": sixteen_bit_png(),
    "opaque alpha": saved(SCENE.convert("RGBA")),
    "lossy webp": saved(kind="WEBP"),
    "lossless webp": saved(kind="WEBP", lossless=True),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_file_gives_the_plain_photos_mask_and_its_own_pixels(server, name):
    assert_masks(ask(server, KINDS[name]), FIGURE)
    cutout, own = np.asarray(ask(server, KINDS[name], "cutout"), int), np.asarray(opened(KINDS[name]).convert("RGB"))
    assert np.abs(cutout[..., :3] - own)[cutout[..., 3] == 255].max() <= 1


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("times", [1, 4, 16, 64, 256])
def test_data_that_fills_only_part_of_16_bits_is_scaled_to_its_depth(server, times, mode):
    cutout = ask(server, sixteen_bit_png(times, SCENE.convert(mode)), "cutout")
    assert cutout.getpixel((60, 40)) == (*RED, 255)


def test_a_dark_picture_of_16_bits_stays_dark(server):
    grey = Image.fromarray(np.tile(np.arange(40, dtype=np.uint8), (20, 1)))
    for file in (sixteen_bit_png(257, grey), sixteen_bit_png(258, grey, png_chunk(b"sRGB", b"\0"))):
        assert np.abs(np.asarray(ask(server, file, "edit"), int)[..., 0] - grey).max() <= 1


def test_linear_light_comes_back_in_srgb(server):
    file = sixteen_bit_png(257, Image.new("L", (20, 20), 128), png_chunk(b"gAMA", struct.pack(">I", 100_000)))
    assert ask(server, file, "edit").getpixel((9, 9)) == (188, 188, 188)  # 255 * (1.055 * 0.502 ** (1 / 2.4) - 0.055)


ADOBE_RGB = png_chunk(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000))
OLD_MAC = png_chunk(b"gAMA", struct.pack(">I", 55556))
TAGS = {
    "PQ": png_chunk(b"cICP", bytes([9, 16, 0, 1])),
    "HLG": png_chunk(b"cICP", bytes([9, 18, 0, 1])),
    "P3 before a gamma": png_chunk(b"cICP", bytes([12, 13, 0, 1])) + OLD_MAC,
    "narrow and linear": png_chunk(b"cICP", bytes([1, 8, 0, 0])),
    "unknown codes": png_chunk(b"cICP", bytes([200, 200, 0, 1])),
    "chromaticities": ADOBE_RGB + OLD_MAC,
    "sRGB before those": png_chunk(b"sRGB", b"\0") + ADOBE_RGB + OLD_MAC,
}


@pytest.mark.parametrize("name", TAGS)
def test_colour_tags_are_read_as_vegan_segment_reads_them(server, name):
    scene = Image.fromarray(np.where(FIGURE[..., None], (200, 80, 60), (60, 120, 90)).astype(np.uint8))
    plain = saved(scene)
    for file in (plain[:33] + TAGS[name] + plain[33:], sixteen_bit_png(257, scene, TAGS[name])):
        *served, alpha = ask(server, file, "cutout").getpixel((60, 40))
        assert alpha == 255 and np.abs(served - read_photo(file).pixels[40, 60].astype(int)).max() <= 1


@pytest.mark.parametrize(("mode", "kind"), [("L", "JPEG"), ("L", "PNG"), ("LA", "PNG"), ("I;16", "PNG")])
def test_grey_keeps_its_levels(server, mode, kind):
    levels = np.tile(np.arange(200), (50, 1))
    image = Image.fromarray(levels.astype(np.uint16) * 257 if mode == "I;16" else levels.astype(np.uint8))
    edit = ask(server, saved(image.convert(mode), kind, quality=98), "edit")
    assert np.abs(np.asarray(edit) - levels[..., None]).max() <= 2


def test_pngsuite_is_read_as_vegan_segment_reads_it(server, data):
    for path in sorted((data / "formats" / "png").glob("*.png")):
        file = path.read_bytes()
        photo, edit = read_photo(file), ask(server, file, "edit")
        served, alpha = np.asarray(edit.convert("LA"), int).transpose(2, 0, 1)
        assert (alpha == (255 if photo.alpha is None else photo.alpha)).all(), path.name
        # The effect keeps luma, but for the colours that the cut-out cleans along its edge.
        assert np.percentile(np.abs(served - Image.fromarray(photo.pixels).convert("L"))[alpha > 0], 75) <= 2, path.name


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_what_was_transparent_stays_so_and_no_transparent_pixel_has_a_colour(server, kind):
    rgba = np.array(SCENE.convert("RGBA"))
    rgba[:, :64, 3] = 0
    file = saved(Image.fromarray(rgba), kind, lossless=True, exact=True, exif=exif(1, "<"))
    served = ask(server, file, "cutout")
    cutout = np.asarray(served)
    assert not cutout[:, :64].any() and not cutout[80:].any() and not cutout[cutout[..., 3] == 0].any()
    assert (cutout[28:52, 76:92] == (*RED, 255)).all()
    assert not served.getexif()
    edit = np.asarray(ask(server, file, "edit"))
    assert not edit[:, :64].any() and (edit[:, 64:, 3] == 255).all()
    assert_masks(ask(server, file), FIGURE & (rgba[..., 3] > 0))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_the_colour_profile_is_kept_and_exif_is_not(server, kind):
    file = saved(kind=kind, icc_profile=PROFILE, exif=exif(1, "<"))
    for output, expected in (("cutout", "PNG"), ("edit", "JPEG" if kind == "JPEG" else "PNG")):
        picture = ask(server, file, output)  # Pillow checks the chunk's CRC, and zlib its own sum
        assert (picture.format, picture.info["icc_profile"], dict(picture.getexif())) == (expected, PROFILE, {})


def test_a_profile_that_does_not_fit_rgb_is_dropped(server):
    grey = PROFILE[:16] + b"GRAY" + PROFILE[20:]
    for kind in ("JPEG", "PNG"):
        assert "icc_profile" not in ask(server, saved(SCENE.convert("L"), kind, icc_profile=grey), "cutout").info


def test_the_edit_has_the_models_effect_on_the_ground_only(server):
    edit = np.asarray(ask(server, saved(), "edit"))
    assert (edit[30:50, 40:90] == RED).all()
    assert (edit[90:] == round(0.299 * 30 + 0.587 * 160 + 0.114 * 90)).all()


@pytest.mark.parametrize("output", ["mask", "cutout", "edit"])
def test_one_batch_takes_any_mix_of_sizes(server, output):
    sizes = [(1, 1), (3000, 1), (2, 3000), (1000, 1000), (37, 53)]
    files = [saved(SCENE.resize(size), kind) for size, kind in zip(sizes, ["PNG", "JPEG", "WEBP"] * 2, strict=False)]
    answer = server.predict("red", files, "" if output == "mask" else output)
    assert [opened(content).size for content in answer[f"{output}_bytes"]] == sizes
    assert ((answer["score"] >= 0) & (answer["score"] <= 1)).all()


@pytest.mark.parametrize(
    "options",
    [{"kind": "JPEG"}, {}, {"kind": "WEBP"}, {"kind": "WEBP", "lossless": True}, {"kind": "WEBP", "xmp": b"x"}],
)
def test_an_oversized_picture_is_refused_from_its_header(server, options):
    header = saved(Image.new("RGB", (1100, 910)), **options)[: 700 if options.get("kind") == "JPEG" else 32]
    assert "image_bytes[1] is 1100x910 pixels; the limit is 1 megapixels" in refusal(server, saved(), header)


def test_other_formats_are_refused_with_the_ones_to_use(server):
    animation = saved(kind="WEBP", save_all=True, append_images=[SCENE.rotate(9)])
    for file in (b"", b"<html>", saved(kind="GIF"), saved(kind="TIFF"), saved(kind="BMP"), animation):
        assert "image_bytes[0] is damaged, or not a JPEG, PNG or still WebP" in refusal(server, file)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_cut_off_file_fails_its_request_and_not_the_next(server, kind):
    file = saved(Image.fromarray(np.random.default_rng(0).integers(0, 256, (99, 99, 3), np.uint8)), kind)
    for length in (18, 40, len(file) // 2):
        assert kind.lower() in refusal(server, file[:length]).lower()
    assert_masks(ask(server, saved(kind=kind)), FIGURE)


@given(kind=st.sampled_from(["JPEG", "PNG", "WEBP"]), changes=st.dictionaries(st.integers(0, 120), st.integers(0, 255)))
def test_a_file_with_wrong_bytes_gets_a_picture_or_invalid_argument(server, kind, changes):
    file = bytearray(saved(kind=kind, exif=exif(6, ">"), icc_profile=PROFILE))
    for at, value in changes.items():
        file[at] = value
    try:
        assert ask(server, bytes(file), "cutout").convert("RGBA").width
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
