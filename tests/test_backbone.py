import numpy as np
import tensorflow as tf

from vegan_tf.models.dinov2 import DinoV2

# The first three channels of tokens 0, 1, 30 and 64 of `last_hidden_state`, from transformers 5.27's Dinov2Model.
FROM_TRANSFORMERS = [[2.197, 1.682, 1.424], [1.585, 0.605, -0.462], [1.942, 6.285, 0.776], [1.559, 1.94, 0.275]]


def test_the_backbone_gives_what_transformers_gives():
    photo = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3)).repeat(14, axis=1).repeat(14, axis=2)
    backbone = DinoV2()
    tokens = backbone(tf.constant(photo, tf.float32))[0][-1].numpy() * backbone.final_scale + backbone.final_shift
    np.testing.assert_allclose(tokens[0, [0, 1, 30, 64], :3], FROM_TRANSFORMERS, atol=3e-3)
