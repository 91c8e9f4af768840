"""The nine-block residual generator of Johnson et al., as the paper's variants 1, 3 and 4 use it."""

import tensorflow as tf

from vegan_tf.formats.model import ModelSettings
from vegan_tf.models.base import Features, Generator
from vegan_tf.models.paper_layers import BilinearUp, NormedConv, ResidualBlock, TransposedUp, VerHead

BLOCKS = 9


class ResidualGenerator(Generator):
    """Variant 1: two strided convolutions, nine residual blocks, two transposed convolutions."""

    up_layer: type = TransposedUp

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.down = [NormedConv(width, side=7), NormedConv(2 * width, stride=2), NormedConv(4 * width, stride=2)]
        self.blocks = [ResidualBlock(4 * width) for _ in range(BLOCKS)]
        self.up = [self.up_layer(2 * width), self.up_layer(width)]
        self.head = VerHead()

    def decode(self, photos: tf.Tensor, features: Features) -> tf.Tensor:
        maps, skips = photos / 127.5 - 1, []
        for layer in self.down:
            maps = tf.nn.relu(layer(maps))
            skips.append(maps)
        for block in self.blocks:
            maps = block(maps)
        return self.head(self.enlarge(maps, half=skips[1], full=skips[0]))

    def enlarge(self, maps: tf.Tensor, half: tf.Tensor, full: tf.Tensor) -> tf.Tensor:
        """From a quarter of the photo's size to all of it. `half` and `full` are the maps on the way down."""
        return self.up[1](self.up[0](maps))


class SkipGenerator(ResidualGenerator):
    """Variants 3 and 4: skip layers, and bilinear upsampling in place of the transposed convolutions."""

    up_layer = BilinearUp

    def enlarge(self, maps: tf.Tensor, half: tf.Tensor, full: tf.Tensor) -> tf.Tensor:
        return self.up[1](self.up[0](maps, half), full)
