"""The band, and the pruned loss within it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.loss.cases import assert_results_close, compute_actual, compute_expected, make_case
from tf_rnnt.errors import InputError
from tf_rnnt.loss import additive_loss_and_band, additive_rnnt_loss


def test_pruned_loss_sums_the_alignments_within_the_band():
    case = make_case("pruned", (10, 8), (6, 4))
    starts = np.array([[0, 0, 1, 1, 3, 3, 3, 4, 4, 4], [0, 0, 0, 1, 2, 2, 2, 2, 2, 2]])[:, :, None]
    allowed = (starts <= np.arange(7)) & (np.arange(7) < starts + 3)
    assert_results_close(
        compute_actual(case, band=starts + np.arange(3)), compute_expected(case, allowed=allowed)
    )


def test_a_band_wider_than_the_labels_gives_the_exact_loss():
    additive, pruned = make_case("additive"), make_case("pruned")
    loss, band = additive_loss_and_band(*additive.variables, *additive.targets, width=50)
    assert band.shape == (3, 9, 6) and band.dtype == np.int32
    np.testing.assert_array_equal(loss, additive_rnnt_loss(*additive.variables, *additive.targets))
    assert_results_close(compute_actual(pruned, band=band), compute_expected(pruned))


def test_band_follows_a_confident_alignment():
    emission_frames = [0, 0, 9, 9, 10, 10, 15, 19]
    labels, frame = np.arange(1, 9), np.arange(20)
    encoder, predictor = np.zeros([1, 20, 9], np.float32), np.zeros([1, 9, 9], np.float32)
    encoder[0, :, 1:] = np.where(frame[:, None] == emission_frames, 20, -20)
    predictor[0, :, 1:] = np.where(np.arange(9)[:, None] == labels - 1, 0, -40)
    case = make_case("pruned", (20,), (8,))
    case.variables, case.labels = (
        [encoder, predictor, np.eye(9, dtype="f"), np.zeros(9, "f")],
        labels[None],
    )
    loss, band = additive_loss_and_band(encoder, predictor, *case.targets, width=3)
    assert loss[0] < 1e-3
    assert compute_actual(case, band=band, activation="linear")[0][0] < 1e-3


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    lengths=st.lists(st.tuples(st.integers(1, 12), st.integers(0, 25)), min_size=1, max_size=4),
    width=st.sampled_from([2, 5]),
    topology=st.sampled_from(["rnnt", "monotonic"]),
    logit_scale=st.sampled_from([0, 1, 30]),
    seed=st.integers(0, 1000),
)
def test_band_always_contains_an_alignment(lengths, width, topology, logit_scale, seed):
    """Also with far more labels than frames, or none."""
    logit_lengths, label_lengths = np.transpose(lengths)
    additive, pruned = (
        make_case(kind, logit_lengths, label_lengths, seed=seed) for kind in ("additive", "pruned")
    )
    logits = [logit_scale * array for array in additive.variables]
    _, band = additive_loss_and_band(*logits, *additive.targets, width=width, topology=topology)
    assert np.min(band) == 0 and np.max(band) <= label_lengths.max()
    assert (np.diff(band, axis=1) >= 0).all() and (np.diff(band, axis=2) == 1).all()

    results = compute_actual(pruned, band=band, topology=topology)
    assert all(np.isfinite(array).all() for array in results)
    # Fewer alignments can only raise the loss. A band with none would give 0.
    assert (results[0] >= compute_actual(pruned, topology=topology)[0] * (1 - 1e-5)).all()


def test_width_below_two_raises():
    case = make_case("additive")
    with pytest.raises(InputError, match="width must be at least 2"):
        additive_loss_and_band(*case.variables, *case.targets, width=1)
