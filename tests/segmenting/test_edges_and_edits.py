import io

import numpy as np
import pytest
import scipy.ndimage
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from redness import GREEN, RED, disc, overlap, scene

from vegan_tf import Segmenter, VeganError
from vegan_tf.binarization.strips import Strip
from vegan_tf.data.photos import read_photo
from vegan_tf.inference import pipeline
from vegan_tf.inference.encoding import encode
from vegan_tf.inference.growing import grow
from vegan_tf.models.saving import load_model
from vegan_tf.registry import EFFECTS


@pytest.fixture(scope="module")
def cog():
    """The true alpha of a wheel whose teeth are smaller than the generator's cells."""
    y, x = np.ogrid[-900:900, -1100:1300]
    return np.clip((600 + 10 * np.sin(90 * np.arctan2(y, x)) - np.hypot(y, x)) / 4 + 0.5, 0, 1).astype(np.float32)


@pytest.fixture(scope="module")
def large(segmenter, cog):
    return segmenter(scene(cog))


def test_the_edge_has_the_photos_resolution_not_the_vers(large, cog, redness_model):
    plain = Segmenter.load(redness_model, follow_edges=False)(scene(cog))
    wrong, wrong_without = (((result.mask > 0) != (cog > 0.5)).sum() for result in (large, plain))
    assert wrong < 0.5 * 2 * np.pi * 600  # under half a pixel along the rim
    assert wrong < wrong_without / 10


def test_the_interior_is_solid_the_ground_clear_and_the_edge_soft(large, cog):
    assert (large.alpha[scipy.ndimage.minimum_filter(cog, 7) == 1] == 255).all()
    assert (large.alpha[scipy.ndimage.maximum_filter(cog, 7) == 0] == 0).all()
    assert len(np.unique(large.alpha)) > 50


def test_a_saved_cutout_is_the_one_in_memory(large, tmp_path):
    large.save(tmp_path / "cog.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "cog.png"), large.cutout())


def test_a_spot_of_the_grounds_colour_is_a_hole_at_the_edge_and_a_marking_further_in():
    figure = np.zeros((896, 896), np.float32)
    figure[:, 448:] = 1
    photo = scene(figure)
    photo[400:420, 456:464] = photo[400:420, 520:528] = GREEN
    alpha = pipeline.full_alpha(tf.constant(photo), tf.constant(figure[::4, ::4, None])).numpy()
    assert (alpha[402:418, 458:462] < 127).all() and (alpha[:, 470:] == 255).all() and not alpha[:, :446].any()


def test_a_cutout_has_the_photos_pixels_no_fringe_and_nothing_under_its_clear_part(large, cog):
    cut = np.asarray(large.cutout())
    opaque, clear = cut[..., 3] == 255, cut[..., 3] == 0
    assert (cut[opaque, :3] == scene(cog)[opaque]).all() and not cut[clear].any()
    soft = ~opaque & ~clear
    green_left, green_before = (picture[soft, 1].mean() - RED[1] for picture in (cut, scene(cog)))
    assert green_left < 0.25 * green_before


def test_a_blurred_ground_has_no_halo_of_the_figure(large, cog):
    edit = np.asarray(large.edit("defocus")).astype(int)
    assert np.abs(edit[large.alpha == 0] - GREEN).max() <= 4
    assert (edit[large.alpha == 255] == scene(cog)[large.alpha == 255]).all()


def test_the_blur_scales_with_the_photo(segmenter):
    def blurred_share(width):
        photo = scene(disc(width * 3 // 4, width))
        photo[:, width * 4 // 5 :, 2] = 255
        blue = np.asarray(segmenter(photo).edit("defocus"))[-1, :, 2]
        return ((blue > 70) & (blue < 245)).mean()

    assert 0.01 < blurred_share(600) == pytest.approx(blurred_share(2000), rel=0.15)


@pytest.mark.parametrize(
    ("options", "ground"),
    [
        ({}, (0, 0, 0)),
        ({"effect": "white_bg"}, (255, 255, 255)),
        ({"effect": "color_selectivo"}, (113, 113, 113)),
        *(({"background": text}, (255, 204, 0)) for text in ("#FC0", "ffcc00", "255, 204, 0", (255, 204, 0))),
    ],
)
def test_an_edit_changes_the_ground_only(segmenter, options, ground):
    edit = segmenter(scene()).edit(**options)
    assert (edit.getpixel((150, 110)), edit.getpixel((56, 48))) == (ground, RED)


def test_a_background_picture_is_cropped_to_fill_not_squashed(segmenter):
    wide = np.zeros((30, 120, 3), np.uint8)
    wide[:, 35:85] = (0, 0, 200)
    result = segmenter(scene())
    assert (np.asarray(result.edit(background=wide))[result.alpha == 0] == (0, 0, 200)).all()


@pytest.mark.parametrize("text", ["whiet", "300,0,0", "#ffffff80", "gone.jpg"])
def test_a_bad_background_is_named(segmenter, text):
    with pytest.raises(VeganError, match=text):
        segmenter(scene()).edit(background=text)


def test_what_was_transparent_stays_transparent(segmenter):
    own = np.full((120, 160), 255, np.uint8)
    own[46:50, 54:58], own[40, 50] = 0, 200
    result = segmenter(np.dstack([scene(), own]))
    for image in (result.cutout(), result.grown(5).cutout(), result.edit("defocus")):
        assert image.getpixel((55, 47)) == (0, 0, 0, 0) and image.getpixel((50, 40)) == (*RED, 200)
    assert not result.mask[46:50, 54:58].any()
    assert result.edit(background="blue").getpixel((55, 47)) == (0, 0, 255)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (3000, 2), (3, 3)])
def test_odd_sizes_work(segmenter, shape):
    result = segmenter(np.full((*shape, 3), RED, np.uint8))
    assert result.mask.shape == result.ver.shape == shape and result.mask.all()
    assert (np.asarray(result.cutout()) == (*RED, 255)).all() and (np.asarray(result.edit("defocus")) == RED).all()


def test_the_graph_that_exports_trace_gives_the_segmenters_pictures(segmenter, redness_model):
    photo = read_photo(np.dstack([scene(disc(500, 700)), np.tile(np.arange(700).clip(0, 255).astype("u1"), (500, 1))]))
    generator, effect = load_model(redness_model), EFFECTS["defocus"]()

    def graph(pixels, own):
        flat = pipeline.flatten(pixels, own)
        small = pipeline.shrink(flat, 224)[None]
        alpha = pipeline.full_alpha(
            flat, pipeline.binarize(small, generator(small), "threshold", generator.settings).refined[0]
        )
        return flat, pipeline.cutout(pixels, alpha, own), pipeline.edit(pixels, flat, alpha, effect)

    specs = [tf.TensorSpec([None, None, *channels], tf.uint8) for channels in ([3], [])]
    flat, cut, edit = (x.numpy() for x in tf.function(graph, specs, autograph=False)(photo.pixels, photo.alpha))
    result = segmenter(photo)
    assert (flat == photo.flat()).all() and np.abs(cut.astype(int) - result.cutout()).max() <= 1
    assert np.abs(edit[:, 400:].astype(int) - np.asarray(result.edit("defocus"))[:, 400:, :3]).max() <= 1


@given(st.integers(1, 9), st.integers(1, 40), st.integers(1, 40))
def test_a_strip_is_those_rows_of_a_bilinear_resize(side, height, width):
    small = np.random.default_rng(0).random((side, side + 1, 2), np.float32)
    rows = Strip(*map(tf.constant, (height // 3, height, [height, width]))).enlarged(tf.constant(small))
    np.testing.assert_allclose(rows, tf.image.resize(small, [height, width])[height // 3 :], atol=1e-5)


@given(st.integers(-25, 40))
def test_growing_moves_the_edge_by_that_many_pixels(pixels):
    distance = np.hypot(*np.ogrid[-100:101, -100:101])
    grown = grow(np.uint8(distance <= 50) * 255, pixels) > 0
    slack = 1 + 0.09 * abs(pixels)  # an octagon's corners
    assert grown[distance < 50 + pixels - slack].all() and not grown[distance > 50 + pixels + slack].any()
    assert pixels < 0 or grown[100].sum() == 101 + 2 * pixels


def test_shrinking_does_not_pull_the_figure_from_the_frame():
    assert grow(np.full((5, 9), 255, np.uint8), -20).all()


def test_the_box_holds_the_figure_and_its_margin(segmenter):
    result = segmenter(scene())
    assert overlap(result.mask > 0, disc() > 0.5) > 0.98
    assert result.box() == pytest.approx((26, 18, 87, 79), abs=1)
    assert result.box(30) == pytest.approx((0, 0, 117, 109), abs=1)
    assert segmenter(Image.new("RGB", (40, 30), GREEN)).box() is None


@given(
    shape=st.tuples(st.integers(1, 700), st.integers(1, 700), st.sampled_from([1, 3, 4])),
    dpi=st.sampled_from([None, (300, 72)]),
)
def test_our_png_is_read_back_exactly(shape, dpi):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, shape[: 3 - (shape[2] == 1)], np.uint8))
    image.info.update(icc_profile=b"any profile", dpi=dpi)
    Image.open(io.BytesIO(file := encode(image, "png"))).verify()
    read = Image.open(io.BytesIO(file))
    assert (read.mode, read.size, read.tobytes()) == (image.mode, image.size, image.tobytes())
    assert read.info["icc_profile"] == b"any profile"
    assert read.info.get("dpi") == (dpi and pytest.approx(dpi, abs=0.02))
