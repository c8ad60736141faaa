from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.holdout import apply_hold_out, choose_hold_out, find_untrained_words, hold_out


def make_corpus(sizes):
    return [
        Utterance(Path(f"{speaker}-{number}.wav"), "", speaker=str(speaker))
        for speaker, size in enumerate(sizes)
        for number in range(size)
    ]


def get_speakers(utterances):
    return {utterance.speaker for utterance in utterances}


@given(st.lists(st.integers(1, 20), min_size=30, max_size=60), st.integers(0, 9))
def test_split_by_speaker_is_independent_of_location_and_order(sizes, seed):
    utterances = make_corpus([5 + size for size in sizes])
    train, valid = hold_out(utterances, seed=seed)
    assert Counter(train + valid) == Counter(utterances)
    assert not get_speakers(train) & get_speakers(valid)
    assert len(utterances) // 20 <= len(valid) <= len(utterances) / 5

    moved = [replace(item, audio="elsewhere" / item.audio) for item in utterances]
    Random(seed).shuffle(moved)
    assert get_speakers(hold_out(moved, seed=seed)[1]) == get_speakers(valid)


def test_split_depends_on_the_seed_and_is_stable_as_the_corpus_grows():
    first, other, larger = (
        get_speakers(hold_out(make_corpus([2] * count), seed=seed)[1])
        for count, seed in ((400, 0), (400, 1), (420, 0))
    )
    assert len(first & other) < 5
    assert len(first & larger) > 15


def test_split_falls_back_to_recordings_and_then_to_utterances():
    segments = [Utterance(Path(f"{index // 5}.wav"), "", 1, index, speaker="ann") for index in range(200)]
    train, valid = hold_out(segments)
    assert len(valid) == 10
    assert not {item.audio for item in train} & {item.audio for item in valid}
    assert len(hold_out([replace(item, audio=Path("a.wav")) for item in segments])[1]) == 10


WORDS = ["yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"]


def make_commands(speakers, root=Path("corpus")):
    return [Utterance(root / speaker / f"{word}.flac", word) for speaker in speakers for word in WORDS]


@pytest.mark.parametrize("speakers", [["ann", "bob"], ["", "ann", "bob", "cy/ann"], [*"abcdefghijkl"]])
@given(seed=st.integers(0, 999))
def test_files_of_one_name_are_different_recordings_and_every_word_is_trained(speakers, seed):
    utterances = make_commands(speakers)
    train, valid = hold_out(utterances, seed=seed)
    assert len(valid) == len(utterances) // 20
    assert {item.text for item in train} == set(WORDS)

    moved = make_commands(speakers, Path("/mnt/other name"))
    Random(seed).shuffle(moved)
    assert {item.audio.relative_to("/mnt/other name") for item in hold_out(moved, seed=seed)[1]} == {
        item.audio.relative_to("corpus") for item in valid
    }


@given(st.integers(0, 999))
def test_word_with_one_long_recording_is_trained(seed):
    utterances = [Utterance(Path(f"{word}.wav"), word, 1, start) for word in WORDS for start in range(8)]
    train, valid = hold_out(utterances, seed=seed)
    assert (len(valid), {item.text for item in train}) == (4, set(WORDS))


@given(st.integers(0, 999))
def test_only_example_of_a_character_is_trained(seed):
    texts = [f"{chr(0x4E00 + index) if index % 2 else ''} word{index}" for index in range(40)]
    train, valid = hold_out([Utterance(Path(f"{text}.wav"), text) for text in texts], seed=seed)
    assert len(valid) == 2
    assert set("".join(item.text for item in train)) == set("".join(texts))


def test_all_paths_of_a_file_are_one_recording(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "links").mkdir()
    utterances = []
    for index in range(20):
        path, link = write(f"audio/{index}.wav", 0.1), tmp_path / f"links/other-{index}.wav"
        link.symlink_to(path)
        spellings = path, link, Path("audio", path.name), Path("links/../audio", path.name)
        utterances += [Utterance(spelling, "", 1, start) for start, spelling in enumerate(spellings)]
    for seed in range(5):
        valid = hold_out(utterances, seed=seed)[1]
        assert (len(valid), len({item.audio.resolve() for item in valid})) == (4, 1)


@pytest.mark.parametrize("seed", range(5))
def test_all_spellings_of_a_speaker_are_one_group(seed):
    spellings = ["Ren\u00e9e {}", "rene\u0301e {} ", " REN\u00c9E\u00a0{}", "Ren\u00e9e  {}\u200b"]
    utterances = [
        Utterance(Path(f"{number}/{index}.wav"), "", speaker=spelling.format(number))
        for number in range(20)
        for index, spelling in enumerate(spellings)
    ]
    valid = hold_out(utterances, seed=seed)[1]
    assert (len(valid), len({item.audio.parent for item in valid})) == (4, 1)


def test_stored_hold_out_selects_the_same_speakers_after_an_edit():
    choice, (_, valid) = choose_hold_out(make_corpus([2] * 100))
    assert get_speakers(apply_hold_out(make_corpus([3] * 300), choice)[1]) == get_speakers(valid)


def test_legacy_algorithm_reproduces_the_first_release():
    """The expected values are those that version 0.1.0 returns."""
    train, valid = choose_hold_out(make_commands(["ann", "bob", "cy"]), legacy=True)[1]
    assert find_untrained_words(train, valid) == ["right"]
    named = [replace(item, speaker=f"Speaker {item.speaker}") for item in make_corpus([2] * 40)]
    assert get_speakers(choose_hold_out(named, legacy=True)[1][1]) == {"Speaker 13", "Speaker 37"}


def test_hold_out_size_is_zero_for_a_tiny_corpus_and_capped_for_a_large_one():
    assert hold_out(make_corpus([1] * 19)) == (make_corpus([1] * 19), [])
    assert len(hold_out(make_corpus([10] * 500), max_count=100)[1]) == 100
    assert len(hold_out(make_corpus([500] * 10), max_count=100)[1]) == 100  # part of one speaker
