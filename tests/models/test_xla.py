"""The entire mixed-precision training step as one XLA program."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.small_models import SPEECH, make_batch, make_small_model, perturb_weights
from tf_rnnt.models.fitting import use_precision

BATCH = make_batch([SPEECH[:9_000], SPEECH[9_000:25_000], SPEECH[:4_000]], [[1, 2, 2], [1, 4, 1, 3], []])
# Each operation of the augmentation runs, but too weakly for XLA's other random numbers to matter.
WEAK_AUGMENTATION = {"augment.ramp_steps": 10**9}


def run_train_step(changes, policy, jit_compile):
    """Return the loss, the update of every weight, and the step function."""
    with use_precision(policy):
        model = perturb_weights(make_small_model(WEAK_AUGMENTATION | changes))
        model.compile(keras.optimizers.SGD(1.0))
    if policy == "mixed_float16":
        model.optimizer.initial_scale = (
            16.0  # a run would first skip steps to find a loss scale that does not overflow
        )
    model.optimizer.build(model.trainable_weights)
    initial = np.concatenate([weight.numpy().ravel() for weight in model.trainable_weights])
    step = tf.function(model.train_step, jit_compile=True) if jit_compile else model.train_step
    loss = step(tuple(map(tf.constant, BATCH)))["loss"]
    return (
        loss,
        np.concatenate([weight.numpy().ravel() for weight in model.trainable_weights]) - initial,
        step,
    )


@pytest.mark.parametrize(
    ("policy", "changes"),
    [("mixed_bfloat16", {}), ("mixed_float16", {"loss.kind": "pruned", "predictor.kind": "lstm"})],
)
def test_step_compiles_once_and_matches_the_float32_update(policy, changes):
    expected_loss, expected_update, _ = run_train_step(changes, "float32", jit_compile=False)
    loss, update, step = run_train_step(changes, policy, jit_compile=True)
    np.testing.assert_allclose(loss, expected_loss, 0.01)
    assert np.linalg.norm(update - expected_update) < 0.1 * np.linalg.norm(expected_update)

    # A length that decided a shape would be a constant of the program, and each batch would recompile.
    program = step.experimental_get_compiler_ir(tuple(map(tf.constant, BATCH)))("hlo")
    assert "entry_computation_layout={(f32[3,16000]{1,0}, s32[3]{0}, s32[3,4]{1,0}, s32[3]{0}," in program
