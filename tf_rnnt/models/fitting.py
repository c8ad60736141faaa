"""The training and evaluation steps of `fit` and `evaluate`, on one device or several."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from tf_rnnt.loss.tracing import is_on_gpu

Batch = tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]
Logs = dict[str, tf.Tensor]
Gradients = list[tf.Tensor]

PRIVATE_HOOKS = (
    (keras.optimizers.Optimizer, "_all_reduce_sum_gradients"),
    (keras.Model, "_make_function"),
    (keras.Model, "_maybe_symbolic_build"),
)


class SpeechModel(keras.Model):
    """A model whose `call` returns each utterance's loss. It minimises and reports the loss per token.

    A step whose loss or gradient is not finite changes nothing, not even `optimizer.iterations`.
    """

    config: Any

    def __init__(self, clip_norm: float, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # samples stay float32 under mixed precision
        _check_keras_hooks()
        self._clip_norm = clip_norm
        self.supports_jit = False  # the losses compile themselves; a full step would recompile per shape

    def make_train_function(self, force: bool = False) -> None:
        if not self.optimizer.built:  # a step that creates variables would be traced twice
            with self.distribute_strategy.scope():
                self.optimizer.build(self.trainable_weights)
        super().make_train_function(force)

    def train_step(self, batch: Batch) -> Logs:
        context = tf.distribute.get_replica_context()
        token_count = context.all_reduce("SUM", _count_tokens(batch))

        def compute_gradients(micro_batch: Batch) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                loss = tf.math.divide_no_nan(self._sum_losses(micro_batch, training=True), token_count)
                scaled_loss = self.optimizer.scale_loss(loss)
            weights = [weight.value for weight in self.trainable_weights]
            gradients = tape.gradient(scaled_loss, weights, unconnected_gradients="zero")
            return [loss, *map(tf.convert_to_tensor, gradients)]

        shapes = [(), *(weight.shape for weight in self.trainable_weights)]
        loss, *gradients = context.all_reduce("SUM", self._accumulate(compute_gradients, batch, shapes))
        update = self._apply_gradients
        is_fused = getattr(get_inner_optimizer(self.optimizer), "is_fused", False)
        if (is_on_gpu() or not is_fused) and not tf.distribute.has_strategy():
            # Weights have fixed shapes, so XLA can fuse these many small operations in one compilation.
            update = tf.function(update, jit_compile=not tf.executing_eagerly(), autograph=False)
        is_applied = update(loss, gradients, token_count)
        self._loss_tracker.update_state(*(tf.where(is_applied, value, 0.0) for value in (loss, token_count)))
        return self._get_logs()

    def test_step(self, batch: Batch) -> Logs:
        (total,) = self._accumulate(lambda micro_batch: [self._sum_losses(micro_batch, False)], batch, [()])
        token_count = _count_tokens(batch)
        self._loss_tracker.update_state(tf.math.divide_no_nan(total, token_count), token_count)
        return self._get_logs()

    def get_metrics_result(self) -> Logs:
        """Return the mean loss: NaN until a step is applied. Keras would return 0, which suggests success."""
        return {"loss": tf.divide(self._loss_tracker.total.value, self._loss_tracker.count.value)}

    def _accumulate(
        self, function: Callable[[Batch], list[tf.Tensor]], batch: Batch, shapes: list[Any]
    ) -> list[tf.Tensor]:
        """Sum `function` over micro-batches of `batch`, of which only one is in memory at a time."""
        if self.config.training.accumulation_steps == 1:
            return function(batch)
        count = tf.shape(batch[0])[0]
        split_count = tf.minimum(self.config.training.accumulation_steps, count)

        def add_terms(index: tf.Tensor, sums: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
            with tf.control_dependencies(sums):
                rows = tf.range(index, count, split_count)
                terms = function(tuple(tf.gather(tensor, rows) for tensor in batch))
            pairs = zip(sums, terms, strict=True)
            return index + 1, [tf.ensure_shape(total + term, total.shape) for total, term in pairs]

        initial = 0, [tf.zeros(shape) for shape in shapes]
        _, sums = tf.while_loop(lambda i, _: i < split_count, add_terms, initial, parallel_iterations=1)
        return sums

    def _sum_losses(self, batch: Batch, training: bool) -> tf.Tensor:
        count = tf.shape(batch[0])[0]
        # A replica may get no utterances. It then runs a dummy of length 1, whose loss is discarded.
        dummy_count = tf.maximum(1 - count, 0)
        paddings = [[0, dummy_count], [0, dummy_count], [0, 0]]
        padded = [
            tf.pad(tensor, paddings[: len(tensor.shape)], constant_values=tf.cast(fill_value, tensor.dtype))
            for tensor, fill_value in zip(batch, (0, 1, 0, 0), strict=True)
        ]
        return tf.reduce_sum(self(tuple(padded), training=training)[:count])

    def _apply_gradients(self, loss: tf.Tensor, gradients: Gradients, token_count: tf.Tensor) -> tf.Tensor:
        """Clip and apply the all-reduced `gradients` if they are finite. Return whether they were applied."""
        optimizer = self.optimizer
        # Keras would sum over the replicas once more, and would clip per replica instead of the sum.
        get_inner_optimizer(optimizer)._all_reduce_sum_gradients = list
        norm = tf.linalg.global_norm(gradients)
        is_finite = tf.math.is_finite(norm) & tf.math.is_finite(loss)
        max_norm = optimizer.scale_loss(self._clip_norm)
        clip_scale = tf.where(is_finite, max_norm / tf.maximum(norm, max_norm), float("nan"))

        def apply_clipped(gradients: Gradients, clip_scale: tf.Tensor) -> None:
            optimizer.apply([gradient * clip_scale for gradient in gradients], self.trainable_weights)

        # A loss scaler must see the overflow to lower its scale. It then skips the update.
        has_loss_scaler = optimizer is not get_inner_optimizer(optimizer)
        _run_if((token_count > 0) & (is_finite | has_loss_scaler), apply_clipped, gradients, clip_scale)
        return is_finite & (token_count > 0)

    def _get_logs(self) -> Logs:
        # Keras averages replicas' logs over their first axis, so there must be one.
        loss = self.get_metrics_result()["loss"]
        return {"loss": loss[None] if tf.distribute.has_strategy() else loss}

    def _make_function(self, step: Callable[[Batch], Logs]) -> Callable[[Any], Logs]:
        """Trace once, for the dataset's element spec. Keras retraces, for seconds, as each size varies."""
        if self.run_eagerly or self.steps_per_execution != 1:
            return super()._make_function(step)
        strategy = self.distribute_strategy

        @tf.function(autograph=False)
        def run_step(batch: Batch) -> Logs:
            logs = strategy.experimental_local_results(strategy.run(step, (batch,)))[0]
            return tf.nest.map_structure(tf.squeeze, logs)

        return lambda batches: run_step.get_concrete_function(batches.element_spec)(next(batches))

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Skip a Keras pass under `tf.distribute` that takes neither 4-tuples nor ragged replicas."""


def _check_keras_hooks() -> None:
    """Keras has no public hook for these. If it renamed one, our replacement would be ignored silently."""
    for owner, name in PRIVATE_HOOKS:
        if not callable(getattr(owner, name, None)):
            raise RuntimeError(
                f"Keras {keras.__version__} has no {owner.__name__}.{name}, which tf-rnnt replaces; "
                "upgrade tf-rnnt, or install an earlier Keras"
            )


def get_inner_optimizer(optimizer: keras.optimizers.Optimizer) -> keras.optimizers.Optimizer:
    """Return `optimizer` without the loss scaler in which `compile` wraps it under float16."""
    return getattr(optimizer, "inner_optimizer", optimizer)


@contextmanager
def use_precision(policy: str) -> Iterator[None]:
    """Set the Keras dtype `policy` of the layers that are created in this block."""
    previous_policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous_policy)


def _count_tokens(batch: Batch) -> tf.Tensor:
    """Count the labels of `batch`, plus one for the end of each utterance."""
    return tf.reduce_sum(tf.cast(batch[3], tf.float32) + 1)


def _run_if(condition: tf.Tensor, function: Callable[..., None], *arguments: Any) -> None:
    """Call `function` on all replicas or none. They agree on `condition`, but cannot merge in a branch."""

    def branch_on_condition(strategy: tf.distribute.Strategy, condition: Any, arguments: Any) -> None:
        def run_on_replicas() -> None:
            strategy.extended.call_for_each_replica(function, arguments)

        tf.cond(strategy.experimental_local_results(condition)[0], run_on_replicas, lambda: None)

    tf.distribute.get_replica_context().merge_call(branch_on_condition, (condition, arguments))
