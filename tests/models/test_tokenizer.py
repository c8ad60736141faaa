import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_rnnt import Tokenizer
from tf_rnnt.errors import InputError

TEXTS = ["the cat sat on the mat", "don't 你好", "नमस्ते"]
TOKENIZERS = [Tokenizer.from_texts(TEXTS, units=units) for units in ("characters", "sentencepiece")]


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@given(words=st.lists(st.sampled_from([*" ".join(TEXTS).split(), "tom", "好"])))
def test_text_round_trips_through_a_serialised_tokenizer(tokenizer, words):
    tokens = Tokenizer.from_config(tokenizer.get_config()).encode(" ".join(words).upper())
    assert 0 not in tokens
    assert tokenizer.decode(tokens) == " ".join(words)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_the_error_names_an_unknown_character(tokenizer):
    with pytest.raises(InputError, match="'z'"):
        tokenizer.encode("the zoo")


@pytest.mark.parametrize("units", ["characters", "sentencepiece"])
def test_a_stored_vocabulary_without_symbols_keeps_its_labels_and_warns(units, caplog):
    spaced = "rock roll 50 1 000 3 5"
    tokenizer = Tokenizer.from_config(Tokenizer.from_texts([spaced], units=units).get_config())
    assert tokenizer.encode("Rock & roll: 50%, 1,000, 3.5") == tokenizer.encode(spaced)
    assert [message.split("'")[1] for message in caplog.messages] == ["%", "&", ",", "."]


def test_a_vocabulary_that_keeps_punctuation_refuses_a_missing_symbol():
    with pytest.raises(InputError, match="'&'"):
        Tokenizer.from_texts(["R, D"], keep_case_and_punctuation=True).encode("R&D")


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_a_tokenizer_can_be_pickled_for_worker_processes(tokenizer):
    assert pickle.loads(pickle.dumps(tokenizer)).encode("the cat") == tokenizer.encode("the cat")


def test_sentencepiece_learns_one_token_for_a_frequent_word():
    assert len(TOKENIZERS[1].encode("the cat")) == 2


@pytest.mark.parametrize("units", ["characters", "sentencepiece"])
@pytest.mark.parametrize(
    "text",
    [
        "今天天气很好 𠮷野家",
        "nǐ hǎo xī'ān nǚ ér",
        "ni3 hao3 lü4 se4",
        "नमस्ते दुनिया क्षत्रिय हूँ क्\u200dष",
        "น้ำ ทำงาน ที่นี่ ก็ได้",
        "a <unk> b <blank>",
        "rock & roll 50% 1,000 3.5",
    ],
)
def test_text_of_any_script_round_trips(text, units):
    tokenizer = Tokenizer.from_config(
        Tokenizer.from_texts([text], units=units, sentencepiece_size=30).get_config()
    )
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_a_character_outside_the_sampled_sentences_is_still_learned(monkeypatch):
    monkeypatch.setattr("tf_rnnt.models.tokenizer.MAX_SAMPLE_CHARACTERS", 100)
    tokenizer = Tokenizer.from_texts(["the cat", "好", *["the cat"] * 500], units="sentencepiece")
    assert tokenizer.decode(tokenizer.encode("好 cat")) == "好 cat"
