"""The small layers of the DINO generator."""

import keras


def linear(channels: int, start: float = 1 / 3) -> keras.layers.Layer:
    """A linear map of the last axis. `start` scales the variance of its first weights."""
    return keras.layers.Dense(channels, kernel_initializer=_initializer(start))


def convolution(channels: int) -> keras.layers.Layer:
    return keras.layers.Conv2D(channels, 3, padding="same", kernel_initializer=_initializer(1 / 3))


def _initializer(start: float) -> keras.initializers.Initializer | str:
    return keras.initializers.VarianceScaling(start, distribution="uniform") if start else "zeros"
