"""Tokenisation of a transcript, and the mapping from its normalised words back to the original ones."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from tf_rnnt.errors import InputError, format_list
from tf_rnnt.runtime.result import Word
from tf_rnnt.text.normalization import VocabularyNormalizer
from tf_rnnt.text.subwords import SubwordEncoder


class Transcript:
    """The token ids of `text` in the vocabulary `pieces`.

    Whitespace delimits the original words. One may normalise to several words, as "twenty-one" does.
    """

    def __init__(self, text: str, pieces: Sequence[str], keep_case_and_punctuation: bool) -> None:
        normalizer = VocabularyNormalizer(pieces, keep_case_and_punctuation)
        words = [(word, normalizer.normalize(word).split()) for word in text.split()]
        encoder = SubwordEncoder(pieces)
        _require_encodable(words, encoder)
        self.tokens = [token for _, parts in words for part in parts for token in encoder.encode(part)]
        if not self.tokens:
            raise InputError("the transcript has no words")

        # Standalone punctuation has no tokens, so it is merged with the previous word, or else the first.
        indices = [index for index, (_, parts) in enumerate(words) if parts]
        spans = pairwise([0, *indices[1:], len(words)])
        self._original_words = [" ".join(word for word, _ in words[start:end]) for start, end in spans]
        self._part_counts = [len(words[index][1]) for index in indices]

    def restore_words(self, normalized_words: Sequence[Word]) -> list[Word]:
        """Return the original words, with the timestamps of the corresponding `normalized_words`."""
        spans = pairwise(accumulate(self._part_counts, initial=0))
        return [
            Word(text, normalized_words[start].start, normalized_words[end - 1].end)
            for text, (start, end) in zip(self._original_words, spans, strict=True)
        ]


def _require_encodable(words: list[tuple[str, list[str]]], encoder: SubwordEncoder) -> None:
    details = {
        word: f"{word[:40]!r} (no {', '.join(map(repr, sorted(unknown)))})"
        for word, parts in words
        if parts and (unknown := encoder.find_unknown_characters("".join(parts)))
    }
    if details:
        raise InputError(
            f"the model's vocabulary cannot spell {format_list(list(details.values()))}; "
            "write numbers and symbols as words, or use a model that has these characters"
        )
