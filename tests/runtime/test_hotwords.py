import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.runtime.scripted import MODEL, PIECES, recognize_script
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.graves import GravesSearch
from tf_rnnt.decoding.hotword_list import parse_hotword, read_phrases
from tf_rnnt.decoding.hotwords import Hotwords, HotwordState
from tf_rnnt.errors import InputError

WORDS = st.text("ab", min_size=1, max_size=2)
PHRASES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)


def get_scores(phrases, pieces):
    """Return the committed and optimistic scores after the tokens `pieces`, at a default weight of 1."""
    hotwords, match = Hotwords(phrases, ["<blank>", *pieces], weight=1), HotwordState()
    for token in range(len(pieces)):
        match = hotwords.advance(match, token + 1)
    return hotwords.get_committed_score(match), hotwords.get_optimistic_score(match)


@pytest.mark.parametrize(
    ("phrases", "pieces", "expected"),
    [
        (["Ann"], ["▁a", "nn"], (3, 3)),
        (["Ann"], ["▁a", "nn", "ual"], (0, 0)),
        (["Ann"], ["▁jo", "ann"], (0, 0)),
        (["new york"], ["▁New", ",", "▁", "▁yo", "▁rk"], (0, 0)),
        (["new york"], ["▁rk", "▁New", ",", "▁", "▁yo"], (0, 5)),
        (["New-York", "new york city"], ["▁new", "▁york", "▁city", "."], (11, 11)),
        (["a a b"], ["▁a", "▁a", "▁a", "▁b"], (3, 3)),
        (["O\u2019Neil"], ["▁O", "'", "neil"], (6, 6)),
        (["北京"], ["▁我", "在北", "京的"], (2, 2)),
        (["AT&T"], ["▁at", "▁t"], (3, 3)),
        (["R&D's"], ["▁r", "▁d", "'s"], (4, 4)),
        (["AT&T"], ["▁at", "&", "t"], (4, 4)),
        (["C#"], ["#", "▁c"], (0, 1)),
        (["50", "3.5"], ["▁50%", "▁3", ".", "5"], (4, 4)),
        (["ann :2.5", "bo"], ["▁ann", "▁bo"], (9.5, 9.5)),
        (["ann :3", "Ann :2", "ann :0"], ["▁ann"], (9, 9)),
        (["ann :0", "ann :3", "anna"], ["▁an"], (0, 6)),
        (["ann :0"], ["▁ann"], (0, 0)),
        (["new york :2", "york :3", "new"], ["▁new", "▁york"], (18, 18)),
        (["new york :2", "york :3", "new"], ["rk", "▁new", "▁yo"], (3, 12)),
    ],
)
def test_committed_and_optimistic_scores(phrases, pieces, expected):
    assert get_scores(phrases, pieces) == expected


@settings(max_examples=300)
@given(st.lists(st.tuples(PHRASES, st.integers(0, 4)), min_size=1, max_size=4), st.lists(WORDS, max_size=8))
def test_each_letter_scores_the_highest_weight_that_covers_it(weighted_phrases, words):
    text = f" {' '.join(words)} "
    expected = [0] * len(text)
    for phrase, weight in weighted_phrases:
        for occurrence in re.finditer(f"(?= ({phrase}) )", text):
            for index in range(*occurrence.span(1)):
                expected[index] = max(expected[index], weight * (text[index] != " "))
    entries = [f"{phrase} :{weight}" for phrase, weight in weighted_phrases]
    assert get_scores(entries, ["abab", *text])[0] == sum(expected)
    assert get_scores(entries, ["abab", *text[:-1]])[0] == sum(expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("SMYTH :1.0\r\nSMITH :0.1\r\n", "smyth"),
        ("SMYTH :1.0\nSMITH :3.0", "smith"),
        ("SMYTH :0.2", "smith"),
        ("smith, smyth :2,5", "smyth"),
    ],
)
def test_the_weights_in_a_file_decide_between_phrases(tmp_path, content, expected):
    (tmp_path / "names.txt").write_text(content)
    search = BeamSearch(MODEL, 4, hotwords=Hotwords(read_phrases(tmp_path / "names.txt"), PIECES))
    assert recognize_script(search, " sm", {"i": 0.9, "y": 0.1}, "th").text == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *[
            (line, [("GO ON", 2.5)])
            for line in [
                *["GO ON :2.5", "GO ON:2.5", "GO ON: 2.5", "GO ON : 2,5", "GO ON\t:2.5", "GO ON;:2,5"],
                *['"GO ON :2,5"', "GO ON\uff1a\uff12\uff0e\uff15", "GO ON\u00a0:25e-1 ", "▁G O ▁ON :2.5"],
                *["GO ON :2.5 #0.35 @proceed", "GO ON #0.35 :2.5", "GO ON\t:2.5\t#0.3", "GO ON :2.5 @go"],
            ]
        ],
        ("GO ON #0.35, GO ON @GO_ON", [("GO ON", None)] * 2),
        ("a :2,b :3,5; c: 4", [("a", 2), ("b", 3.5), ("c", 4)]),
        ("route 66 :2, 10:30 :3", [("route 66", 2), ("10:30", 3)]),
        *[
            (line, [(line, None)])
            for line in ["10:30", "3 : 1", "Apollo: 13", "re:invent", "1,000 miles", "room #1", "ask @ann"]
        ],
    ],
)
def test_entries_are_parsed(tmp_path, line, expected):
    (tmp_path / "names.txt").write_text(line, "utf-8")
    assert [parse_hotword(entry) for entry in read_phrases(tmp_path / "names.txt")] == expected


@pytest.mark.parametrize(
    "entry", ["a :high", "a :-1", "a:-1", "a :nan", "a :101", "a :1e999", "a :", ":2", "a :2 b", "b 747:2.5"]
)
def test_an_invalid_weight_is_refused_with_its_line(tmp_path, entry):
    with pytest.raises(InputError, match=f"{entry}'"):
        Hotwords(["fine", entry], PIECES)
    (tmp_path / "names.txt").write_text(f"fine :2\n\n{entry}\n")
    with pytest.raises(InputError, match=f"names.txt, line 3: .*{entry}'"):
        read_phrases(tmp_path / "names.txt")


def test_a_symbol_without_a_token_is_logged(caplog):
    Hotwords(["AT&T", "%"], PIECES)
    assert caplog.messages == [
        "The model cannot spell these hotwords: '%' (no '%')",
        "The model has no token for a symbol, and so matches 'AT&T' as 'at t'",
    ]


@pytest.mark.parametrize("search_class", [BeamSearch, GravesSearch])
@pytest.mark.parametrize(
    ("ending", "expected"),
    [("th", "smyth"), ("th.............. x", "smyth x"), ("t", "smit"), ("thy", "smithy")],
)
def test_a_hotword_changes_the_text_only_if_it_is_completed(search_class, ending, expected):
    search = search_class(MODEL, 4, hotwords=Hotwords(["Smyth"], PIECES, weight=1))
    assert recognize_script(search, " sm", {"i": 0.9, "y": 0.1}, ending).text == expected


def test_revoking_a_large_bonus_deletes_no_words():
    search = BeamSearch(MODEL, 2, hotwords=Hotwords(["international business"], PIECES, weight=3))
    uncertain_frames = ({letter: 0.99, ".": 0.01} for letter in "travel")
    assert recognize_script(search, " international ", *uncertain_frames).text == "international travel"


def test_a_phrase_that_the_model_cannot_spell_is_logged(caplog):
    Hotwords(["fine", "R2-D2"], PIECES)
    assert caplog.messages == ["The model cannot spell these hotwords: 'R2-D2' (no '2')"]


@pytest.mark.parametrize(
    ("phrases", "message"), [(["a"] * 20_001, "more than 20,000"), (["ab " * 40], "each line")]
)
def test_phrase_count_and_length_are_limited(tmp_path, phrases, message):
    with pytest.raises(InputError, match=message):
        Hotwords(phrases, PIECES)
    (tmp_path / "names.txt").write_text("\n".join(phrases))
    with pytest.raises(InputError, match=f"names.txt, line .*{message}"):
        read_phrases(tmp_path / "names.txt")


def test_commas_of_other_scripts_separate_phrases(tmp_path):
    (tmp_path / "names.txt").write_text("北京\uff0c南京、上海\uff1bدبي\u060cمسقط", "utf-8")
    assert read_phrases(tmp_path / "names.txt") == ["北京", "南京", "上海", "دبي", "مسقط"]
