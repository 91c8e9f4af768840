"""The imitation step: generator, editor and critic under WGAN-GP. Every recipe takes this one."""

import keras
import tensorflow as tf

from vegan_tf.editor import Editor, to_alpha
from vegan_tf.effects import frame_mean
from vegan_tf.models.base import Critic, Generator, to_ver
from vegan_tf.training import losses
from vegan_tf.training.cache import Row
from vegan_tf.training.framing import match_framing
from vegan_tf.training.history import History
from vegan_tf.training.learner import Learner, Scalars, average, logits_of
from vegan_tf.training.settings import Settings


def gradient_penalty(critic: keras.Model, samples: tf.Tensor, edits: tf.Tensor, mix: tf.Tensor) -> tf.Tensor:
    """Eq. 3's last term for each pair: [batch]. `mix` is uniform in [0, 1], [batch]."""
    between = edits + mix[:, None, None, None] * (samples - edits)
    with tf.GradientTape() as tape:
        tape.watch(between)
        scores = critic(between)
    slope = tf.sqrt(tf.reduce_sum(tf.square(tape.gradient(scores, between)), axis=[1, 2, 3]) + 1e-12)
    return tf.square(slope - 1)


class ImitationStep(Learner):
    """One generator update (Eq. 2), then `critic_steps` critic updates (Eq. 3), the first on that update's edits.

    A batch has one part for each critic update. A part holds `inputs` and `samples`, rows of the cache, and `draws`,
    uniform numbers [batch, 2]. `descriptors` are those of all samples' figures, for the likeness loss.
    """

    def __init__(
        self, generator: Generator, critic: Critic, editor: Editor, descriptors: tf.Tensor | None, settings: Settings
    ) -> None:
        adam = keras.optimizers.Adam(settings.learning_rate, beta_1=0.0, beta_2=0.9)
        super().__init__(generator, adam, settings.average)
        self.critic, self.editor, self.descriptors, self.settings = critic, editor, descriptors, settings
        view = critic.view(tf.zeros([1, settings.size, settings.size, 3]), editor.effect)
        critic(view)
        self.critic_optimizer = keras.optimizers.Adam(settings.critic_learning_rate, beta_1=0.0, beta_2=0.9)
        self.critic_optimizer.build(critic.trainable_variables)
        self.history = History(settings.history, view.shape[1:]) if settings.history else None
        self.variables += [*critic.weights, *self.critic_optimizer.variables]
        self.variables += self.history.variables if self.history else []
        # XLA gets the losses and gradients only: the updates cross replicas.
        traced = tf.function(jit_compile=settings.xla)
        self._for_generator, self._for_critic = traced(self._generator_gradients), traced(self._critic_gradients)
        self._edit_only = traced(self._edit)

    def __call__(self, parts: tuple[dict, ...]) -> Scalars:
        gradients, scalars, made = self._for_generator(parts[0]["inputs"])
        self.update(gradients)
        for number, part in enumerate(parts if self.settings.critic_weight else ()):
            edits, ver = self._edit_only(part["inputs"]) if number else made
            if self.history:
                edits = self.history.exchange(edits, part["draws"][:, 0])
            gradients, of_critic = self._for_critic(edits, ver, part["samples"], part["draws"][:, 1])
            self.critic_optimizer.apply(gradients, self.critic.trainable_variables)
            scalars |= of_critic
        return scalars

    def _edit(self, inputs: Row) -> tuple[tf.Tensor, tf.Tensor]:
        """The edits as the critic sees them, and their VER."""
        photos = tf.cast(inputs["photo"], tf.float32)
        ver = to_ver(logits_of(self.generator, inputs), photos.shape[1])
        return self.critic.view(self.editor(photos, ver), self.editor.effect), ver

    def _generator_gradients(self, inputs: Row) -> tuple[list[tf.Tensor], Scalars, tuple[tf.Tensor, tf.Tensor]]:
        s = self.settings
        with tf.GradientTape() as tape:
            edits, ver = self._edit(inputs)
            alpha, terms = to_alpha(ver, s.editor), {}
            if s.critic_weight:
                terms["loss/adversarial"] = -s.critic_weight * self.critic(edits)
            if s.cut_weight:
                terms["loss/cut"] = s.cut_weight * losses.normalized_cut(alpha, losses.unit(inputs["tokens"]))
            if s.likeness_weight:
                alike = losses.likeness(alpha, losses.unit(inputs["tokens"]), self.descriptors)
                terms["loss/likeness"] = -s.likeness_weight * alike
            if s.border_weight:
                terms["loss/border"] = s.border_weight * frame_mean(alpha)
            scalars = {name: average(term) for name, term in terms.items()}
            scalars["loss/generator"] = sum(scalars.values())
        gradients = tape.gradient(scalars["loss/generator"], self.generator.trainable_variables)
        scalars["figure_area"] = average(self.editor.figure_area(ver))
        return gradients, scalars, (edits, ver)

    def _critic_gradients(
        self, edits: tf.Tensor, ver: tf.Tensor, samples: Row, mix: tf.Tensor
    ) -> tuple[list[tf.Tensor], Scalars]:
        pictures = tf.cast(samples["photo"], tf.float32)
        if self.settings.match_framing:
            alpha = to_alpha(ver, self.settings.editor)
            pictures = match_framing(pictures, tf.cast(samples["alpha"], tf.float32) / 255, alpha, self.editor.effect)
        shown = self.critic.view(pictures, self.editor.effect)
        with tf.GradientTape() as tape:
            distance = average(self.critic(shown) - self.critic(edits))
            penalty = average(gradient_penalty(self.critic, shown, edits, mix))
            loss = self.settings.penalty_weight * penalty - distance
        scalars = {"loss/critic": loss, "critic/distance": distance, "critic/penalty": penalty}
        return tape.gradient(loss, self.critic.trainable_variables, unconnected_gradients="zero"), scalars
