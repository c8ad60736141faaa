"""Estimate a word n-gram model from text, with interpolated Kneser-Ney smoothing, in ARPA format."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.lm.arpa import SENTENCE_END, SENTENCE_START, UNKNOWN
from tf_rnnt.text.normalization import fold_words

MAX_WORD_COUNT = 5_000_000  # all counts are held in memory
LINE_BATCH_SIZE = 20_000

_MARKERS = [UNKNOWN, SENTENCE_START, SENTENCE_END]  # the first three ids
_START, _END = 1, 2
# Text that was prepared for another toolkit has them already.
_ANY_MARKER = re.compile("|".join(_MARKERS), re.IGNORECASE)


class _Level(NamedTuple):
    """The distinct n-grams of one length. An n-gram's id is its index in these arrays."""

    history: np.ndarray  # the id of the n-gram without its last word, in the level below
    word: np.ndarray
    suffix: np.ndarray  # the id of the n-gram without its first word, in the level below
    counts: np.ndarray


def generate_arpa_lines(sentences: Iterable[str], order: int = 3) -> Iterator[str]:
    """Yield the lines of an ARPA file with n-grams of up to `order` words, estimated from `sentences`."""
    vocabulary, text = _encode_sentences(sentences)
    levels = _count_ngrams(text, len(vocabulary), order)
    probabilities, backoffs = _smooth_counts(levels)
    yield "\\data\\\n"
    yield from (f"ngram {length}={len(level.word)}\n" for length, level in enumerate(levels, 1))
    for length in range(1, len(levels) + 1):
        yield f"\n\\{length}-grams:\n"
        yield from _format_entries(levels[:length], vocabulary, probabilities[length], backoffs[length])
    yield "\n\\end\\\n"


def _encode_sentences(sentences: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the vocabulary, and the text as word ids, with each sentence between `<s>` and `</s>`."""
    ids = defaultdict(count(len(_MARKERS)).__next__, zip(_MARKERS, count()))
    text, word_count = array("i"), 0
    for sentence in sentences:
        words = fold_words(_ANY_MARKER.sub(" ", sentence))
        if (word_count := word_count + len(words)) > MAX_WORD_COUNT:
            raise InputError(f"the text has more than {MAX_WORD_COUNT:,} words; use KenLM's lmplz instead")
        if words:
            text.extend((_START, *map(ids.__getitem__, words), _END))
    if not word_count:
        raise InputError("the text has no words")
    return np.array([*ids], object), np.array(text, np.int64)


def _count_ngrams(text: np.ndarray, size: int, order: int) -> list[_Level]:
    """Count n-grams by length. The suffix of a longer one gets its continuation count, not its frequency.

    `text` has word ids below the vocabulary `size`.
    """
    zeros = np.zeros(size, int)
    levels = [_Level(zeros, np.arange(size), zeros, np.bincount(text[text != _START], minlength=size))]
    ngram_ids = text  # the n-gram of the last level that ends at each index, or -1
    for _ in range(1, order):
        indices = np.flatnonzero((ngram_ids[:-1] >= 0) & (text[1:] != _START)) + 1
        if not len(indices):
            break
        keys, inverse = np.unique(ngram_ids[indices - 1] * size + text[indices], return_inverse=True)
        suffix = np.empty_like(keys)
        suffix[inverse] = ngram_ids[indices]
        continuation_counts = np.bincount(suffix, minlength=len(levels[-1].counts))
        np.copyto(levels[-1].counts, continuation_counts, where=continuation_counts > 0)
        levels.append(_Level(keys // size, keys % size, suffix, np.bincount(inverse)))
        ngram_ids = np.full_like(text, -1)
        ngram_ids[indices] = inverse
    return levels


def _smooth_counts(levels: list[_Level]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each n-gram's probability and back-off weight, by length. Length 0 is uniform."""
    probabilities, backoffs = [np.array([1 / (len(levels[0].word) - 1)])], []  # <s> is never predicted
    for history, _, suffix, counts in levels:
        discount, history_count = _estimate_discount(counts), len(probabilities[-1])
        totals = np.bincount(history, counts, history_count).clip(min=1)
        backoffs.append(discount * np.bincount(history, counts > 0, history_count) / totals)
        discounted = (counts - discount).clip(min=0) / totals[history]
        probabilities.append(discounted + backoffs[-1][history] * probabilities[-1][suffix])
    probabilities[1][_START] = 1e-99
    return probabilities, [*backoffs, np.zeros_like(probabilities[-1])]


def _estimate_discount(counts: np.ndarray) -> float:
    """Return Ney's estimate, smoothed so that a very small text gives neither 0 nor 1."""
    singleton_count, doubleton_count = np.sum(counts == 1), np.sum(counts == 2)
    return (singleton_count + 1) / (singleton_count + 2 * doubleton_count + 2)


def _format_entries(
    levels: list[_Level], vocabulary: np.ndarray, probabilities: np.ndarray, backoffs: np.ndarray
) -> Iterator[str]:
    """Yield the lines of the last level. Only the history of a longer n-gram has a back-off weight."""
    template = "%.5f\t" + " ".join(["%s"] * len(levels)) + "%s"
    for start in range(0, len(probabilities), LINE_BATCH_SIZE):
        batch = slice(start, start + LINE_BATCH_SIZE)
        indices, columns = np.arange(*batch.indices(len(probabilities))), []
        for level in reversed(levels):
            columns.append(vocabulary[level.word[indices]].tolist())
            indices = level.history[indices]
        endings, has_backoff = np.full(len(indices), "\n", object), backoffs[batch] > 0
        endings[has_backoff] = [f"\t{x:.5f}\n" for x in np.log10(backoffs[batch][has_backoff]).tolist()]
        rows = zip(np.log10(probabilities[batch]).tolist(), *columns[::-1], endings.tolist(), strict=True)
        yield from map(template.__mod__, rows)
