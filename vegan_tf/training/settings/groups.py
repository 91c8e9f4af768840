"""The settings, grouped by the part of training that reads them. Each field is a flag and a keyword of `train`."""
# ruff: noqa: RUF009  (`setting` makes a field)

from dataclasses import dataclass
from typing import Any

from vegan_tf.data.masks import MASK_FLAGS
from vegan_tf.formats.model import BINARIZATIONS
from vegan_tf.registry import CRITICS, EFFECTS, GENERATORS
from vegan_tf.storage import Place
from vegan_tf.training.settings.rules import Photos, setting


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    effect: str = setting("black_bg", f"The effect that the samples show: {', '.join(EFFECTS.names)}.")
    inputs: Photos = setting("", "Plain photos: a folder, or a pattern of photos or TFRecords.", masks="input_masks")
    samples: Photos = setting("", "Photos with the effect, named as --inputs are.", masks="sample_masks")
    run_dir: Place = setting("", "Where the run is kept. The same command resumes it.", place=True)
    sample_masks: Place = setting("", "Masks of plain --samples, from which the samples are composed.", place=True)
    examples: Photos = setting("", "A few photos that you have marked.", masks="example_masks")
    example_masks: Place = setting(
        "",
        "Their masks: the figure white, the ground black, anything unmarked grey. Or a COCO file. "
        "Default: each NAME_mask.png beside its photo.",
        place=True,
    )
    validation: Photos = setting("", "Photos whose IoU TensorBoard shows.", masks="validation_masks")
    validation_masks: Place = setting("", "The masks of --validation. They steer nothing.", place=True)
    recipe: Place = setting("fast", "A recipe's name, or the path of a flagfile.", place=True)
    steps: int = setting(0, "Caps the generator updates of every stage, for a trial. 0 is no cap.")
    start_from: Place = setting("", "A model whose weights training starts from.", place=True)
    teacher: Place = setting("", "A model whose masks the first round fits, in place of imitation.", place=True)
    input_masks: Place = setting("", "True masks of the inputs, for the recipe oracle.", place=True)
    backbone: Place = setting("", "A folder with the backbone's files, instead of downloading them.", place=True)
    precision: str = setting(
        "auto",
        "The arithmetic of training. auto uses bfloat16 where the hardware has it, and else 8 bits for the backbone.",
        choices=("auto", "float32", "mixed_bfloat16"),
    )
    checkpoint_steps: int = setting(200, "Updates between checkpoints and previews.", least=1, place=True)


@dataclass(frozen=True, kw_only=True)
class GeneratorSettings:
    generator: str = setting("dino", f"One of {', '.join(GENERATORS.names)}.")
    size: int = setting(224, "The side of the square that the generator sees.", least=16, most=1024)
    width: int = setting(64, "The generator's base number of channels.", least=1, most=1024)
    editor: str = setting("alpha", "What the editor weighs by; residual is Eq. 1.", choices=("alpha", "residual"))
    binarization: str = setting("threshold", "How the VER becomes a mask.", choices=BINARIZATIONS)
    main_subject: bool = setting(
        False, "The figure is any photo's main subject: in use, look closer at a small one, and keep flat art whole."
    )


@dataclass(frozen=True, kw_only=True)
class SampleSettings:
    screen: bool = setting(True, "Leave out samples that do not show the effect.")
    max_samples: int = setting(400, "The most samples to use. 0 is all.")


@dataclass(frozen=True, kw_only=True)
class StageSettings:
    seed: int = setting(0, "Decides the first weights, the order of the photos and every random draw.", most=2**31 - 1)
    xla: bool = setting(False, "Compile losses and gradients with XLA.")


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(StageSettings):
    imitation_steps: int = setting(400, "Generator updates in imitation.")
    batch_size: int = setting(16, "Photos in an imitation update, over all devices.", least=1, most=4096)
    learning_rate: float = setting(5e-4, "Adam's rate for the generator in imitation.")
    average: float = setting(0.98, "Decay of the generator's moving average in imitation. 0 is none.", most=0.9999)
    critic: str = setting("small", f"One of {', '.join(CRITICS.names)}.")
    critic_width: int = setting(16, "The critic's base number of channels.", least=1, most=1024)
    critic_learning_rate: float = setting(1e-3, "Adam's rate for the critic.")
    critic_steps: int = setting(1, "Critic updates for each generator update.", least=1, most=20)
    history: int = setting(0, "Earlier edits kept for the critic.", most=1000)
    mirror: bool = setting(False, "Show the critic half of its pictures mirrored, so that it learns fewer by heart.")
    jitter: float = setting(
        0.0, "Crop each side of every input and sample by up to this share, and mirror half of them.", most=0.4
    )
    turn: bool = setting(False, "Turn every input and sample by a random angle, and mirror half of them.")
    patchwise: bool = setting(
        False, "In imitation, each patch decides alone and is not told its place, so it can only go by what it shows."
    )
    colour_critic: bool = setting(False, "Show the critic the edits' and the samples' figures on one random colour.")
    edge_critic: bool = setting(True, "As --colour_critic, and let the critic move edges only.")
    trace_critic: bool = setting(False, "Also show the critic how much each pixel has of what the effect removes.")
    reframe_samples: bool = setting(
        False, "Give each real sample the exact effect, and a size that subjects have in scenes."
    )
    penalty_weight: float = setting(10.0, "Weight of the gradient penalty.")
    critic_weight: float = setting(0.2, "Weight of the critic in the generator's loss.")
    cut_weight: float = setting(15.0, "Weight of the normalised cut.")
    likeness_weight: float = setting(15.0, "Weight of the figure's likeness to the samples' figures.")
    border_weight: float = setting(6.0, "Weight of the figure's share of the frame.")
    area_weight: float = setting(4.0, "Weight of the figure's share of the photo.")
    saturation_weight: float = setting(1.0, "Weight of the guard that keeps logits where they have a gradient.")

    @property
    def recolours(self) -> bool:
        return self.colour_critic or self.edge_critic

    @property
    def varies_views(self) -> bool:
        return bool(self.jitter or self.turn)


@dataclass(frozen=True, kw_only=True)
class RoundSettings:
    """Which rounds of fitting there are, and where their labels come from."""

    rounds: int = setting(2, "Rounds of fitting, each to the labels of the model before it.", most=100)
    round_steps: int = setting(300, "Updates in each round but the last. They fit the head alone.", least=1)
    last_round_steps: int = setting(800, "Updates in the last round.", least=1)
    fit_decoder: bool = setting(True, "Fit the decoder in the last round. Without it, --start_from's is kept.")
    true_masks: bool = setting(False, "Fit the inputs' own masks: --input_masks, or those in their records.")
    label_size: int = setting(
        0,
        "The side at which the backbone labels the inputs. 0 is 336 for up to 800 inputs, and else --size.",
        most=1024,
    )
    refine_labels: bool = setting(True, "Move the masks' edges to the photos' before a round fits them.")
    early_lean: float = setting(0.0, "Logits added before that in the early rounds, so that parts are kept.", most=20)
    last_lean: float = setting(0.5, "The same in the last round.", most=20)
    mend_labels: bool = setting(False, "Give the last round's labels the parts that show from afar, such as hair.")
    mend_by: str = setting(
        "default", "A model that gives a main subject's last labels the parts that they lack. Empty is none."
    )
    keep: float = setting(0.8, "The share of photos, the surest, that a round fits.", least=0.01, most=1)
    frame_doubt: float = setting(0.0, "How much less sure a label counts for its share of the photo's frame.", most=20)
    views: int = setting(
        1, "Views of each input that the last round fits: itself, its flip, then crops.", least=1, most=64
    )
    close_ups: int = setting(0, "Close crops of each input's figure that the last round also fits.", most=64)


@dataclass(frozen=True, kw_only=True)
class FigureSettings:
    """The route to a particular figure, which is matched where a main subject is imitated."""

    route: str = setting(
        "auto",
        "Learn each photo's main subject, or a particular figure. auto chooses from the samples.",
        choices=("auto", "subject", "figure"),
    )
    figure_size: int = setting(336, "The least --size for a particular figure.", least=16, most=1024)
    figure_steps: int = setting(250, "Updates in which a particular figure is fitted.", least=1)


@dataclass(frozen=True, kw_only=True)
class FitSettings(StageSettings):
    round_batch_size: int = setting(8, "Photos in an update of a round, over all devices.", least=1, most=4096)
    round_learning_rate: float = setting(2e-3, "AdamW's peak rate in a round.")
    dropout: float = setting(0.2, "The share of the backbone's channels that a round hides in each photo.", most=0.9)


def _mask_setting(name: str, default: str) -> Any:
    text, choices = MASK_FLAGS[name]
    return setting(default, text, **({"choices": choices} if choices else {}))


@dataclass(frozen=True, kw_only=True)
class MaskSettings:
    """How every folder of masks is read."""

    mask_format: str = _mask_setting("mask_format", "auto")
    unlabelled: str = _mask_setting("unlabelled", "auto")
    figure_values: str = _mask_setting("figure_values", "")
    unlabelled_values: str = _mask_setting("unlabelled_values", "")
