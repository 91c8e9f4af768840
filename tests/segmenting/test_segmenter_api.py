import inspect
import io
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from redness import disc, scene

from vegan_tf import Segmenter, VeganError
from vegan_tf.models.dinov2 import DinoV2
from vegan_tf.models.speed import accelerate
from vegan_tf.parallel import PIXELS_FOR_A_WORKER, in_order


def test_a_path_bytes_an_image_and_an_array_give_one_result(segmenter, tmp_path):
    Image.fromarray(scene()).save(path := tmp_path / "a.png")
    expected = segmenter(scene())
    for source in (path, str(path), path.read_bytes(), Image.open(io.BytesIO(path.read_bytes()))):
        assert (segmenter(source).alpha == expected.alpha).all()
    assert np.unique(expected.mask).tolist() == [0, 255]
    assert expected.ver[48, 56] > 0.99 and expected.ver[110, 150] < -0.99


def test_threads_that_share_a_new_segmenter_get_their_own_results(segmenter, redness_model):
    photos, new = [scene(disc(60 + 7 * i, 200 - 9 * i)) for i in range(12)], Segmenter.load(redness_model)
    with ThreadPoolExecutor(6) as pool:
        cutouts = list(pool.map(lambda photo: new(photo).cutout(), photos))
    assert cutouts == [segmenter(photo).cutout() for photo in photos]


def test_a_stream_is_in_order_lazy_and_safe_from_a_reused_buffer(segmenter):
    taken = []

    def frames():
        buffer = scene()
        for i in itertools.count():
            buffer[0, 0] = i
            taken.append(i)
            yield buffer

    results = itertools.islice(segmenter.stream(frames(), workers=2), 6)
    assert [result.photo.pixels[0, 0, 0] for result in results] == list(range(6))
    assert len(taken) < 12


def test_a_broken_photo_in_a_stream_raises_or_is_reported(segmenter):
    photos, reported = [scene(), b"nonsense", scene()], []
    assert len(list(segmenter.stream(photos, on_error=lambda photo, _: reported.append(photo)))) == 2
    assert reported == [b"nonsense"]
    with pytest.raises(VeganError, match="cannot read"):
        list(segmenter.stream(photos))


def test_large_photos_are_not_taken_on_together():
    started = []
    for item, future in in_order(started.append, range(4), 2, pixels=lambda _: 2 * PIXELS_FOR_A_WORKER):
        future.result()
        assert started == list(range(item + 1))


def test_bfloat16_is_close_to_float32_and_does_not_outlast_its_trace(tiny_backbone):
    backbone, photos = DinoV2(tiny_backbone), tf.constant(scene(disc(56, 56))[None], tf.float32)
    half, full = (
        accelerate(lambda x: backbone(x)[0][-1], tf.TensorSpec(photos.shape), bfloat16=on)(photos).numpy()
        for on in (True, False)
    )
    assert half.dtype == np.float32 and 1e-4 < np.abs(half - full).max() < 0.1
    np.testing.assert_allclose(backbone(photos)[0][-1], full, atol=1e-5)


def test_the_segmenters_signature_can_be_read_though_it_names_a_class_that_is_not_imported():
    assert next(iter(inspect.signature(Segmenter).parameters)) == "model"
