"""A run's search for its figure: what is pasted where, and which tokens are read for it."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from vegan_tf.data.records import Records
from vegan_tf.errors import VeganError
from vegan_tf.training.cache.encoded import Encoded
from vegan_tf.training.cache.photo_tables import array_table
from vegan_tf.training.cache.table import Table, batches, make_room
from vegan_tf.training.labels.true_masks import TrueMasks
from vegan_tf.training.matching import pasting, search
from vegan_tf.training.matching.known import Known, at_side
from vegan_tf.training.matching.pasting import Picture, Scene
from vegan_tf.training.matching.token_space import Patches, TokenSpace
from vegan_tf.training.samples.cutouts import aspects_of, cutout_table, cutouts_of
from vegan_tf.training.session import Session
from vegan_tf.training.stages.losses import describe

PROBES = 40  # inputs that host the samples, and on which the route is chosen
SCENES = 20
FRAMED = 0.75  # where more of the samples fill their frames, the frames were chosen for that
MIXED = 0.45  # samples that are less alike than this are of several kinds, as flowers are
MISFIT = 3.0  # samples so many times as large or as small as the finds do not show the figure's scale


@dataclasses.dataclass(frozen=True)
class Shown:
    """Photos, and the share of each pixel that is known to be figure and to be ground: [photos, size, size]."""

    encoded: Encoded
    figure: np.ndarray
    ground: np.ndarray
    pasted: bool


class Matcher:
    """Everything is computed when it is first asked for, at `--figure_size`."""

    def __init__(self, session: Session) -> None:
        self._session, settings = session, session.settings
        self.size, self._judged = max(settings.figure_size, settings.size), bool(settings.critic_weight)
        self._records = session.records["inputs"].spread(settings.most_matched)
        self._probed = self._records.spread(PROBES)

    @functools.cached_property
    def probes(self) -> Encoded:
        return self._filled(self._session.encoder.of_records(self._probed, self.size))

    @functools.cached_property
    def cutouts(self) -> list[Picture]:
        """Some of the samples; none if the run has none, or no figure can be read from them."""
        session = self._session
        if "samples" not in session.records:
            return []
        table = cutout_table(session.samples.spread(2 * SCENES), self.size, session.editor.effect)
        make_room([table])
        return cutouts_of(table.fill(session.cluster))

    @functools.cached_property
    def foreign(self) -> bool:
        return sum(map(pasting.fills_frame, self.cutouts)) > FRAMED * len(self.cutouts)

    @functools.cached_property
    def pasted(self) -> Shown | None:
        """The samples in inputs, before anything is known of where they belong."""
        if not self.cutouts:
            return None
        random, paste = np.random.default_rng(0), pasting.anywhere if self.foreign else pasting.as_framed
        photos = self._session.encoder.of_records(self._probed, self.size).photos.fill(self._session.cluster)
        hosts = list(self._pictures(photos, self._probed))
        count = min(len(self.cutouts), SCENES)
        samples = [self.cutouts[number * len(self.cutouts) // count] for number in range(count)]
        scenes = []
        for number in range(SCENES):
            host, other = (hosts[row] for row in random.integers(len(hosts), size=2))
            scenes.append(paste(pasting.flipped(samples, number), host, other, random))
        return self._shown(scenes)

    @functools.cached_property
    def examples(self) -> Shown | None:
        return self.shown_examples(self.size) if "examples" in self._session.records else None

    def shown_examples(self, size: int) -> Shown:
        marked = TrueMasks("examples", size=size).labelled(self._session)
        labels = marked.labels.fill(self._session.cluster)
        figure, weight = (labels.column(name)[..., 0] / np.float32(255) for name in ("label", "weight"))
        if not self.cutouts and not np.any(figure * weight > 0.5):
            raise VeganError("no mask of --examples marks a figure; mark one in white, or give --samples too")
        return Shown(self._filled(marked.encoded), figure * weight, (1 - figure) * weight, pasted=False)

    @functools.cached_property
    def figures(self) -> np.ndarray:
        """The descriptors of the samples' figures, or else of the examples'."""
        shown = self.pasted or self.examples
        assert shown
        return self.figures_in(shown)

    def figures_in(self, shown: Shown) -> np.ndarray:
        count = len(self.cutouts) if shown.pasted else len(shown.figure)  # later scenes use the samples again
        return self.describe(shown.encoded, shown.figure[:count])

    @property
    def sameness(self) -> float:
        return sameness_of(self.figures)

    def describe(self, photos: Encoded, figures: np.ndarray) -> np.ndarray:
        """The descriptors of the first `PROBES` of `figures` [photos, n, n] that are not empty: [count, channels]."""
        rows = np.flatnonzero(figures.any(axis=(1, 2)))[:PROBES]
        tokens = (self._session.model.tokens(row).meaning for row in batches(rows, 1, *photos.tables))
        alphas = figures[rows, None, ..., None].astype(np.float32)
        return np.array([describe(*pair)[0] for pair in zip(alphas, tokens, strict=True)])

    @functools.cached_property
    def rough(self) -> search.Match:
        """The samples' figure in the `probes`."""
        assert self.pasted
        return self._search(self.patches(self.probes), self.known(self.pasted), self.foreign)

    @functools.cached_property
    def inputs(self) -> Patches:
        return self.patches(self._filled(self._session.encoder.of_records(self._records, self.size)))

    @functools.cached_property
    def in_place(self) -> Shown | None:
        """The samples where such figures are, and at their size. If they came otherwise, they are pasted again."""
        if not self.pasted:
            return None
        near = search.first_sight(self.inputs, self.known(self.pasted), self.foreign, self._mixed)
        logits = near - search.FIRST_BAND[1]
        areas = np.mean(logits > 0, axis=1)
        misfit = np.mean(areas[areas > 0]) / self.pasted.figure.mean() if areas.any() else 1
        if not self.foreign and 1 / MISFIT < misfit < MISFIT:
            return self.pasted
        ranked = np.argsort(-np.sort(logits, axis=1)[:, -4:].mean(axis=1))[: max(1, len(logits) // 3)]
        rows = np.unique(ranked[np.linspace(0, len(ranked) - 1, SCENES).astype(int)])
        records = self._records.subset(rows)
        hosts = list(self._pictures(self._session.encoder.of_records(records, self.size).photos, records))
        finds = at_side(logits[rows], self.size).reshape(-1, self.size, self.size)
        turns = ((pasting.flipped(self.cutouts[::-1], i), i % len(rows)) for i in range(SCENES))
        return self._shown([pasting.over_find(sample, hosts[row], finds[row]) for sample, row in turns])

    @functools.cached_property
    def match(self) -> search.Match:
        """The figure in all of the inputs."""
        if not self.in_place:
            assert self.examples
            return search.by_examples(self.inputs, self.known(self.examples), self._judged)
        pasted = self.known(self.in_place)
        match = self._search(self.inputs, pasted, self.in_place is not self.pasted, self._judged)
        if not self.examples:
            return match
        return search.corrected(self.inputs, match, pasted, self.known(self.examples), self._judged)

    def patches(self, encoded: Encoded) -> Patches:
        return self._space.patches(layers_of(encoded))

    def known(self, shown: Shown) -> Known:
        patches = self.patches(shown.encoded)
        side = round(patches.look.shape[1] ** 0.5)
        return Known(patches, at_side(shown.figure, side), at_side(shown.ground, side), shown.pasted)

    @functools.cached_property
    def _space(self) -> TokenSpace:
        assert self._session.model.backbone
        return TokenSpace(list(layers_of(self.probes)), self._session.model.backbone.channels)

    def _search(self, inputs: Patches, pasted: Known, foreign: bool, judged: bool = False) -> search.Match:
        return search.by_samples(inputs, pasted, foreign, judged and not self._mixed, self._mixed)

    @property
    def _mixed(self) -> bool:
        """Then no kind among the finds can be called the wrong one."""
        return self.sameness < MIXED

    def _shown(self, scenes: list[Scene]) -> Shown:
        keys = [hashlib.sha256(scene.photo.tobytes()).hexdigest()[:32] for scene in scenes]
        photos = array_table("pasted", (), keys, photo=np.stack([scene.photo for scene in scenes]))
        figure, decoys = (np.stack([getattr(scene, name) for scene in scenes]) for name in ("figure", "decoys"))
        return Shown(self._filled(self._session.encoder.of_table(photos)), figure, decoys, pasted=True)

    def _filled(self, encoded: Encoded) -> Encoded:
        make_room(encoded.tables)
        encoded.tables[-1].fill(self._session.cluster)
        return encoded

    @staticmethod
    def _pictures(photos: Table, records: Records) -> Iterator[Picture]:
        for row, aspect in enumerate(aspects_of(records)):
            yield Picture(Image.fromarray(photos.row(row)["photo"]), float(aspect))


def sameness_of(figures: np.ndarray) -> float:
    """The mean cosine between two of these descriptors."""
    return float(np.mean((figures @ figures.T)[np.triu_indices(len(figures), 1)])) if len(figures) > 1 else 1.0


def layers_of(encoded: Encoded) -> Iterator[np.ndarray]:
    assert encoded.features
    return (encoded.features.row(row)["layers"] for row in range(len(encoded)))
