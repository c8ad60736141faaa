"""Endpoints and n-best lists, on scripted speech."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.scripted import FRAME_SAMPLES, MODEL, create_audio, recognize_script
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.graves import GravesSearch
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.runtime.stream import Stream

BEAMS = {"beam": lambda: BeamSearch(MODEL, 4), "graves": lambda: GravesSearch(MODEL, 4)}
SEARCHES = {"greedy": lambda: GreedySearch(MODEL), **BEAMS}
parametrize_searches = pytest.mark.parametrize("make_search", SEARCHES.values(), ids=SEARCHES)


@parametrize_searches
def test_a_segment_is_final_as_soon_as_its_pause_is_over(make_search):
    stream = Stream(MODEL, make_search())
    result = stream.accept(create_audio(" go on", "." * 5, " ", "." * 5))
    assert (result.segments, result.partial) == ([], "go on")
    result = stream.accept(create_audio("."))
    assert ([segment[:3] for segment in result.new_segments], result.partial) == ([("go on", 0.1, 0.6)], "")
    result = stream.accept(create_audio("now"))
    assert (result.new_segments, result.partial, result.text) == ([], "now", "go on now")
    result = stream.finish()
    assert [segment.text for segment in result.new_segments] == ["now"]
    assert [segment.text for segment in result.segments] == ["go on", "now"]


@parametrize_searches
@given(
    pauses=st.lists(st.integers(0, 30), min_size=1, max_size=6),
    split_indices=st.lists(st.integers(0, 200_000)),
)
def test_no_token_is_lost_at_an_endpoint(make_search, pauses, split_indices):
    stream, reported = Stream(MODEL, make_search()), []
    for block in np.split(create_audio(*("." * pause + " ab" for pause in pauses)), sorted(split_indices)):
        reported += stream.accept(block).new_segments
    result = stream.finish()
    assert [*reported, *result.new_segments] == result.segments
    assert [word for segment in result.segments for word in segment.words] == result.words
    assert result.text.split() == ["ab"] * len(pauses)
    assert len(result.segments) == 1 + sum(pause + 1 >= 12 for pause in pauses[1:])


@parametrize_searches
def test_continues_word_marks_an_endpoint_inside_a_word(make_search):
    result = recognize_script(make_search(), " go", "." * 30, "at", "." * 30, " on ", "." * 30, "up")
    expected = [("go", False), ("at", True), ("on", False), ("up", False)]
    assert [(segment.text, segment.continues_word) for segment in result.segments] == expected
    assert result.text == "goat on up"


def test_a_hypothesis_that_has_started_the_next_word_survives_the_endpoint():
    next_word = {".": 0.45, "b": 0.35, "c": 0.2}
    assert recognize_script(BeamSearch(MODEL, 4), " a ", "." * 10, next_word, next_word, "e").text == "a be"


@parametrize_searches
def test_continuous_speech_is_split_between_words(make_search):
    segments = recognize_script(make_search(), " abcdef" * 70).segments
    assert [len(segment.words) for segment in segments] == [29, 29, 12]
    assert {word.text for segment in segments for word in segment.words} == {"abcdef"}


@pytest.mark.parametrize("make_search", BEAMS.values(), ids=BEAMS)
def test_an_nbest_list_can_differ_anywhere(make_search):
    parts = " ", {"c": 0.7, "b": 0.3}, "at", " x" * 30, "." * 40, " ", {"u": 0.9, ".": 0.1}, "p"
    nbest = recognize_script(make_search(), *parts).nbest
    assert [alternative.text.replace(" x", "") for alternative in nbest] == ["cat up", "bat up", "cat p"]
    assert [alternative.words[-1].start for alternative in nbest] == [10.5, 10.5, 10.6]
    assert [alternative.score for alternative in nbest] == sorted(
        (alternative.score for alternative in nbest), reverse=True
    )


def test_nbest_scores_are_log_probabilities():
    nbest = recognize_script(BeamSearch(MODEL, 4), " ", {"c": 0.7, "b": 0.3}, "at", "." * 40).nbest
    assert {alternative.text: np.exp(alternative.score) for alternative in nbest} == pytest.approx(
        {"cat": 0.7, "bat": 0.3}
    )


@parametrize_searches
@pytest.mark.parametrize("probability", [0.01, 0.1, 0.3])
def test_a_minute_of_constant_low_token_probability_gives_no_text(make_search, probability):
    search = make_search()
    search.advance(np.tile(create_audio({".": 1 - probability, "e": probability})[:32], (600, 1)))
    assert recognize_script(search, ".").text == ""


@parametrize_searches
def test_frame_indices_do_not_overflow_32_bits(make_search):
    search, frame_index = make_search(), 2**32  # months of audio
    search.committed_frames = search._frame = frame_index
    search.advance(create_audio(" a", "." * 30).reshape(-1, FRAME_SAMPLES)[:, :32])
    assert [emission.frame for emission in search.emissions] == [frame_index, frame_index + 1]
