"""A word n-gram model in memory."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from hashlib import shake_128
from heapq import nlargest
from itertools import accumulate, cycle
from operator import mul
from pathlib import Path

import numpy as np

from tf_rnnt.lm.arpa import SENTENCE_END, SENTENCE_START, UNKNOWN, read_ngram_batches

COMMON_WORD_COUNT = 1000

# A hash is the sum of a text's bytes, each times a random number for its offset.
_FACTORS = np.frombuffer(shake_128().digest(8 * 4096), np.uint64)


class NgramModel:
    """A back-off language model, loaded from the ARPA file `path`, with its words in lower case.

    An n-gram takes 16 bytes, since only a 64-bit hash of its words is stored.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.order = path, 1
        hashes, records = bytearray(), bytearray()
        unigrams: dict[str, float] = {}
        for words, probabilities, backoffs in read_ngram_batches(path):
            self.order = max(self.order, words.shape[1])
            hashes += _hash_rows(words).tobytes()
            records += np.stack([probabilities, backoffs], axis=1).astype(np.float32).tobytes()
            if words.shape[1] == 1:
                for word, score in zip(map(bytes.decode, words.flat), probabilities.tolist(), strict=True):
                    unigrams[word] = max(score, unigrams.get(word, -math.inf))
        keys, values = np.frombuffer(hashes, np.uint64), np.frombuffer(records, np.float32).reshape(-1, 2)
        _sort_by_key(keys, values)
        self._keys, self._values = keys.data, values.data  # a memoryview reads one item faster than NumPy
        self.vocabulary = sorted(unigrams.keys() - {SENTENCE_START, SENTENCE_END, UNKNOWN})
        self.common_words = nlargest(COMMON_WORD_COUNT, self.vocabulary, key=unigrams.__getitem__)
        word_probabilities = (10 ** unigrams[word] for word in self.vocabulary)
        self._cumulative = array("d", accumulate(word_probabilities, initial=0))

    def get_probability(self, history: Sequence[str], word: str) -> float:
        """Return P(`word` | `history`), with back-off. It is 0 for an out-of-vocabulary word."""
        backoff, words = 0.0, [*history, word][-self.order :]
        for start in range(len(words)):
            if (index := self._find_index(words[start:])) is not None:
                return 10 ** min(backoff + self._values[index, 0], 0)
            if (index := self._find_index(words[start:-1])) is not None:
                backoff += self._values[index, 1]
        return 0.0

    def get_prefix_probability(self, prefix: str) -> float:
        """Return the total unigram probability of the words that start with `prefix`."""
        first, end = (bisect_left(self.vocabulary, prefix + last) for last in ("", "\U0010ffff"))
        return self._cumulative[end] - self._cumulative[first]

    def _find_index(self, words: Sequence[str]) -> int | None:
        index = bisect_left(self._keys, key := _hash_words(words))
        return index if index < len(self._keys) and self._keys[index] == key else None


def _hash_words(words: Sequence[str]) -> int:
    return sum(map(mul, f"{' '.join(words)} ".encode(), cycle(_FACTORS.data))) % 2**64


def _hash_rows(words: np.ndarray) -> np.ndarray:
    """Return `_hash_words` of each row of `words` `[N, length]`."""
    codes = np.frombuffer(b" ".join([*words.ravel().tolist(), b""]), np.uint8)
    word_bounds = np.r_[0, np.flatnonzero(codes == ord(" ")) + 1]
    row_bounds = word_bounds[:: words.shape[1]]
    offsets_in_row = np.arange(len(codes)) - row_bounds[:-1].repeat(np.diff(row_bounds))
    return np.add.reduceat(_FACTORS.take(offsets_in_row, mode="wrap") * codes, row_bounds[:-1])


def _sort_by_key(keys: np.ndarray, values: np.ndarray) -> None:
    """Sort in place. Of two n-grams that differ only in letter case, the more probable comes first."""
    order = keys.argsort()
    keys[:], values[:] = keys[order], values.take(order, axis=0)
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    tied = np.union1d(repeats, repeats + 1)
    values[tied] = values[tied[np.lexsort((-values[tied, 0], keys[tied]))]]
