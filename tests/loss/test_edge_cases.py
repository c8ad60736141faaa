"""Extreme values, invalid padding and invalid arguments."""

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
from tf_rnnt.errors import InputError
from tf_rnnt.loss import rnnt_loss

parametrize_kinds = pytest.mark.parametrize("kind", LOSS_KINDS)


@parametrize_kinds
def test_large_logits(kind):
    case = make_case(kind)
    case.variables[:2] = [10_000 * array for array in case.variables[:2]]
    loss, *gradients = compute_actual(case)
    np.testing.assert_allclose(loss, compute_expected(case)[0], rtol=1e-5)
    assert all(np.isfinite(array).all() for array in gradients)


@pytest.mark.parametrize("margin", [15, 20, 10_000])
def test_near_certain_model_has_non_negative_loss(margin):
    logits = np.zeros([1, 40, 4, 5], np.float32)
    logits[0, :, :, 0] = margin
    logits[0, :, [0, 1, 2], [1, 2, 3]] = margin  # many alignments share the probability
    logits[0, -1, :3, 0] = 0
    loss, gradient = compute_loss_and_gradients("logits", [logits], [[[1, 2, 3]], [40], [3]])
    assert 0 <= loss[0] < 1e-3
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("kind", ["logits", "additive"])
def test_symbols_masked_with_negative_infinity(kind):
    case = make_case(kind)
    case.variables[0][:, 1, ..., 1:3] = -np.inf
    assert_results_close(compute_actual(case), compute_expected(case))


@parametrize_kinds
@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_half_precision(kind, dtype):
    case = make_case(kind)
    case.variables = [array.astype(dtype.as_numpy_dtype) for array in case.variables]
    (loss, *gradients), (expected_loss, *expected_gradients) = compute_actual(case), compute_expected(case)
    assert loss.dtype == np.float32
    np.testing.assert_allclose(loss, expected_loss, rtol=1e-2 if kind in ("fused", "pruned") else 1e-5)
    for gradient, expected in zip(gradients, expected_gradients, strict=True):
        assert gradient.dtype == dtype.as_numpy_dtype
        assert np.linalg.norm(gradient.astype(float) - expected) < 0.03 * np.linalg.norm(expected)


@parametrize_kinds
def test_padding_is_never_read(kind):
    case = make_case(kind, padding=2)
    expected = compute_expected(case)
    for index, (labels, frame_count, label_count) in enumerate(zip(*case.targets, strict=True)):
        labels[label_count:] = -1
        case.variables[0][index, frame_count:] = np.nan
        by_position = case.variables[0].swapaxes(1, 2) if kind == "logits" else case.variables[1]
        by_position[index, label_count + 1 :] = np.nan
    results = compute_actual(case)
    assert_results_close(results, expected)
    for variable, gradient in zip(case.variables, results[1:], strict=True):
        assert not gradient[np.isnan(variable)].any()


@parametrize_kinds
@pytest.mark.parametrize("nan_index", [0, 1, 2])
def test_nan_affects_only_its_utterance(kind, nan_index):
    case = make_case(kind)
    options = {"activation": "tanh"} if kind in ("fused", "pruned") else {}
    loss, gradient = compute_expected(case, **options)[:2]
    case.variables[0][nan_index, 0] = np.nan
    results, others = compute_actual(case, **options), np.arange(3) != nan_index
    assert np.isnan(results[0][nan_index])
    assert_results_close([results[0][others], results[1][others]], [loss[others], gradient[others]])


@parametrize_kinds
def test_monotonic_ignores_an_utterance_with_more_labels_than_frames(kind):
    loss, *gradients = compute_actual(make_case(kind, (9, 4), (4, 5)), topology="monotonic")
    assert loss[0] > 0 and loss[1] == 0
    assert gradients[0][0].any() and not gradients[0][1].any()
    assert all(np.isfinite(array).all() for array in gradients)


@parametrize_kinds
def test_empty_batch(kind):
    """A replica can receive an empty batch at the end of an epoch."""
    case = make_case(kind)
    variables = [array[:0] if array.ndim > 2 else array for array in case.variables]
    loss, *gradients = compute_loss_and_gradients(kind, variables, [array[:0] for array in case.targets])
    assert loss.shape == [0]
    assert not any(array.numpy().any() for array in gradients)


INVALID_TARGETS = [
    (0, 0, "labels must not contain blank"),
    (0, 6, "labels must lie within the vocabulary"),
    (0, -1, "labels must lie within the vocabulary"),
    (1, 10, "logit_lengths must be between"),
    (1, 0, "logit_lengths must be between"),
    (2, 6, "label_lengths must be between"),
    (2, -1, "label_lengths must be between"),
]


@parametrize_kinds
@pytest.mark.parametrize("wrap", [lambda function: function, tf.function], ids=["eager", "graph"])
def test_invalid_labels_and_lengths_raise(kind, wrap):
    function = wrap(lambda variables, targets: compute_loss(kind, variables, targets))
    for target_index, value, message in INVALID_TARGETS:
        case = make_case(kind)
        case.targets[target_index][1] = value
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            function(case.variables, case.targets)


def test_invalid_labels_and_lengths_give_nan_under_jit_compile():
    function = tf.function(rnnt_loss, jit_compile=True)
    for target_index, value, _ in INVALID_TARGETS:
        case = make_case("logits")
        case.targets[target_index][1] = value
        assert np.isnan(function(*case.variables, *case.targets)).tolist() == [False, True, False]


def test_invalid_arguments_raise():
    case = make_case("fused")
    with pytest.raises(InputError, match="topology must be one of"):
        compute_actual(case, topology="ctc")
    with pytest.raises(InputError, match="activation must be one of"):
        compute_actual(case, activation="rleu")
    with pytest.raises(tf.errors.InvalidArgumentError, match="blank is outside the vocabulary"):
        compute_actual(case, blank=6)
    with pytest.raises(InputError, match=r"logits must have shape \[B, T, U\+1, V\]"):
        rnnt_loss(case.variables[0], *case.targets)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must each have the batch size"):
        compute_loss("fused", case.variables, [case.labels[:2], *case.targets[1:]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="must each have the batch size"):
        compute_loss("fused", [case.variables[0], case.variables[1][:2], *case.variables[2:]], case.targets)
