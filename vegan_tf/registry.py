"""Effects, generators and critics by name. Names can be listed and checked without loading TensorFlow."""

import pkgutil
from collections.abc import Callable
from typing import Any

from vegan_tf.errors import unknown


class Registry:
    """Maps names to classes. A built-in one is given as `module:Class` and imported on first use."""

    def __init__(self, kind: str, **built_in: str) -> None:
        self._kind = kind
        self._entries: dict[str, str | type] = dict(built_in)

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    @property
    def added(self) -> list[str]:
        """The names that users' modules have registered."""
        return [name for name, entry in self._entries.items() if not isinstance(entry, str)]

    def register[Class: type](self, name: str) -> Callable[[Class], Class]:
        """A class decorator that makes the class available under `name`."""

        def add(cls: Class) -> Class:
            self._entries[name] = cls
            return cls

        return add

    def check(self, name: str) -> None:
        if name not in self._entries:
            raise unknown(self._kind, name, self._entries)

    def __getitem__(self, name: str) -> Any:
        self.check(name)
        entry = self._entries[name]
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry


EFFECTS = Registry(
    "effect",
    black_bg="vegan_tf.effects:BlackBackground",
    white_bg="vegan_tf.effects:WhiteBackground",
    color_selectivo="vegan_tf.effects:ColorSelectivo",
    defocus="vegan_tf.effects:Defocus",
)
GENERATORS = Registry(
    "generator",
    dino="vegan_tf.models.dino_generator:DinoGenerator",
    residual="vegan_tf.models.paper_generators:ResidualGenerator",
    residual_skip="vegan_tf.models.paper_generators:SkipGenerator",
    resnet="vegan_tf.models.resnet_generator:ResNetGenerator",
)
CRITICS = Registry(
    "critic",
    small="vegan_tf.models.small_critic:SmallCritic",
    patch="vegan_tf.models.paper_critics:PatchCritic",
    full_image="vegan_tf.models.paper_critics:FullImageCritic",
    normed="vegan_tf.models.paper_critics:NormedCritic",
)
