"""Random inputs for every loss, with one interface to the losses and to the oracle."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tests.loss import oracle
from tf_rnnt.loss import additive_rnnt_loss, fused_rnnt_loss, pruned_rnnt_loss, rnnt_loss

LOSS_KINDS = ["logits", "additive", "fused", "pruned"]


@dataclass
class LossCase:
    kind: str
    variables: list[np.ndarray]
    labels: np.ndarray
    logit_lengths: np.ndarray
    label_lengths: np.ndarray

    @property
    def targets(self):
        return [self.labels, self.logit_lengths, self.label_lengths]


def make_case(kind, logit_lengths=(9, 4, 6), label_lengths=(4, 5, 0), blank=0, seed=0, padding=0):
    """`padding` pads the tensors beyond the longest utterance. The vocabulary has 6 symbols."""
    rng = np.random.default_rng(seed)
    batch_size, frame_count, position_count = (
        len(logit_lengths),
        max(logit_lengths) + padding,
        max(label_lengths) + 1 + padding,
    )
    shapes = {
        "logits": [(batch_size, frame_count, position_count, 6)],
        "additive": [(batch_size, frame_count, 6), (batch_size, position_count, 6)],
    }.get(kind, [(batch_size, frame_count, 8), (batch_size, position_count, 8), (8, 6), (6,)])
    variables = [rng.standard_normal(shape, np.float32) for shape in shapes]
    labels = (rng.integers(1, 6, (batch_size, position_count - 1)) + blank) % 6
    return LossCase(
        kind, variables, *(np.array(array, np.int32) for array in (labels, logit_lengths, label_lengths))
    )


def compute_loss(kind, variables, targets, **options):
    """The pruned loss gets a full-width band unless `options` has one."""
    if kind == "pruned" and "band" not in options:
        batch_size, frame_count, _ = tf.unstack(tf.shape(variables[0]))
        position_count = tf.shape(variables[1])[1]
        options["band"] = tf.tile(tf.range(position_count)[None, None], [batch_size, frame_count, 1])
    losses = dict(
        zip(LOSS_KINDS, [rnnt_loss, additive_rnnt_loss, fused_rnnt_loss, pruned_rnnt_loss], strict=True)
    )
    return losses[kind](*variables, *targets, **options)


def compute_loss_and_gradients(kind, variables, targets, **options):
    """Return the loss, then the gradients. Utterance b has weight b + 1, to test the upstream gradient."""
    variables = [tf.convert_to_tensor(array) for array in variables]
    with tf.GradientTape() as tape:
        tape.watch(variables)
        loss = compute_loss(kind, variables, targets, **options)
    return [loss, *tape.gradient(loss, variables, tf.cumsum(tf.ones_like(loss)))]


def compute_actual(case, **options):
    return [
        array.numpy()
        for array in compute_loss_and_gradients(case.kind, case.variables, case.targets, **options)
    ]


def compute_expected(case, activation="relu", allowed=None, **options):
    """Run the oracle on the full tensor of logits, and differentiate the joiner with autodiff."""
    variables = [tf.constant(array.astype(np.float64)) for array in case.variables]
    with tf.GradientTape() as tape:
        tape.watch(variables)
        logits = variables[0] if len(variables) == 1 else variables[0][:, :, None] + variables[1][:, None]
        if len(variables) == 4:
            logits = getattr(tf.nn, activation)(logits) @ variables[2] + variables[3]
    losses, gradient = np.zeros(len(logits)), np.zeros(logits.shape)
    for index, (labels, frame_count, label_count) in enumerate(zip(*case.targets, strict=True)):
        unpadded = np.s_[index, :frame_count, : label_count + 1]
        losses[index], gradient[unpadded] = oracle.compute_loss_and_gradient(
            logits.numpy()[unpadded],
            labels[:label_count],
            allowed=None if allowed is None else allowed[unpadded],
            **options,
        )
        gradient[index] *= index + 1
    return [losses, *(array.numpy() for array in tape.gradient(logits, variables, tf.constant(gradient)))]


def assert_results_close(actual, expected, atol=1e-4):
    assert np.isfinite(expected[0]).all()
    np.testing.assert_allclose(actual[0], expected[0], rtol=1e-5, atol=1e-5)
    for gradient, expected_gradient in zip(actual[1:], expected[1:], strict=True):
        np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-5, atol=atol, equal_nan=False)
