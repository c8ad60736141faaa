"""The losses in graphs, under a caller's XLA, in Keras, and across replicas."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.loss.cases import (
    LOSS_KINDS,
    assert_results_close,
    compute_actual,
    compute_expected,
    compute_loss,
    compute_loss_and_gradients,
    make_case,
)
from tf_rnnt.loss import RNNTLoss, lattice, nodes, recursion
from tf_rnnt.loss.tracing import trace_once


@pytest.mark.parametrize("kind", LOSS_KINDS)
@pytest.mark.parametrize("jit_compile", [False, True])
def test_in_a_function_with_dynamic_shapes(kind, jit_compile):
    case = make_case(kind)
    arguments = [case.variables, case.targets]
    signature = tf.nest.map_structure(
        lambda array: tf.TensorSpec([None] * array.ndim, array.dtype), arguments
    )
    function = tf.function(
        lambda *arguments: compute_loss_and_gradients(kind, *arguments), signature, jit_compile=jit_compile
    )
    assert_results_close(function(*arguments), compute_expected(case))


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_tape_outside_the_callers_function(jit_compile):
    case = make_case("fused")
    variables = [tf.Variable(array) for array in case.variables]
    function = tf.function(lambda: compute_loss("fused", variables, case.targets), jit_compile=jit_compile)
    with tf.GradientTape() as tape:
        loss = function()
    assert_results_close([loss, *tape.gradient(loss, variables, tf.range(1.0, 4.0))], compute_expected(case))


@pytest.mark.parametrize("topology", ["rnnt", "monotonic"])
def test_gpu_block_size_and_unrolling_match_the_oracle(monkeypatch, topology):
    for module in (nodes, recursion):
        monkeypatch.setattr(module, "is_on_gpu", Mock(return_value=True))
    # The unroll factor is fixed at trace time, so bypass the trace that other tests have cached.
    retraced = trace_once(lattice._compute_loss_and_posteriors.__wrapped__)
    monkeypatch.setattr(lattice, "_compute_loss_and_posteriors", retraced)
    case = make_case("fused", (21, 7), (9, 3))
    assert_results_close(compute_actual(case, topology=topology), compute_expected(case, topology=topology))
    assert nodes.is_on_gpu.called and recursion.is_on_gpu.called


def build_toy_model(frame_count, position_count):
    """Build a model whose logits depend on the node and on a one-hot utterance identity."""
    keras.utils.set_random_seed(0)
    layers = [
        keras.Input([3]),
        keras.layers.Dense(frame_count * position_count * 6),
        keras.layers.Reshape([frame_count, position_count, 6]),
    ]
    return keras.Sequential(layers)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_model_learns_in_fit_and_reloads(jit_compile, tmp_path):
    inputs, targets = np.eye(3), RNNTLoss.targets(*make_case("logits").targets)
    model = build_toy_model(9, 6)
    model.compile(keras.optimizers.Adam(0.3), RNNTLoss(fastemit=0.01), jit_compile=jit_compile)
    losses = model.fit(
        tf.data.Dataset.from_tensors((inputs, targets)).repeat(20), epochs=2, verbose=0
    ).history["loss"]
    assert losses[1] < 0.05 < losses[0]

    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss.get_config() == model.loss.get_config()


@pytest.mark.parametrize("padding", [0, -1])
def test_keras_loss_reads_lengths_from_padded_labels(padding):
    case = make_case("logits", (7, 7, 7), (4, 2, 0))
    labels = np.where(np.arange(4) < case.label_lengths[:, None], case.labels, padding)
    np.testing.assert_allclose(
        RNNTLoss(reduction=None)(labels, *case.variables), compute_expected(case)[0], rtol=1e-5
    )


def test_keras_loss_rejects_targets_of_invalid_width():
    with pytest.raises(tf.errors.InvalidArgumentError, match="RNNTLoss needs targets"):
        RNNTLoss()(np.ones([1, 3]), tf.zeros([1, 5, 3, 4]))


def run_script(name):
    """Devices and XLA's flags are fixed when TensorFlow starts, so these checks need a new process."""
    command = [sys.executable, "-m", f"tests.loss.{name}"]
    process = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr[-3000:]


def test_two_replicas_match_the_oracle():
    run_script("check_two_replicas")


def test_varying_shapes_compile_few_programs(tmp_path, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", f"--xla_dump_to={tmp_path}")
    run_script("run_varying_shapes")
    names = [path.name for path in tmp_path.glob("*before_optimizations.txt")]
    programs = Counter(
        next(key for key in ("scores", "gradients", "posteriors") if key in name) for name in names
    )
    assert programs["scores"] == programs["gradients"] == 1
    assert 1 <= programs["posteriors"] <= 6
