"""What it takes to build a generator again and to read its VER."""

import dataclasses

BINARIZATIONS = ("threshold", "bilateral", "superpixels")


@dataclasses.dataclass(frozen=True)
class ModelSettings:
    """Stored with every model. The fields are the training settings of the same names."""

    generator: str = "dino"
    size: int = 224
    width: int = 64
    backbone: str = ""
    binarization: str = "threshold"
    editor: str = "alpha"
    effect: str = "black_bg"
    trained: bool = True  # false for a trial that `--steps` cut short
