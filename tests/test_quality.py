import numpy as np
import pytest
import skimage.data

from vegan_tf import Segmenter
from vegan_tf.inference.quality import quality


def test_the_score_is_the_sure_area_over_the_possible_one():
    alpha = np.zeros((1, 100, 100, 1), np.float32)
    alpha[:, 20:80, 20:80], alpha[:, 30:70, 30:70] = 0.4, 1
    assert quality(alpha, alpha)[0].numpy() == pytest.approx(0.16 / (0.36 + 0.004))


def test_a_photo_with_no_subject_scores_low():
    segmenter = Segmenter.load()
    grounds = [skimage.data.grass(), skimage.data.brick(), np.full((300, 400, 3), 200, np.uint8)]
    assert max(segmenter(photo).score for photo in grounds) < 0.2
    assert segmenter(skimage.data.horse()).score > 0.5
