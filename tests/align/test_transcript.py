import io

import numpy as np
import pytest
import sentencepiece

from tests.align import toy_model as toy
from tf_rnnt.errors import InputError
from tf_rnnt.forced_alignment import align
from tf_rnnt.forced_alignment.transcript import Transcript
from tf_rnnt.text.subwords import SubwordEncoder


@pytest.mark.parametrize("vocab_size", [8, 40, 300])
def test_bpe_encoding_matches_sentencepiece(vocab_size):
    rng = np.random.default_rng(vocab_size)
    words = ["".join(rng.choice(list("aaabé語"), rng.integers(1, 12))) for _ in range(1000)]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words[:500]), model_writer=model, model_type="bpe", vocab_size=vocab_size
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    encoder = SubwordEncoder(processor.id_to_piece(list(range(vocab_size))))
    assert [encoder.encode(word) for word in words] == processor.encode(words)


@pytest.mark.parametrize("vocab_size", [64, 300])
def test_unigram_encoding_nearly_always_matches_sentencepiece(vocab_size):
    rng = np.random.default_rng(vocab_size)
    syllables = ["".join(rng.choice(list("aaeeiostnrlkm"), rng.integers(2, 5))) for _ in range(400)]
    words = [
        "".join(syllables[rank % 400] for rank in rng.zipf(1.2, rng.integers(1, 4))) for _ in range(5000)
    ]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words[:4000]), model_writer=model, vocab_size=vocab_size, minloglevel=2
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    encoder = SubwordEncoder(processor.id_to_piece(list(range(vocab_size))))
    assert np.mean([encoder.encode(word) == processor.encode(word) for word in words[4000:]]) > 0.95


def test_words_keep_their_original_text():
    audio, times = toy.synthesize_audio(["don't", "say", "twenty", "one", "now"], pauses={})
    words = align(toy.build_identity_model("rnnt"), audio, "— Don\u2019t SAY\r\n“twenty-one” ... now!").words
    assert words == [
        ("— Don\u2019t", *times[0]),
        ("SAY", *times[1]),
        ("“twenty-one” ...", times[2][0], times[3][1]),
        ("now!", *times[4]),
    ]


def test_a_symbol_without_a_token_merges_with_the_previous_word(caplog):
    audio, times = toy.synthesize_audio(["rock", "soul"], pauses={})
    words = align(toy.build_identity_model("rnnt"), audio, "rock & soul").words
    assert words == [("rock &", *times[0]), ("soul", *times[1])]
    assert "no token for '&'" in caplog.text


def test_a_symbol_with_a_token_is_aligned():
    assert Transcript("3.5 & 5.", ["<blank>", *"▁35.&"], False).tokens == [1, 2, 4, 3, 1, 5, 1, 3]


def test_keep_case_and_punctuation_tokenizes_both():
    assert Transcript("Aa .", ["<blank>", "▁", "A", "a", "."], True).tokens == [1, 2, 3, 1, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a Café for $5", r"cannot spell 'Café' \(no 'é'\), '\$5' \(no '\$', '5'\);"),
        ("1 2 3 4 5 6 7 7", "and 2 more"),
        ("", "no words"),
        (" ... ?", "no words"),
    ],
)
def test_invalid_text_raises(text, message):
    with pytest.raises(InputError, match=message):
        Transcript(text, toy.PIECES, False)
