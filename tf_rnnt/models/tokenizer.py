"""A model's tokenizer, with characters or SentencePiece units, and its training."""

import base64
import io
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from tf_rnnt.config import Config
from tf_rnnt.errors import InputError
from tf_rnnt.text.normalization import WORD_START, VocabularyNormalizer, normalize
from tf_rnnt.text.subwords import SubwordEncoder, split_characters
from tf_rnnt.text.tokens import detokenize

BLANK_PIECE = "<blank>"
# SentencePiece counts its coverage in float32, and so loses the rarest characters of a text far above this.
MAX_SAMPLE_CHARACTERS = 2**23


class Tokenizer:
    """A vocabulary, with blank at 0, and its text normalisation.

    Args:
        pieces: the tokens, in order of id.
        keep_case_and_punctuation: whether normalisation keeps those.
        sentencepiece_model: a serialised SentencePiece model. Without one, text is split into characters.
        marks_word_ends: whether the word mark follows each word, as in wav2vec 2.0, or precedes it.

    >>> tokenizer = Tokenizer.from_texts(["Yes!", "no"])
    >>> tokenizer.decode(tokenizer.encode("NO, yes"))
    'no yes'
    """

    def __init__(
        self,
        pieces: Sequence[str],
        keep_case_and_punctuation: bool = False,
        sentencepiece_model: bytes | None = None,
        marks_word_ends: bool = False,
    ) -> None:
        self.pieces = list(pieces)
        self.keep_case_and_punctuation = keep_case_and_punctuation
        self.marks_word_ends = marks_word_ends
        self._sentencepiece_model = sentencepiece_model or b""
        self._normalizer = VocabularyNormalizer(self.pieces[1:], keep_case_and_punctuation)
        split = partial(split_characters, marks_word_ends=marks_word_ends)
        if sentencepiece_model:
            split = partial(SentencePieceProcessor(model_proto=sentencepiece_model).encode, out_type=str)
        self._encoder = SubwordEncoder(self.pieces, split)

    @classmethod
    def from_texts(cls, texts: Iterable[str], **settings: Any) -> Self:
        """Learn a vocabulary. The settings are a config's `text` section, such as `units="sentencepiece"`."""
        config = Config().changed({"text": settings}).text
        texts, alphabet = list(texts), set[str]()
        for text in texts:
            alphabet.update(normalize(text, config.keep_case_and_punctuation))
        if not (characters := sorted(alphabet - {" "})):
            raise InputError("there is no text to learn a vocabulary from")
        if config.units == "characters":
            return cls([BLANK_PIECE, WORD_START, *characters], config.keep_case_and_punctuation)
        if (size := config.sentencepiece_size) < (min_size := len(characters) + 2):
            raise InputError(f"text.sentencepiece_size must be at least {min_size} for this text, not {size}")
        sentences = _sample_sentences(texts, characters, config.keep_case_and_punctuation)
        model = _train_sentencepiece(sentences, size)
        processor = SentencePieceProcessor(model_proto=model)
        # Blank replaces SentencePiece's unknown token, which `encode` never returns.
        pieces = [BLANK_PIECE, *processor.id_to_piece(list(range(1, len(processor))))]
        return cls(pieces, config.keep_case_and_punctuation, model)

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        """Normalise `text` and return its token ids. A character with no token raises `InputError`."""
        return self._encoder.encode(self._normalizer.normalize(text))

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text of the token ids `tokens`."""
        return detokenize(tokens, self.pieces)

    def get_config(self) -> dict[str, Any]:
        """Return the JSON-serialisable form that a `.keras` file stores."""
        return {
            "pieces": self.pieces,
            "keep_case_and_punctuation": self.keep_case_and_punctuation,
            "sentencepiece_model": base64.b64encode(self._sentencepiece_model).decode(),
            "marks_word_ends": self.marks_word_ends,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Restore a tokenizer from the output of `get_config`."""
        model = base64.b64decode(config["sentencepiece_model"])
        marks_word_ends = config.get("marks_word_ends", False)
        return cls(config["pieces"], config["keep_case_and_punctuation"], model, marks_word_ends)


def _sample_sentences(texts: list[str], characters: list[str], keep_case_and_punctuation: bool) -> list[str]:
    """Return an evenly strided sample of `texts`, plus each of `characters` that it lacks."""
    stride = 1 + sum(map(len, texts)) // MAX_SAMPLE_CHARACTERS
    sentences = [text for raw in texts[::stride] if (text := normalize(raw, keep_case_and_punctuation))]
    return sentences + sorted({*characters}.difference(*sentences))


def _train_sentencepiece(sentences: list[str], size: int) -> bytes:
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,  # a small corpus gets fewer units, not an error
        character_coverage=1.0,
        max_sentence_length=2**20,
        normalization_rule_name="identity",
        unk_piece="<\u200b>",  # no normalised text has this, while Kaldi's texts have the default, <unk>
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    return model.getvalue()
