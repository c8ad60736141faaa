"""Tokenisation: normalised text to token ids. It needs only a list of pieces, as a bundle has."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from tf_rnnt.errors import InputError
from tf_rnnt.text.normalization import WORD_START
from tf_rnnt.text.tokens import BLANK

# A bundle has no unigram scores, but its ids are in their order. By Zipf's law, a piece then has a negative
# log-probability of about log(id) plus this constant.
UNIGRAM_BASE_COST = 3.0


class SubwordEncoder:
    """Splits text into pieces, and looks up their ids.

    Args:
        pieces: the vocabulary, in order of id.
        split: a function from text to pieces. The default is SentencePiece's BPE or unigram algorithm,
            whichever `pieces` was trained with. A character vocabulary is BPE without merges.

    >>> SubwordEncoder(["<blank>", "at", "▁c", "▁", "a", "c", "t"]).encode("cat")
    [2, 1]
    """

    def __init__(self, pieces: Sequence[str], split: Callable[[str], list[str]] | None = None) -> None:
        self._ids = {piece: index for index, piece in enumerate(pieces) if index != BLANK}
        self._max_piece_length = max(map(len, self._ids), default=1)
        self._split = split or (self._split_bpe if self._is_bpe() else self._split_unigram)

    def find_unknown_characters(self, word: str) -> set[str]:
        """Return the characters of `word`, and its word mark, that have no token."""
        return {character for character in WORD_START + word if character not in self._ids}

    def encode(self, text: str) -> list[int]:
        """Return the token ids of the normalised `text`. A piece with no token raises `InputError`."""
        pieces = self._split(text)
        if unknown := sorted({*pieces}.difference(self._ids)):
            raise InputError(f"the vocabulary cannot spell {', '.join(map(repr, unknown))}")
        return [self._ids[piece] for piece in pieces]

    def _is_bpe(self) -> bool:
        """In BPE, every piece of several characters is a merge of two others, except for special tokens."""
        long_pieces = [piece for piece in self._ids if len(piece) > 1]
        return sum(map(self._is_merge, long_pieces)) >= 0.9 * len(long_pieces)

    def _is_merge(self, piece: str) -> bool:
        return any(piece[:end] in self._ids and piece[end:] in self._ids for end in range(1, len(piece)))

    def _split_bpe(self, text: str) -> list[str]:
        """Apply the merges in order of id, which is the order in which they were learned."""
        pieces = split_characters(text)
        while merges := self._find_merges(pieces):
            _, index = min(merges)
            pieces[index : index + 2] = [pieces[index] + pieces[index + 1]]
        return pieces

    def _find_merges(self, pieces: list[str]) -> list[tuple[int, int]]:
        """Return the id and the index of each piece that two adjacent `pieces` would form."""
        joined = (left + right for left, right in pairwise(pieces))
        return [(self._ids[piece], index) for index, piece in enumerate(joined) if piece in self._ids]

    def _split_unigram(self, text: str) -> list[str]:
        """Viterbi search. `best[end]` is the lowest cost of `text[:end]`, and the start of its last piece."""
        text, best = "".join(split_characters(text)), [(0.0, 0)]
        for end in range(1, len(text) + 1):
            candidates = (
                (best[start][0] + math.log(token) + UNIGRAM_BASE_COST, start)
                for start in range(max(end - self._max_piece_length, 0), end)
                if (token := self._ids.get(text[start:end]))
            )
            best.append(min(candidates, default=(best[-1][0], end - 1)))  # the default is an unknown piece
        bounds = [len(text)]
        while bounds[-1]:
            bounds.append(best[bounds[-1]][1])
        return [text[start:end] for start, end in pairwise(reversed(bounds))]


def split_characters(text: str, marks_word_ends: bool = False) -> list[str]:
    """Return the characters of `text`, with `WORD_START` before each word, or after if `marks_word_ends`."""
    before, after = ("", WORD_START) if marks_word_ends else (WORD_START, "")
    return [character for word in text.split() for character in before + word + after]
