"""The two refiners learn together: `DETAIL` starts from what `OUTLINE` makes of a rough guide, as it will in use."""

import logging
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from vegan_tf.binarization.refiner import DETAIL, OUTLINE, Weights
from vegan_tf.resizing import resize
from vegan_tf.training.refiner.composites import TILE, TILES, Composite
from vegan_tf.training.refiner.guides import rough_guides

log = logging.getLogger(__name__)

BATCH = 8


def train(composites: Sequence[Composite], steps: int) -> dict[str, np.ndarray]:
    """The weights of both refiners. Thin parts and gaps have few pixels, so a last, shorter stage stresses them."""
    return fit(composites, steps * 3 // 14, rate=2.5e-3, start=fit(composites, steps, rate=6e-3), stress=6.0)


def fit(
    composites: Sequence[Composite], steps: int, rate: float, start: Weights | None = None, stress: float = 0.0
) -> dict[str, np.ndarray]:
    """One stage, from `start` or from scratch. `stress` is the further weight of what is thin."""
    seed = 0 if start is None else 1
    keras.utils.set_random_seed(seed)
    random = np.random.default_rng(seed)
    first = start or _first_weights(random)
    # Muon takes matrices, and leaves the rest to Adam.
    variables = [keras.Variable(w.reshape(-1, w.shape[-1]) if w.ndim > 1 else w) for w in first.values()]

    def shaped() -> dict[str, tf.Tensor]:
        return {name: tf.reshape(v, w.shape) for (name, w), v in zip(first.items(), variables, strict=True)}

    schedule = keras.optimizers.schedules.CosineDecay(0.0, steps - steps // 30, 0.01, "rate", rate, steps // 30)
    optimizer = keras.optimizers.Muon(schedule, weight_decay=0.02, adam_weight_decay=None, global_clipnorm=1.0)

    @tf.function(autograph=False)
    def step(wholes: tf.Tensor, tiles: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
        (pictures, alphas), (tile_pictures, tile_alphas) = (
            tf.split(tf.cast(layers, tf.float32) / 255, [3, 1], -1) for layers in (wholes, tiles)
        )
        guides = rough_guides(pictures, alphas)
        with tf.GradientTape() as tape:
            weights = shaped()
            outline = OUTLINE(pictures, guides, weights)
            found = tf.stop_gradient(tf.clip_by_value(outline, 0.0, 1.0))
            enlarged = tf.image.crop_and_resize(found, tf.clip_by_value(boxes, 0.0, 1.0), tf.range(BATCH), [TILE] * 2)
            # On a large photo `DETAIL` also follows itself, from a better guide.
            better = resize(resize(tile_alphas, TILE // 3, TILE // 3), TILE, TILE)
            trust = tf.nn.relu(tf.random.uniform([BATCH, 1, 1, 1], -1.5, 1))
            detail = DETAIL(tile_pictures, enlarged + trust * (better - enlarged), weights)
            losses = tf.stack([_loss(outline, alphas, stress), _loss(detail, tile_alphas, stress / 3)])
        optimizer.apply_gradients(zip(tape.gradient(losses, variables), variables, strict=True))
        return losses

    recent = []
    for number in range(1, steps + 1):
        batch = [_varied(random, composites[i]) for i in random.integers(len(composites), size=BATCH).tolist()]
        recent.append(step(*map(np.stack, zip(*batch, strict=True))))
        if number % 500 == 0:
            log.info("step %d: outline %.4f, detail %.4f", number, *np.mean(recent, axis=0))
            recent.clear()
    return {name: values.numpy() for name, values in shaped().items()}


def _first_weights(random: np.random.Generator) -> dict[str, np.ndarray]:
    weights = dict[str, np.ndarray]()
    for name, shape in (OUTLINE.kernel_shapes() | DETAIL.kernel_shapes()).items():
        spread = np.sqrt(1.5 / np.prod(shape[:3])) * (0.05 if name.endswith("out") else 1)
        weights |= {f"{name}/kernel": random.normal(0, spread, shape), f"{name}/bias": np.zeros(shape[3])}
    return {name: values.astype(np.float32) for name, values in weights.items()}


def _varied(random: np.random.Generator, composite: Composite) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The whole, one of its tiles and that tile's box: flipped, transposed and sometimes with colours swapped."""
    which = random.integers(TILES)
    pictures, box = [composite.whole, composite.tiles[which]], composite.boxes[which]
    for _ in range(2):
        if random.random() < 0.5:
            pictures, box = [p[::-1] for p in pictures], np.array([1 - box[2], box[1], 1 - box[0], box[3]], np.float32)
        if random.random() < 0.5:
            pictures, box = [p.swapaxes(0, 1) for p in pictures], box[[1, 0, 3, 2]]
    channels = [*(random.permutation(3) if random.random() < 0.4 else range(3)), 3]
    return pictures[0][..., channels], pictures[1][..., channels], box


def _loss(found: tf.Tensor, alphas: tf.Tensor, stress: float) -> tf.Tensor:
    """The error in alpha, more where that is soft, and in its slopes. Going past 0 or 1 the right way costs nothing."""
    errors = found - alphas
    errors = tf.where(((alphas < 0.01) & (errors < 0)) | ((alphas > 0.99) & (errors > 0)), 0.0, errors)
    clipped = tf.clip_by_value(found, 0.0, 1.0) - alphas
    slopes = (tf.abs(clipped[:, 1:] - clipped[:, :-1]), tf.abs(clipped[:, :, 1:] - clipped[:, :, :-1]))
    weights = 1 + tf.cast((alphas > 0.05) & (alphas < 0.95), tf.float32) / 2
    thin = tf.nn.relu(tf.abs(alphas - tf.nn.avg_pool2d(alphas, 9, 1, "SAME")) - 0.45) / 0.3
    weights += stress * tf.minimum(thin, 1.0)
    return tf.reduce_mean(weights * tf.abs(errors)) + 0.5 * sum(map(tf.reduce_mean, slopes))
