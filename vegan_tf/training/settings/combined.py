"""All groups of settings as one, with the checks and the figures that reach across groups."""

import dataclasses
import math
import os
from typing import Any

from vegan_tf import storage
from vegan_tf.data.masks import MaskFormat
from vegan_tf.errors import VeganError
from vegan_tf.formats.model import ModelSettings
from vegan_tf.registry import CRITICS, EFFECTS, GENERATORS
from vegan_tf.training.settings.groups import (
    FigureSettings,
    FitSettings,
    GeneratorSettings,
    ImitationSettings,
    MaskSettings,
    RoundSettings,
    RunSettings,
    SampleSettings,
)
from vegan_tf.training.settings.rules import checked


# `--help` lists the groups from the last to the first.
@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(
    MaskSettings,
    FitSettings,
    FigureSettings,
    RoundSettings,
    ImitationSettings,
    SampleSettings,
    GeneratorSettings,
    RunSettings,
):
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked(field, getattr(self, field.name)))
        EFFECTS.check(self.effect)
        GENERATORS.check(self.generator)
        CRITICS.check(self.critic)
        if self.fits_true_masks and self.teacher:
            raise VeganError("--teacher and true masks are two sources of labels; give one of them")
        if self.fits_true_masks and self.imitation_steps:
            raise VeganError("--input_masks trains on true masks; it goes with --recipe=oracle")
        needed = ["inputs", "run_dir", *(["samples"] if self.needs_samples else [])]
        if missing := [f"--{name}" for name in needed if not getattr(self, name)]:
            raise VeganError(f"{' and '.join(missing)} must be given")
        if not (self.imitates or self.teacher or self.start_from or self.fits_true_masks):
            raise VeganError("with no imitation stage there is nothing to learn from; give --input_masks or --teacher")
        if self.example_masks and not self.examples:
            raise VeganError("--example_masks needs the photos that they mark; give --examples")
        if self.examples and not self.rounds:
            raise VeganError("--examples are fitted in the rounds, and there are none; give --rounds=1 or more")
        if self.route == "figure" and not self.may_match:
            raise VeganError("--route=figure goes with the default recipe, and needs --samples or --examples")
        if self.patchwise and self.batch_size < 4:
            raise VeganError("--patchwise compares the photos of a batch, so it needs a --batch_size of 4 or more")
        if not (self.imitates or self.rounds):
            raise VeganError("with no imitation stage, --rounds=0 leaves nothing to train; give --rounds=1 or more")

    def only[Group](self, group: type[Group]) -> Group:
        """One group's settings, for the stage that reads them."""
        return group(**{field.name: getattr(self, field.name) for field in dataclasses.fields(group)})  # type: ignore[arg-type]

    @property
    def imitates(self) -> bool:
        return bool(self.imitation_steps and not self.teacher)

    @property
    def fits_true_masks(self) -> bool:
        return bool(self.true_masks or self.input_masks)

    @property
    def needs_samples(self) -> bool:
        wanted = self.imitates and bool(self.critic_weight or self.likeness_weight)
        return wanted and bool(self.samples or not self.examples)

    @property
    def may_match(self) -> bool:
        """Whether anything can say which figure is meant. Samples choose it by likeness."""
        return self.imitates and bool(self.rounds and (self.examples or (self.samples and self.likeness_weight)))

    @property
    def most_matched(self) -> int:
        """The most inputs that a particular figure is sought in: each should be fitted a few times."""
        return max(1, self.capped(self.figure_steps) * self.round_batch_size // 4)

    @property
    def photo_sets(self) -> dict[str, tuple[str | tuple[str, ...], str]]:
        """The photos that the run reads, and the place of their masks, by the name of their setting."""
        sets = {name: field.metadata["masks"] for name, field in FIELDS.items() if "masks" in field.metadata}
        used = [name for name in sets if getattr(self, name) and (name != "samples" or self.needs_samples)]
        masks = {name: getattr(self, sets[name]) for name in used} | {"examples": self._masks_of_examples}
        return {name: (getattr(self, name), masks[name]) for name in used}

    @property
    def _masks_of_examples(self) -> str:
        """They may lie beside the photos, as `vegan_serve` saves them."""
        folder = self.examples if isinstance(self.examples, str) else ""
        has_masks = any(name.endswith("_mask.png") for name in storage.listdir(folder))
        return os.fspath(self.example_masks) or (folder if has_masks else "")

    @property
    def mask_form(self) -> MaskFormat:
        return MaskFormat(self.mask_format, self.unlabelled, self.figure_values, self.unlabelled_values)

    @property
    def model(self) -> ModelSettings:
        shared = {field.name for field in dataclasses.fields(ModelSettings)} & set(FIELDS)
        return ModelSettings(**{name: getattr(self, name) for name in shared}, trained=not self.is_trial)

    def capped(self, steps: int) -> int:
        """The updates that a stage of `steps` takes, given `--steps`."""
        return min(steps, self.steps or steps)

    @property
    def is_trial(self) -> bool:
        if self.route == "figure":
            return 0 < self.steps < self.figure_steps
        return 0 < self.steps < max(self.imitates * self.imitation_steps, self._longest_round)

    @property
    def photos_seen(self) -> int:
        """The most inputs that any stage can get through."""
        imitated = self.imitates * self.capped(self.imitation_steps) * self.batch_size * self.critic_steps
        return max(imitated, math.ceil(self.capped(self._longest_round) * self.round_batch_size / self.keep))

    @property
    def _longest_round(self) -> int:
        return max([0, self.last_round_steps, self.round_steps][: self.rounds + 1])

    def shaping(self) -> dict[str, Any]:
        """The settings that, with the contents of the files, decide the weights."""
        return {name: getattr(self, name) for name in FIELDS if name not in PLACES}

    def places(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PLACES}


FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
PLACES = [name for name, field in FIELDS.items() if field.metadata.keys() & {"place", "masks"}]
