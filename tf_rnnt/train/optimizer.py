"""The optimizer of a training run."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_rnnt.config import TrainingConfig

BETA_1, BETA_2, EPSILON = 0.9, 0.98, 1e-7
NO_DECAY_NAMES = ("bias", "gamma", "beta")  # substrings of weight names


def make_optimizer(config: TrainingConfig, total_steps: int) -> keras.optimizers.Optimizer:
    """Return AdamW with warm-up and cosine decay over `total_steps`. `fit` ends on the weights' average."""
    # Both are capped so that a short run still reaches its full rate, and averages only its end.
    warmup = min(config.warmup_steps, total_steps // 4)
    momentum = min(config.average_momentum, max(1 - 20 / total_steps, 0.0))
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, total_steps - warmup, alpha=0.02, warmup_target=config.learning_rate, warmup_steps=warmup
    )
    return FusedAdamW(schedule, config.weight_decay, momentum)


@keras.saving.register_keras_serializable("tf_rnnt")
class FusedAdamW(keras.optimizers.Optimizer):
    """Keras's `AdamW` with `use_ema`, on TensorFlow's fused Adam kernel.

    Keras builds each weight's update from about a hundred operators, which take longer to trace and compile
    than the entire model. `decay_rate` is the weight decay, and `average_momentum` the momentum of the
    exponential moving average (EMA), which 0 disables.
    """

    is_fused = True

    def __init__(
        self, learning_rate: Any, decay_rate: float, average_momentum: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.decay_rate, self.average_momentum = decay_rate, average_momentum

    def build(self, weights: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(weights)
        add_slot = self.add_variable_from_reference  # Keras stores these in their order of creation
        self._averages = [add_slot(weight, "average") for weight in weights if self.average_momentum]
        self._moments = [(add_slot(weight, "momentum"), add_slot(weight, "velocity")) for weight in weights]
        self._is_decayed = [not any(part in weight.name for part in NO_DECAY_NAMES) for weight in weights]

    def get_slots(self, weight: keras.Variable) -> dict[str, keras.Variable]:
        """Return the state that belongs to the trainable `weight`, by name."""
        index = self._get_variable_index(weight)
        slots = dict(zip(("momentum", "velocity"), self._moments[index], strict=True))
        return slots | ({"average": self._averages[index]} if self._averages else {})

    def update_step(self, gradient: tf.Tensor, weight: tf.Variable, learning_rate: tf.Tensor) -> None:
        index, rate = self._get_variable_index(weight), tf.convert_to_tensor(learning_rate)
        step = tf.cast(self.iterations, tf.float32) + 1
        if self._is_decayed[index]:
            weight.assign_sub(weight * (rate * self.decay_rate), read_value=False)
        momentum, velocity = self._moments[index]
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=momentum.value.handle,
            v=velocity.value.handle,
            beta1_power=BETA_1**step,
            beta2_power=BETA_2**step,
            lr=rate,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=EPSILON,
            grad=gradient,
        )
        if self._averages:
            average, alpha = self._averages[index].value, tf.where(step > 1, 1 - self.average_momentum, 1.0)
            average.assign_add(alpha * (weight - average), read_value=False)

    def finalize_variable_values(self, weights: Sequence[keras.Variable]) -> None:
        for weight in weights if self._averages else ():
            weight.assign(self._averages[self._get_variable_index(weight)].value)

    def get_config(self) -> dict[str, Any]:
        config = {"decay_rate": self.decay_rate, "average_momentum": self.average_momentum}
        return super().get_config() | config
