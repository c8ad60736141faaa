import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_rnnt.alignment import TOPOLOGIES, best_path, count, iterate, log_probability, occupancy
from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.trellis import Band, find_viterbi_path
from tf_rnnt.errors import InputError

KNOWN_LOGITS = np.array(
    [
        [[0.1, 0.6, 0.1, 0.1, 0.1], [0.1, 0.1, 0.6, 0.1, 0.1], [0.1, 0.1, 0.2, 0.8, 0.1]],
        [[0.1, 0.6, 0.1, 0.1, 0.1], [0.1, 0.1, 0.2, 0.1, 0.1], [0.7, 0.1, 0.2, 0.1, 0.1]],
    ]
)


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def get_log_probs_shape(labels, frame_count, topology, vocab_size):
    return (
        (frame_count, len(labels) + 1, vocab_size)
        if topology in ("rnnt", "monotonic")
        else (frame_count, vocab_size)
    )


def score_alignment(alignment, log_probs, topology):
    """Return the log score of `alignment`, its labels' frame indices and its occupancy cells."""
    frame, previous, score, emitted_at, cells = 0, None, 0.0, [], []
    for symbol in alignment:
        score += (
            log_probs[frame, len(emitted_at), symbol] if log_probs.ndim == 3 else log_probs[frame, symbol]
        )
        if symbol != 0 and (log_probs.ndim == 3 or symbol != previous):
            emitted_at.append(frame)
        cells.append(("label", frame, len(emitted_at) - 1) if symbol else ("blank", frame, len(emitted_at)))
        frame += symbol == 0 or topology != "rnnt"
        previous = symbol
    return score, tuple(emitted_at), cells


@pytest.mark.parametrize(("blank", "loss"), [(0, 4.4956667738), (4, 5.0956667738)])
def test_known_losses(blank, loss):
    assert -log_probability([1, 2], log_softmax(KNOWN_LOGITS), "rnnt", blank=blank) == pytest.approx(loss)


@pytest.mark.parametrize(
    ("frame_count", "label_count", "loss"),
    [(10, 2, 12.6281991482), (2, 5, 7.9123010586), (3, 0, 4.1588830834)],
)
def test_known_losses_of_constant_logits(frame_count, label_count, loss):
    log_probs = log_softmax(np.zeros((frame_count, label_count + 1, 4)))
    assert -log_probability([1] * label_count, log_probs, "rnnt") == pytest.approx(loss)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@settings(derandomize=True, deadline=None)
@given(
    labels=st.lists(st.integers(1, 3), max_size=4),
    frame_count=st.integers(0, 6),
    scale=st.sampled_from([1, 10_000]),
    masked_fraction=st.sampled_from([0, 0.15]),
    seed=st.integers(0, 99),
)
def test_scores_match_a_sum_over_every_alignment(topology, labels, frame_count, scale, masked_fraction, seed):
    rng = np.random.default_rng(seed)
    log_probs = log_softmax(scale * rng.normal(size=get_log_probs_shape(labels, frame_count, topology, 4)))
    log_probs[rng.random(log_probs.shape) < masked_fraction] = -np.inf
    scored_alignments = {
        path: score_alignment(path, log_probs, topology) for path in iterate(labels, frame_count, topology)
    }
    scores = [score for score, _, _ in scored_alignments.values()]
    total = np.logaddexp.reduce(scores)

    assert log_probability(labels, log_probs, topology) == pytest.approx(total)
    if total == -np.inf:
        for function in (best_path, occupancy):
            with pytest.raises(
                InputError, match="has probability 0" if scored_alignments else "there is no alignment"
            ):
                function(labels, log_probs, topology)
        return

    best = best_path(labels, log_probs, topology)
    score, emitted_at, _ = scored_alignments[best.alignment]
    assert (best.log_probability, score) == pytest.approx((max(scores), max(scores)))
    assert best.emitted_at == emitted_at

    expected = {
        "blank": np.zeros((frame_count, len(labels) + 1)),
        "label": np.zeros((frame_count, len(labels))),
    }
    for score, _, cells in scored_alignments.values():
        for kind, frame, position in cells:
            expected[kind][frame, position] += np.exp(score - total)
    for kind, actual in occupancy(labels, log_probs, topology)._asdict().items():
        np.testing.assert_allclose(actual, expected[kind], atol=1e-9)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_unit_scores_sum_to_the_count_on_a_long_lattice(topology):
    labels = [1, 2, 3] * 50 if topology == "hmm" else [1, 2, 2] * 50
    log_probs = np.zeros(get_log_probs_shape(labels, 1500, topology, 4), np.float16)
    assert log_probability(labels, log_probs, topology) == pytest.approx(
        math.log(count(labels, 1500, topology))
    )


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("seed", range(5))
def test_banded_viterbi_finds_the_best_alignment_within_the_band(topology, seed):
    rng, labels = np.random.default_rng(seed), [1, 2, 3, 1]
    lattice = Lattice(labels, 8, topology)
    scores = rng.normal(size=(lattice.step_count, len(lattice.runs)))
    paths = np.array([lattice.parse_alignment(symbols, None) for symbols in iterate(labels, 8, topology)])
    positions = paths // 2
    bounding_positions = rng.choice(positions, 2)
    band = Band(bounding_positions.min(0), bounding_positions.max(0))
    paths = paths[((band.min_positions <= positions) & (positions <= band.max_positions)).all(1)]
    path_scores = scores[np.arange(lattice.step_count), paths].sum(1)

    band_scores = (row[2 * start :] for row, start in zip(scores, band.min_positions, strict=True))
    path, log_score = find_viterbi_path(lattice, band_scores, band)
    assert path.tolist() == paths[path_scores.argmax()].tolist()
    assert log_score == pytest.approx(path_scores.max())


def test_every_anti_diagonal_of_the_rnnt_lattice_has_total_occupancy_one():
    log_probs = log_softmax(np.random.default_rng(0).normal(size=(40, 13, 5)))
    blank, label = occupancy([1, 2, 3, 4] * 3, log_probs, "rnnt")
    nodes = blank + np.pad(label, [(0, 0), (0, 1)])
    diagonals = np.add.outer(np.arange(40), np.arange(13))
    np.testing.assert_allclose(np.bincount(diagonals.ravel(), nodes.ravel()), 1)


def test_a_vocabulary_names_the_columns():
    log_probs = log_softmax(KNOWN_LOGITS)
    by_id = best_path([1, 2], log_probs, "rnnt", blank=4)
    by_name = best_path("ab", log_probs, "rnnt", vocabulary="xaby_")
    assert by_name == ("".join("xaby_"[symbol] for symbol in by_id.alignment), *by_id[1:])
    assert best_path([], np.zeros((2, 2)), "ctc", vocabulary=["he", "_"]).alignment == ("_", "_")


@pytest.mark.parametrize(
    ("labels", "log_probs", "topology", "options", "message"),
    [
        ([1], np.zeros((4, 3)), "rnnt", {}, r"must be \[frames, 2, symbols\].* got \[4, 3\]"),
        ([1], np.zeros((4, 2, 3)), "ctc", {}, r"must be \[frames, symbols\]"),
        ([1], np.full((4, 3), np.nan), "ctc", {}, "NaN"),
        ([1], [["a", "b"]], "ctc", {}, "real numbers"),
        ([3], np.zeros((4, 3)), "ctc", {}, "3 is not among the 3 columns"),
        ([-1], np.zeros((4, 3)), "hmm", {}, "-1 is not among"),
        ([1], np.zeros((4, 3)), "ctc", {"blank": 3}, "3 is not among"),
        ([0], np.zeros((4, 3)), "ctc", {}, "labels must not contain the blank"),
        ("a", np.zeros((4, 3)), "ctc", {}, "vocabulary="),
        ("a", np.zeros((4, 3)), "ctc", {"vocabulary": "_aa"}, "3 distinct symbols.*got 3, of which 2"),
    ],
)
def test_invalid_arguments_raise(labels, log_probs, topology, options, message):
    with pytest.raises(InputError, match=message):
        log_probability(labels, log_probs, topology, **options)
