"""The imitation step: generator, editor and critic under WGAN-GP. Every recipe takes this one."""

from typing import Any

import keras
import tensorflow as tf

from vegan_tf.editor import Editor, blend, to_alpha
from vegan_tf.effects import frame_mean
from vegan_tf.models.base import Critic, Generator, to_ver
from vegan_tf.resizing import rescale
from vegan_tf.training.cache.table import Row
from vegan_tf.training.engine.learner import Learner, Scalars, average, drafts_of, gradients_of
from vegan_tf.training.settings.groups import ImitationSettings
from vegan_tf.training.stages import losses
from vegan_tf.training.stages.framing import reframed
from vegan_tf.training.stages.history import History


def gradient_penalty(critic: keras.Model, samples: tf.Tensor, edits: tf.Tensor, mix: tf.Tensor) -> tf.Tensor:
    """Eq. 3's last term for each pair: [batch]. `mix` is uniform in [0, 1], [batch]."""
    between = edits + mix[:, None, None, None] * (samples - edits)
    with tf.GradientTape() as tape:
        tape.watch(between)
        scores = critic(between)
    slope = tf.sqrt(tf.reduce_sum(tf.square(tape.gradient(scores, between)), axis=[1, 2, 3]) + 1e-12)
    return tf.square(slope - 1)


def placeless(rows: Row) -> Row:
    """The rows less what each place's features have in common over the whole batch, which gives the place away.

    A generator that knows the centre pleases the critic with a blob there, whatever the photo shows.
    """
    features = {name: tf.cast(array, tf.float32) for name, array in rows.items() if name != "photo"}
    replica = tf.distribute.get_replica_context()
    usual = replica.all_reduce("MEAN", {name: tf.reduce_mean(array, 0) for name, array in features.items()})
    return rows | {name: features[name] - mean + tf.reduce_mean(mean, [0, 1]) for name, mean in usual.items()}


class ImitationStep(Learner):
    """One generator update (Eq. 2), then `critic_steps` critic updates (Eq. 3), the first on that update's edits.

    A batch has one part for each critic update. A part holds `inputs` and `samples`, rows of the cache, and uniform
    numbers: `mix` and `swap` [batch], a `colour` [batch, 1, 1, 3], whether each is `mirrored`, and its `zoom`.
    `descriptors` are those of all samples' figures.
    """

    def __init__(
        self,
        generator: Generator,
        critic: Critic,
        editor: Editor,
        descriptors: tf.Tensor | None,
        settings: ImitationSettings,
    ) -> None:
        silenced = generator.context_weights() if settings.patchwise else []
        for weight in silenced:
            weight.assign(tf.zeros(weight.shape))
        self._learns = [all(weight is not other for other in silenced) for weight in generator.trainable_variables]
        adam = keras.optimizers.Adam(settings.learning_rate, beta_1=0.0, beta_2=0.9)
        super().__init__(generator, adam, settings.average)
        self.critic, self.editor, self.descriptors, self.settings = critic, editor, descriptors, settings
        pictures = tf.zeros([1, generator.settings.size, generator.settings.size, 3])
        self.side = critic.view(pictures).shape[1]
        view = self._view(pictures)
        critic(view)
        self.critic_optimizer = keras.optimizers.Adam(settings.critic_learning_rate, beta_1=0.0, beta_2=0.9)
        self.hold("critic", critic, self.critic_optimizer)
        self.history = History(settings.history, view.shape[1:]) if settings.history else None
        self.state |= self.history.state if self.history else {}
        # XLA gets the losses and gradients only: the updates cross replicas.
        traced = tf.function(jit_compile=settings.xla, autograph=False)
        self._for_generator, self._for_critic = traced(self._generator_gradients), traced(self._critic_gradients)
        self._edit_anew = traced(lambda part: self._edit(part, drafts_of(generator, part["inputs"], finest=False)[-1]))

    def __call__(self, parts: tuple[dict, ...]) -> Scalars:
        progress = tf.cast(self.optimizer.iterations, tf.float32) / self.settings.imitation_steps
        if self.settings.patchwise:
            parts = tuple(part | {"inputs": placeless(part["inputs"])} for part in parts)
        gradients, scalars, edits = self._for_generator(parts[0], progress)
        self.update([g if learns else tf.zeros_like(g) for g, learns in zip(gradients, self._learns, strict=True)])
        for number, part in enumerate(parts if self.settings.critic_weight else ()):
            if number:
                edits = self._edit_anew(part)
            if self.history:
                edits = self.history.exchange(edits, part["swap"])
            gradients, of_critic = self._for_critic(part, edits)
            self.critic_optimizer.apply(gradients, self.critic.trainable_variables)
            scalars |= of_critic
        return scalars

    def _edit(self, part: dict, logits: tf.Tensor) -> tf.Tensor:
        """The edits as the critic sees them."""
        photos, ground = self._working(part["inputs"]["photo"]), None
        if self.settings.recolours:
            # On the effect's own ground, whatever the effect does not change could be figure or ground alike.
            photos, ground = rescale(photos, self.side), part["colour"]
        if self.settings.edge_critic:
            logits = losses.at_edges(logits)
        ver = to_ver(logits, photos.shape[1])
        return self._view(self.editor(photos, ver, ground))

    def _sample(self, part: dict) -> tf.Tensor:
        """The samples as the critic sees them."""
        s, pictures = self.settings, self._working(part["samples"]["photo"])
        if not (s.recolours or s.reframe_samples):
            return self._view(pictures)
        alpha = self._working(part["samples"]["alpha"]) / 255
        if s.reframe_samples:
            pictures, alpha = reframed(pictures, alpha, part["zoom"])
        if s.recolours:
            return self._view(blend(rescale(pictures, self.side), part["colour"], rescale(alpha, self.side)))
        return self._view(blend(pictures, self.editor.effect(pictures), alpha))

    def _working(self, pictures: tf.Tensor) -> tf.Tensor:
        """The trace of a pointwise effect needs no more than twice the critic's size, which is much faster."""
        may_shrink = self.settings.trace_critic and self.editor.effect.pointwise and pictures.shape[1] > 2 * self.side
        return rescale(tf.cast(pictures, tf.float32), 2 * self.side if may_shrink else pictures.shape[1])

    def _view(self, pictures: tf.Tensor) -> tf.Tensor:
        view = self.critic.view(pictures)
        if not self.settings.trace_critic:
            return view
        return tf.concat([view, rescale(self.editor.effect.trace(pictures), self.side) - 1], axis=-1)

    def _generator_gradients(self, part: dict, progress: tf.Tensor) -> tuple[list[tf.Tensor], Scalars, Any]:
        s, inputs, terms, edits = self.settings, part["inputs"], {}, None
        with tf.GradientTape() as tape:
            *guesses, logits = drafts_of(self.generator, inputs, finest=False)
            alpha = to_alpha(to_ver(logits, logits.shape[1]), self.editor.form)
            area = tf.reduce_mean(alpha, axis=[1, 2, 3])
            if s.critic_weight:
                edits = self._edit(part, logits)
                terms["loss/adversarial"] = -s.critic_weight * self.critic(edits)
            if s.likeness_weight:
                alike = losses.likeness(alpha, self.generator.tokens(inputs).meaning, self.descriptors)
                terms["loss/likeness"] = -s.likeness_weight * alike
            if s.cut_weight:
                cut = losses.normalized_cut(alpha, self.generator.tokens(inputs).grouping)
                # It comes in slowly, so that the samples have chosen the figure before the cut holds it fast.
                terms["loss/cut"] = tf.minimum(progress / 0.4, 1.0) * s.cut_weight * cut
            if s.border_weight:
                terms["loss/border"] = s.border_weight * frame_mean(alpha)
            if s.area_weight:
                terms["loss/area"] = s.area_weight * area
            if s.saturation_weight:
                terms["loss/saturation"] = s.saturation_weight * losses.saturation(logits)
            if guesses:
                terms["loss/guesses"] = sum(losses.cross_entropy(guess, tf.stop_gradient(alpha)) for guess in guesses)
            scalars = {name: average(term) for name, term in terms.items()}
            loss = sum(scalars.values())
        scalars |= {"loss/generator": loss, "figure_area": average(area)}
        return gradients_of(loss, self.generator, tape), scalars, edits

    def _critic_gradients(self, part: dict, edits: tf.Tensor) -> tuple[list[tf.Tensor], Scalars]:
        samples = self._sample(part)
        if self.settings.mirror:
            samples, edits = (tf.where(part["mirrored"], each[:, :, ::-1], each) for each in (samples, edits))
        with tf.GradientTape() as tape:
            distance = average(self.critic(samples) - self.critic(edits))
            penalty = average(gradient_penalty(self.critic, samples, edits, part["mix"]))
            loss = self.settings.penalty_weight * penalty - distance
        scalars = {"loss/critic": loss, "critic/distance": distance, "critic/penalty": penalty}
        return gradients_of(loss, self.critic, tape), scalars
