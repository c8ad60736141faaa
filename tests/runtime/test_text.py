import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_rnnt.decoding.emissions import Emission
from tf_rnnt.runtime.result import Result, TextCache
from tf_rnnt.text.error_rates import ErrorCounts
from tf_rnnt.text.normalization import (
    VocabularyNormalizer,
    count_unspaced_characters,
    normalize,
    remove_optional_spaces,
)

SYMBOL_TEXTS = st.text("aB15  '\"(&%#/@$.,:-*!\u2013\u2032\u066b\uff0c\uff05\uff0e\u8bed", max_size=12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  Hello,\tWORLD!\n", "hello world"),
        ("'Don\u2019t,' the boys' dog said", "don't the boys dog said"),
        ("twenty-two", "twenty two"),
        ("Cafe\u0301 \ufb01n\u00adal", "caf\u00e9 final"),
        ("\u0130zmir Straße", "izmir straße"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("น้ำ ทำงาน", "น้ำ ทำงาน"),
        ("你好\uff0c世界。", "你好 世界"),
        ("Ni\u030c ha\u030co, Xi\u2019an! lü4", "nǐ hǎo xi'an lü4"),
        ("क्\u200dष ज़रा", "क्\u200dष ज़रा"),
        ("չե\u055eն", "չեն"),
        ("צה\u05f4ל ג\u05f3ל", "צהל ג'ל"),
    ],
)
def test_normalisation(text, expected):
    assert normalize(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *["rock & roll", "at&t's", "c#", "#1", "@ann", "km/h", "§ 12", "50%", "5 ‰", "$5", "c++"],
        *["1,000", "3.5", "1.000,50", "10:30", "1/2", "3-4", "2*3", "v1.2.3", "5\u203210\u2033", "1'000"],
        *["-5", ".5", "-.5", "$.50", "-$5", "x=-1", "是-5度", "٣\u066b٤\u066a", "٢\u066c٣٣٣", "३.५"],
    ],
)
def test_spoken_symbols_and_number_marks_are_kept(text):
    assert normalize(text) == text
    assert normalize(f'Say: ("{text.upper()}"), {text}.') == f"say {text} {text}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It costs 5.", "it costs 5"),
        ("1, 2: 3 - 4", "1 2 3 4"),
        ("No.5, COVID-19, a 5-day week", "no 5 covid 19 a 5 day week"),
        ("well...5, wait--6, 7\u20148", "well 5 wait 6 7 8"),
        ("(555)-1234 50%-60%", "555 1234 50% 60%"),
        ("कोरोना-19", "कोरोना 19"),
        ("*laughs* _yes_", "laughs yes"),
        ("3\u20134 \u20135", "3-4 -5"),
        ("\uff11\uff0c\uff10\uff10\uff10\uff0e\uff15\uff05 \uff06 \ufe6a", "1,000.5% & %"),
        ("在2019\uff0c2020年\uff0e5个", "在2019 2020年 5个"),
    ],
)
def test_sentence_punctuation_next_to_digits_is_removed(text, expected):
    assert normalize(text) == expected


@settings(max_examples=500)
@given(SYMBOL_TEXTS)
def test_normalisation_is_idempotent_and_independent_for_each_word(text):
    normalized = normalize(text)
    assert normalize(normalized) == normalized
    assert " ".join(map(normalize, text.split())).split() == normalized.split()


@settings(max_examples=500)
@given(SYMBOL_TEXTS)
def test_a_vocabulary_without_punctuation_gets_a_word_break_for_each_mark(text):
    characters = unicodedata.normalize("NFKC", text).lower()
    spaced = "".join(" " if unicodedata.category(c)[0] == "P" and c != "'" else c for c in characters)
    expected = re.findall(r"[^ ']+(?:'[^ ']+)*", spaced)
    assert VocabularyNormalizer([*"ab15'$语"], False).normalize(text).split() == expected


def test_only_a_mark_without_a_token_is_replaced_and_it_is_logged_once(caplog):
    normalizer = VocabularyNormalizer([".", "</s>"], False)
    assert [normalizer.normalize(text) for text in ("3.5 km/h", "1/2")] == ["3.5 km h", "1 2"]
    (message,) = caplog.messages
    assert "no token for '/', as in '3.5 km/h'" in message


@pytest.mark.parametrize(
    ("reference", "hypothesis", "word_errors"),
    [
        ("50%", "50", 1),
        ("3.5", "3 5", 2),
        ("-5", "5", 1),
        ("rock & roll", "rock roll", 1),
        ("3.5.", "3.5", 0),
    ],
)
def test_a_missing_symbol_is_scored_as_an_error(reference, hypothesis, word_errors):
    assert ErrorCounts().add(reference, hypothesis)[0] == word_errors


@pytest.mark.parametrize(
    ("text", "expected", "count"),
    [
        ("你好 世界 ok 吗", "你好世界ok吗", 5),
        ("น้ำ ทำงาน", "น้ำทำงาน", 8),
        ("これは ペン", "これはペン", 5),
        ("ni3 hao3", "ni3 hao3", 0),
        ("नमस्ते दुनिया", "नमस्ते दुनिया", 0),
        ("안녕 세상", "안녕 세상", 0),
    ],
)
def test_spaces_count_only_in_scripts_that_need_them(text, expected, count):
    assert (remove_optional_spaces(text), count_unspaced_characters(text)) == (expected, count)


def test_case_and_punctuation_can_be_kept():
    assert normalize(" Hello,  Cafe\u0301! ", keep_case_and_punctuation=True) == "Hello, Caf\u00e9!"


@settings(max_examples=300)
@given(st.text(), st.booleans())
def test_normalisation_of_any_text_is_idempotent(text, keep):
    assert normalize(normalize(text, keep), keep) == normalize(text, keep)


@settings(max_examples=200)
@given(st.lists(st.integers(0, 3), max_size=12), st.lists(st.integers(0, 12), max_size=6))
def test_cached_partial_texts_match_their_words_in_any_read_order(tokens, counts):
    pieces, text_cache = ["\u2581", "\u2581a", "b", "cd"], TextCache()
    emissions = [Emission(token, 0) for token in tokens]
    for count in counts:
        result = Result(emissions[:count], emissions[count : count + 2], pieces, 0.04, 1.0, text_cache)
        assert result.text == " ".join(word.text for word in result.words)


def test_errors_are_summed_over_utterances():
    error_counts = ErrorCounts()
    error_counts.add("The cat sat.", "the bat sat down")  # a substitution and an insertion
    error_counts.add("go", "")
    assert (error_counts.wer, error_counts.cer) == (3 / 4, (1 + 5 + 2) / 13)
