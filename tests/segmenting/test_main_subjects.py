"""Small subjects, long frames, flat art and cut-outs, on pictures that are drawn here with their right answers."""

import dataclasses
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import tensorflow as tf
from PIL import Image, ImageDraw, ImageFont
from redness import GREEN, RED, overlap, scene
from scipy import ndimage

from vegan_tf import Segmenter
from vegan_tf.binarization.parts import without_strays
from vegan_tf.data import drawing
from vegan_tf.export.light import save_graphs
from vegan_tf.inference import looking, pipeline
from vegan_tf.models.saving import load_model

INK = (30, 40, 90)


@pytest.fixture(scope="module")
def shipped():
    return Segmenter.load()


@pytest.fixture(scope="module")
def main_model(redness_model, tmp_path_factory):
    manifest = Path(shutil.copytree(redness_model, tmp_path_factory.mktemp("main") / "model"), "model.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"main_subject": True}))
    save_graphs(load_model(manifest.parent), str(manifest.parent))
    return manifest.parent


def pieces(side):
    """Logits of a subject with a long doubtful tail, a small second subject, and a doubtful piece apart from both."""
    logits, names = np.full((56, 56), -8, np.float32), np.zeros((56, 56), "U6")
    parts = {"body": (np.s_[4:24, 4:20], 9), "tail": (np.s_[12:13, 20:54], 2), "second": (np.s_[40:44, 6:10], 8)}
    for name, (place, logit) in (parts | {"stray": (np.s_[34:50, 30:46], 4)}).items():
        logits[place], names[place] = logit, name
    at = np.ix_(*[np.arange(side) * 56 // side] * 2)
    return logits[at], names[at]


@pytest.mark.parametrize("side", [56, 224, 250])
def test_a_doubtful_piece_fades_unless_it_is_joined_to_a_firm_one(side):
    logits, names = pieces(side)
    alpha = without_strays(tf.sigmoid(logits[None, ..., None]))[0, ..., 0].numpy()
    np.testing.assert_allclose(alpha[names == "stray"], tf.sigmoid(4 - 2 * (0.8 * 9 - 4)), atol=1e-3)
    np.testing.assert_allclose(alpha[names != "stray"], tf.sigmoid(logits[names != "stray"]), atol=1e-3)


def test_the_shipped_model_drops_strays_and_keeps_a_lone_doubtful_subject(shipped):
    photo, (logits, names) = np.full((224, 224, 3), 128, np.uint8), pieces(224)

    def kept(logits):
        look = dataclasses.replace(shipped.look(photo), ver=np.tanh(logits / 2)[..., None])
        return set(names[shipped.finish(photo, look).mask > 0]) - {"", "tail"}

    assert kept(logits) == {"body", "second"}
    assert kept(np.where(names == "stray", logits, -8)) == {"stray"}
    assert kept(np.minimum(logits, -1)) == set()


def jpeg(picture, quality=90):
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def product_on(size, side, ground=(205, 210, 218), at=0.37):
    """A product on a shaded ground, and its mask."""
    product = drawing.product(np.random.default_rng(3))
    product = product.resize((side * product.width // product.height, side))
    shade = np.linspace(1.05, 0.9, size[1])[:, None, None]
    photo, mask = Image.fromarray((shade * ground).clip(0, 255).astype(np.uint8)).resize(size), Image.new("L", size)
    corner = round(at * (size[0] - product.width)), round(at * (size[1] - product.height))
    photo.paste(product, corner, product)
    mask.paste(product.getchannel("A"), corner)
    return photo, np.asarray(mask) > 127


def art(kind):
    """The antialiased alpha of a logo with lettering, or of a signature with loops."""
    draw = ImageDraw.Draw(alpha := Image.new("L", (1800, 1000)))
    if kind == "logo":
        draw.regular_polygon((900, 300, 230), 6, fill=255)
        draw.text((900, 680), "Goodbye", 255, ImageFont.load_default(220), "mm", stroke_width=4)
        draw.text((900, 880), "good since the start", 255, ImageFont.load_default(70), "mm", stroke_width=1)
    else:
        turn = np.linspace(0, 55, 900)
        line = np.stack([200 + 25 * turn - 70 * np.sin(turn), 500 + (150 + 80 * np.sin(turn / 4)) * np.cos(turn)], 1)
        draw.line(line.ravel().tolist(), 255, 8, "curve")
    return alpha.reduce(2)


def inked(alpha, paper=(245, 243, 238)):
    return Image.composite(Image.new("RGB", alpha.size, INK), Image.new("RGB", alpha.size, paper), alpha)


def red_discs(shape, *centres, radius=45):
    y, x = np.ogrid[: shape[0], : shape[1]]
    alpha = np.max([np.clip(radius - np.hypot(y - top, x - left), 0, 1) for top, left in centres], axis=0)
    grain = np.random.default_rng(0).integers(-20, 20, (*shape, 1))
    return (scene(alpha) + grain).clip(0, 255).astype(np.uint8), alpha > 0.5


@pytest.mark.parametrize(
    ("size", "side"),
    [((2400, 1800), 100), ((2400, 1800), 300), ((3000, 500), 300), ((5000, 500), 300), ((500, 4000), 300)],
)
def test_a_small_subject_is_found_in_a_large_a_wide_or_a_tall_frame(shipped, size, side):
    photo, mask = product_on(size, side)
    result = shipped(jpeg(photo))
    assert overlap(result.mask > 0, mask) > 0.9
    assert overlap(result.ver > 0, mask) > 0.5


@pytest.mark.parametrize("screen", [(0, 190, 55), (5, 55, 220)])
def test_no_colour_of_a_screen_stays_in_the_rim(shipped, screen):
    photo, mask = product_on((900, 700), 450, screen)
    result = shipped(jpeg(photo))
    assert overlap(result.mask > 0, mask) > 0.97
    clean, rim = product_on((900, 700), 450)[0], mask & ~ndimage.binary_erosion(mask, iterations=2) & (result.alpha > 0)
    hue = np.subtract(screen, np.mean(screen)) / np.linalg.norm(np.subtract(screen, np.mean(screen)))
    before, after, none = (np.asarray(p)[rim, :3].mean(0) @ hue for p in (result.photo.pixels, result.cutout(), clean))
    assert before - none > 10 and abs(after - none) < 0.25 * (before - none)


def test_a_head_and_shoulders_and_a_card_with_a_band_come_out_whole(shipped):
    head = [("ellipse", (90, 540, 510, 960), INK), ("ellipse", (130, 70, 470, 480), (70, 42, 28))]
    head += [("rectangle", (130, 280, 470, 560), (70, 42, 28)), ("rectangle", (250, 440, 350, 600), (205, 155, 120))]
    head += [("ellipse", (185, 160, 415, 480), (230, 180, 145)), ("ellipse", (260, 400, 340, 425), (180, 70, 80))]
    head += [("ellipse", (left, 285, left + 36, 307), (50, 35, 30)) for left in (232, 332)]
    card = [("rectangle", (80, 220, 520, 520), (230, 236, 242)), ("rectangle", (80, 220, 520, 280), (40, 80, 140))]
    card += [("rectangle", (110, 310, 230, 480), (170, 120, 80))]
    card += [("rectangle", (260, top, 480, top + 8), (30, 30, 30)) for top in range(320, 480, 35)]
    for parts, ground in ((head, (200, 210, 222)), (card, (125, 85, 48))):
        grain = np.random.default_rng(0).normal(0, 8, (750, 1, 1)) + np.zeros((600, 1))
        photo, mask = Image.fromarray(np.uint8(grain + ground)), Image.new("1", (600, 750))
        for shape, box, colour in parts:
            getattr(ImageDraw.Draw(photo), shape)(box, colour)
            getattr(ImageDraw.Draw(mask), shape)(box, 1)
        assert overlap(shipped(jpeg(photo)).mask > 0, np.asarray(mask)) > 0.85


def test_a_turned_card_with_a_photo_and_print_is_one_subject(shipped):
    card = Image.new("RGBA", (560, 350), (235, 240, 245))
    card.paste(Image.fromarray(skimage.data.astronaut()).resize((170, 200)), (25, 110))
    (draw := ImageDraw.Draw(card)).rectangle((0, 0, 560, 75), (30, 90, 60))
    draw.text((25, 18), "MEMBER CARD", "white", font_size=36)
    draw.text((230, 110), "Name: Ada Example\nNumber: 0042\nSince: 2019\nValid to: 2031", "black", font_size=26)
    laid = card.rotate(-9, Image.Resampling.BICUBIC, expand=True)
    photo, mask = (
        Image.fromarray(skimage.data.gravel() // 2).convert("RGB").resize((800, 600)),
        Image.new("L", (800, 600)),
    )
    photo.paste(laid, (90, 80), laid)
    mask.paste(laid.getchannel("A"), (90, 80))
    assert overlap(shipped(jpeg(photo)).mask > 0, np.asarray(mask) > 127) > 0.95


@pytest.mark.parametrize("kind", ["logo", "signature"])
def test_flat_art_is_crisp_with_its_loops_open_and_has_none_of_the_paper(shipped, kind):
    alpha = np.asarray(drawn := art(kind)).astype(int)
    result = shipped(inked(drawn))
    assert overlap(result.mask > 0, alpha > 127) > 0.98 and not result.alpha[alpha == 0].any()
    assert np.abs(np.asarray(result.cutout())[result.alpha > 100, :3].astype(int) - INK).mean() < 8
    assert overlap(shipped(jpeg(inked(drawn), 80)).mask > 0, alpha > 127) > 0.93


def test_a_white_product_on_white_is_not_taken_for_flat_art(shipped):
    product = drawing.product(np.random.default_rng(3), white=True)
    (photo := Image.new("RGB", (400, 400), "white")).paste(product, (100, 70), product)
    opaque = np.asarray(product)[..., 3] > 0
    assert (shipped(photo).alpha[70 : 70 + product.height, 100 : 100 + product.width][opaque] > 127).mean() > 0.9


@pytest.mark.parametrize("colour", ["white", INK])
def test_a_picture_that_is_already_cut_out_keeps_its_alpha_and_colours(shipped, colour):
    (logo := Image.new("RGB", (900, 500), colour)).putalpha(alpha := art("logo"))
    result, seen = shipped(logo), np.asarray(alpha) > 0
    assert (result.alpha == alpha).all() and (np.asarray(result.cutout())[seen] == np.asarray(logo)[seen]).all()


def test_a_photo_with_clear_margins_is_still_segmented(main_model):
    photo, mask = red_discs((300, 400), (150, 200))
    result = Segmenter.load(main_model)(
        np.pad(np.dstack([photo, np.full_like(photo[..., 0], 255)]), [(40, 40), (9, 9), (0, 0)])
    )
    assert overlap(result.mask[40:-40, 9:-9] > 0, mask) > 0.95


def test_a_model_of_another_figure_is_obeyed_on_flat_art_and_on_cut_outs(segmenter):
    picture = np.full((300, 400, 4), (*GREEN, 0), np.uint8)
    picture[60:240, 50:170], picture[60:240, 230:350] = (*RED, 255), (*INK, 255)
    picture[200:, 150:170] = (*GREEN, 0)
    for photo in (picture, picture[..., :3]):
        assert overlap(segmenter(photo).mask > 0, (picture[..., :3] == RED).all(axis=-1)) > 0.95


def test_small_subjects_far_apart_are_all_kept(main_model):
    photo, mask = red_discs((900, 1200), (150, 150), (700, 1000))
    assert overlap(Segmenter.load(main_model)(photo).mask > 0, mask) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (3000, 2), (3, 3), (17, 90)])
def test_odd_sizes_work(main_model, shape):
    for colour, alpha in ((RED, 255), (GREEN, 0)):
        assert (Segmenter.load(main_model)(np.full((*shape, 3), colour, np.uint8)).alpha == alpha).all()


@pytest.mark.parametrize("shape", [(200, 500), (200, 1700), (2400, 150)])
def test_a_folded_frame_keeps_shapes_and_unfolds_to_itself(shape):
    y, x = np.indices(shape) * 255 / np.reshape(shape, (2, 1, 1))
    square = looking.folded(tf.constant(np.dstack([y, x, x]), tf.uint8), tf.constant(224))
    back = looking.unfolded(tf.cast(square, tf.float32), tf.constant(shape)).numpy()
    assert np.abs(back[..., :2] - np.dstack(np.indices((224, 224))) * 255 / 224)[20:-20, 20:-20].max() < 3
    disc = looking.folded(tf.constant(red_discs(shape, (80, 80))[0]), tf.constant(224)).numpy()[..., 0] > 120
    assert 0.55 < disc.any(axis=0).sum() / disc.any(axis=1).sum() < 1.8


def test_the_graph_that_a_server_runs_takes_the_same_ways(main_model):
    generator, segmenter = load_model(main_model), Segmenter.load(main_model)
    specs = [tf.TensorSpec([None, None, *channels], tf.uint8) for channels in ([3], [])]
    find = tf.function(lambda *pair: pipeline.find(*pair, generator, generator.settings), specs, autograph=False)
    (cut_out := inked(art("logo"))).putalpha(art("logo"))
    discs = [red_discs(shape, (130, 170))[0] for shape in [(260, 300), (700, 900), (260, 1900), (1500, 300)]]
    for photo in (*discs, inked(art("signature")), cut_out):
        result = segmenter(photo)
        own = np.full_like(result.alpha, 255) if result.photo.alpha is None else result.photo.alpha
        alpha, score = find(result.photo.flat(), own)
        assert result.mask.any() and np.abs(np.minimum(alpha, own).astype(int) - result.alpha).max() <= 2
        assert float(score) == pytest.approx(result.score, abs=1e-3)
