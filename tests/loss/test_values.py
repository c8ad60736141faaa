"""Every loss against known values and against the oracles."""

import doctest
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.loss import oracle
from tests.loss.cases import LOSS_KINDS, assert_results_close, compute_actual, compute_expected, make_case
from tf_rnnt.loss import additive, from_logits, joiner, keras_loss, rnnt_loss

KNOWN_LOGITS = [
    [[0.1, 0.6, 0.1, 0.1, 0.1], [0.1, 0.1, 0.6, 0.1, 0.1], [0.1, 0.1, 0.2, 0.8, 0.1]],
    [[0.1, 0.6, 0.1, 0.1, 0.1], [0.1, 0.1, 0.2, 0.1, 0.1], [0.7, 0.1, 0.2, 0.1, 0.1]],
]
LATTICE_OPTIONS = [
    {},
    {"delay_penalty": 0.3},
    {"topology": "monotonic"},
    {"topology": "monotonic", "delay_penalty": 0.3},
]


@pytest.mark.parametrize(("blank", "expected"), [(0, 4.4956667738), (4, 5.0956667738), (-1, 5.0956667738)])
def test_known_answer(blank, expected):
    assert rnnt_loss([KNOWN_LOGITS], [[1, 2]], [2], [2], blank).numpy() == pytest.approx([expected], rel=1e-6)


@pytest.mark.parametrize("kind", LOSS_KINDS)
def test_constant_logits_count_the_alignments(kind):
    case = make_case(kind, (10, 2, 3), (2, 5, 0))
    case.variables = [np.ones_like(array) for array in case.variables]
    expected = [
        (t + u) * math.log(6) - math.log(math.comb(t + u - 1, u)) for t, u in [(10, 2), (2, 5), (3, 0)]
    ]
    assert compute_actual(case)[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("frame_count", "label_count", "expected"),
    [(10, 2, 12.6281991482), (2, 5, 7.9123010586), (3, 0, 4.1588830834)],
)
def test_known_answers_for_constant_logits(frame_count, label_count, expected):
    loss = rnnt_loss(
        np.zeros([1, frame_count, label_count + 1, 4]),
        np.ones([1, label_count], int),
        [frame_count],
        [label_count],
    )
    assert loss.numpy() == pytest.approx([expected], rel=1e-6)


@pytest.mark.parametrize("options", LATTICE_OPTIONS)
def test_loss_is_the_sum_over_every_alignment(options):
    case = make_case("logits", (6,), (3,))
    expected = oracle.sum_over_alignments(case.variables[0][0], case.labels[0], **options)
    assert compute_actual(case, **options)[0] == pytest.approx([expected], rel=1e-6)


@pytest.mark.parametrize("options", LATTICE_OPTIONS)
def test_gradient_matches_finite_differences_of_the_oracle(options):
    case = make_case("logits", (4,), (2,))
    logits, derivatives = case.variables[0][0].astype(np.float64), np.zeros([4, 3, 6])
    for index in np.ndindex(derivatives.shape):
        delta = np.zeros_like(derivatives)
        delta[index] = 1e-5
        upper, lower = (
            oracle.sum_over_alignments(logits + offset, case.labels[0], **options)
            for offset in (delta, -delta)
        )
        derivatives[index] = (upper - lower) / 2e-5
    np.testing.assert_allclose(compute_actual(case, **options)[1][0], derivatives, atol=1e-6)


@pytest.mark.parametrize("kind", LOSS_KINDS)
@pytest.mark.parametrize("options", [*LATTICE_OPTIONS, {"fastemit": 0.5}, {"blank": 5}])
def test_matches_the_oracle(kind, options):
    case = make_case(kind, (9, 5, 6), (4, 5, 0), options.get("blank", 0))
    assert_results_close(compute_actual(case, **options), compute_expected(case, **options))


@pytest.mark.parametrize("activation", ["tanh", "sigmoid"])
def test_other_activations(activation):
    case = make_case("fused")
    assert_results_close(
        compute_actual(case, activation=activation), compute_expected(case, activation=activation)
    )


@pytest.mark.parametrize(("kind", "atol"), [("logits", 1e-5), ("additive", 1e-3), ("fused", 2e-3)])
def test_long_utterances_span_many_blocks_and_stay_accurate(kind, atol):
    case = make_case(kind, (300, 170), (40, 60))
    assert_results_close(compute_actual(case), compute_expected(case), atol)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    kind=st.sampled_from(LOSS_KINDS),
    lengths=st.lists(st.tuples(st.integers(1, 12), st.integers(0, 8)), min_size=1, max_size=4),
    blank=st.integers(0, 5),
    padding=st.integers(0, 2),
    seed=st.integers(0, 1000),
)
def test_any_ragged_batch_matches_the_oracle(kind, lengths, blank, padding, seed):
    case = make_case(kind, *zip(*lengths, strict=True), blank, seed, padding)
    assert_results_close(compute_actual(case, blank=blank), compute_expected(case, blank=blank))


@pytest.mark.parametrize("gap", [40, 46, 200, 5000])
def test_additive_loss_is_exact_when_the_normalizer_underflows(gap):
    case = make_case("additive")
    encoder, predictor = case.variables
    encoder[:, ::2, 1] += gap
    predictor[:, :, 2] += gap
    assert_results_close(compute_actual(case), compute_expected(case), atol=1e-4 + gap * 1e-6)


@pytest.mark.parametrize("module", [additive, from_logits, joiner, keras_loss])
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed
