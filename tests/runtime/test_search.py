"""The searches on table-driven models, small enough to enumerate every alignment."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.runtime.scripted import Graph
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.emissions import get_tokens
from tf_rnnt.decoding.graves import GravesSearch
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.manifest import Manifest

V, MAX_SYMBOLS = 3, 2
TOPOLOGIES = st.sampled_from(["rnnt", "monotonic", "ctc"])
BEAMS = st.sampled_from([BeamSearch, GravesSearch])
SEARCHES = [GreedySearch, lambda model: BeamSearch(model, 4), lambda model: GravesSearch(model, 4)]


def create_model(topology, table, max_symbols=MAX_SYMBOLS):
    """Logits are a frame plus `table[token before last, last token]`."""
    manifest = Manifest(
        streaming=True,
        topology=topology,
        step_samples=V,
        frame_samples=640,
        tail_samples=1,
        max_symbols_per_frame=max_symbols if topology == "rnnt" else 1,
        keep_case_and_punctuation=False,
        encoder_state={},
        predictor_state={"next_last": "last"},
    )

    def run_predictor(tokens, last):
        return {"predicted": table[last.astype(int), tokens], "next_last": tokens.astype(np.float32)}

    return InferenceModel(
        manifest,
        ["<blank>", "a", "b"],
        Graph(lambda samples: {"encoded": samples[None]}, samples=(1, V)),
        Graph(run_predictor, tokens=(2,), last=(2,)),
        Graph(lambda encoded, predicted: {"logits": encoded + predicted}, encoded=(3, V), predicted=(3, V)),
    )


def create_random_case(seed, topology, frames):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 1.5, (frames, V)), rng.normal(0, 1.5, (V, V, V)) * (topology != "ctc")


def compute_probabilities(frame, table, text):
    weights = np.exp(frame + table[(0, 0, *text)[-2:]])
    return weights / weights.sum()


def enumerate_texts(topology, frames, table):
    """Return each text's probability, summed over all of its alignments."""
    arc_sequences = [(symbol,) for symbol in range(V)]
    if topology == "rnnt":
        arc_sequences = [
            (*run, 0) for count in range(MAX_SYMBOLS + 1) for run in itertools.product([1, 2], repeat=count)
        ]
    totals = defaultdict(float)
    for alignment in itertools.product(arc_sequences, repeat=len(frames)):
        text, probability, last = (), 1.0, 0
        for frame, symbols in zip(frames, alignment, strict=True):
            for symbol in symbols:
                probability *= compute_probabilities(frame, table, text)[symbol]
                text += (symbol,) if symbol and (topology != "ctc" or symbol != last) else ()
                last = symbol
        totals[text] += probability
    return totals


def run_search(search, *chunks):
    for frames in chunks:
        search.advance(frames)
    search.finish()
    return [(token, frame) for token, frame, _ in search.emissions]


@given(st.integers(0, 999), TOPOLOGIES)
def test_a_wide_beam_gives_every_text_its_probability(seed, topology):
    frames, table = create_random_case(seed, topology, 3)
    search = BeamSearch(create_model(topology, table), 500, margin=np.inf)
    search.advance(frames)
    ranked = {tuple(get_tokens(emissions)): np.exp(score) for score, emissions in search.rank_texts()}
    assert ranked == pytest.approx(enumerate_texts(topology, frames, table))
    assert list(ranked.values()) == sorted(ranked.values(), reverse=True)


@given(st.integers(0, 999), TOPOLOGIES)
def test_greedy_search_takes_the_argmax_at_each_step(seed, topology):
    frames, table = create_random_case(seed, topology, 20)
    expected, last = [], 0
    for index, frame in enumerate(frames):
        for _ in range(MAX_SYMBOLS if topology == "rnnt" else 1):
            symbol = compute_probabilities(frame, table, [token for token, _ in expected]).argmax()
            is_new, last = symbol and (topology != "ctc" or symbol != last), symbol
            if not is_new:
                break
            expected.append((symbol, index))
    assert run_search(GreedySearch(create_model(topology, table)), frames[:7], frames[7:]) == expected


@settings(max_examples=15)
@given(st.integers(0, 999), TOPOLOGIES, BEAMS, st.lists(st.integers(0, 300), max_size=5))
def test_beam_search_commits_in_order_for_any_chunking(seed, topology, search_class, split_indices):
    frames, table = create_random_case(seed, topology, 300)
    frames[100:160, 0] += 9  # a pause
    search, commit_points = search_class(create_model(topology, table), 4), []
    for chunk in np.split(frames, sorted(split_indices)):
        search.advance(chunk)
        commit_points.append((len(search.emissions), search.committed_frames))
    emissions = run_search(search)
    times = [frame for _, frame in emissions]
    assert emissions == run_search(search_class(create_model(topology, table), 4), frames)
    assume(len(times) > 1)
    assert times == sorted(times)
    assert commit_points[-1][1] >= 250
    assert all(
        min(times[count:], default=committed_frames) >= committed_frames
        for count, committed_frames in commit_points
    )


def compute_text_probability(text, frames, table):
    """The forward algorithm under RNN-T rules."""
    alpha = np.eye(len(text) + 1)[0]
    for frame in frames:
        rows = np.array([compute_probabilities(frame, table, text[:index]) for index in range(len(text) + 1)])
        for index, token in enumerate(text):
            alpha[index + 1] += alpha[index] * rows[index, token]
        alpha *= rows[:, 0]
    return alpha[-1]


@settings(max_examples=12)
@given(st.integers(0, 999), TOPOLOGIES)
def test_a_wide_graves_beam_finds_the_most_probable_text_and_its_probability(seed, topology):
    frames, table = create_random_case(seed, topology, 4)
    if topology == "rnnt":
        frames[:, 0] += 1
        short_texts = [text for length in range(8) for text in itertools.product([1, 2], repeat=length)]
        texts = {text: compute_text_probability(text, frames, table) for text in short_texts}
        assume(1 - sum(texts.values()) < max(texts.values()))  # so no longer text can be more probable
    else:
        texts = enumerate_texts(topology, frames, table)
    search = GravesSearch(
        create_model(topology, table, max_symbols=10), 200, margin=np.inf, normalize_length=False
    )
    search.advance(frames)
    score, emissions = search.rank_texts()[0]
    assert tuple(get_tokens(emissions)) == max(texts, key=texts.get)
    assert np.exp(score) == pytest.approx(max(texts.values()))


@given(st.integers(0, 999))
def test_graves_divides_each_score_by_its_length(seed):
    frames, table = create_random_case(seed, "monotonic", 4)
    frames[0] = [-9, 9, -9]
    search = GravesSearch(create_model("monotonic", table), 200, margin=np.inf)
    search.advance(frames)
    expected = {
        text: np.log(p) / max(len(text), 1) for text, p in enumerate_texts("monotonic", frames, table).items()
    }
    ranked = {tuple(get_tokens(emissions)): score for score, emissions in search.rank_texts()}
    assert ranked == pytest.approx(expected)
    assert [token for token, _ in run_search(search)] == list(max(expected, key=expected.get))


@pytest.mark.parametrize("make_search", SEARCHES)
def test_confidence_is_the_token_probability_given_no_blank(make_search):
    search = make_search(create_model("monotonic", np.zeros((V, V, V))))
    run_search(search, np.log([[0.2, 0.6, 0.2]]))
    assert list(search.emissions) == [(1, 0, pytest.approx(0.75))]


def test_a_tie_between_tokens_selects_the_lower_id():
    for make_search in SEARCHES:
        assert run_search(
            make_search(create_model("monotonic", np.zeros((V, V, V)))), np.log([[0.2, 0.4, 0.4]])
        ) == [(1, 0)]


@pytest.mark.parametrize("logits", [[-5.0, 5, -5], [-1e4, 0, 0]])
def test_greedy_search_advances_after_max_symbols_per_frame(logits):
    search = GreedySearch(create_model("rnnt", np.zeros((V, V, V))))
    expected = [(1, frame) for frame in range(100) for _ in range(MAX_SYMBOLS)]
    assert run_search(search, np.tile(logits, (100, 1))) == expected


@pytest.mark.parametrize("search_class", [BeamSearch, GravesSearch])
@pytest.mark.parametrize("logits", [[-5.0, 5, -5], [-1e4, 0, 0]])
def test_beam_search_expands_up_to_max_symbols_per_frame_if_blank_is_improbable(search_class, logits):
    search = search_class(create_model("rnnt", np.zeros((V, V, V))), 100)
    search.advance(np.tile(logits, (2, 1)))
    assert {len(emissions) for _, emissions in search.rank_texts()} == {*range(2 * MAX_SYMBOLS + 1)}


@pytest.mark.parametrize("search_class", [BeamSearch, GravesSearch])
def test_beam_search_terminates_with_tokens_if_blank_is_never_the_argmax(search_class):
    search = search_class(create_model("rnnt", np.zeros((V, V, V))), 4)
    assert 50 <= len(run_search(search, np.tile([-5.0, 5, -5], (100, 1)))) <= 100 * MAX_SYMBOLS
