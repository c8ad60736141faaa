"""Hotword boosting (contextual biasing), by matching the characters of the tokens that a search emits."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tf_rnnt.decoding.hotword_list import check_phrase_count, parse_hotword
from tf_rnnt.errors import format_list
from tf_rnnt.text.normalization import SPOKEN_SYMBOLS, fold_token, fold_words

DEFAULT_WEIGHT = 1.0  # added to the log-probability for each letter of a phrase that specifies no weight

log = logging.getLogger(__name__)


class HotwordState(NamedTuple):
    """Hotword matcher state for one hypothesis."""

    suffix: str = " "  # the longest suffix of the text that is a prefix of a phrase, with its leading space
    letter_scores: tuple[float, ...] = ()  # for each letter of `suffix`, from the phrases completed so far
    earlier_score: float = 0.0  # the total for the letters before `suffix`


class Hotwords:
    """A matcher for `phrases` over the vocabulary `pieces`, with a default `weight`. Streams can share one.

    Phrases match complete words, ignoring letter case and punctuation.
    A letter scores the highest weight among the completed phrases that cover it.
    """

    def __init__(self, phrases: Iterable[str], pieces: Sequence[str], weight: float = DEFAULT_WEIGHT) -> None:
        self._folded_pieces = [fold_token(piece) for piece in pieces]
        alphabet = {*"".join(self._folded_pieces[1:])}
        # In ascending order of weight, so that each dict keeps the highest.
        weighted = sorted(_compile_phrases(list(phrases), alphabet, weight))
        self._phrase_weights = {text: value for value, text in weighted}
        self._prefix_weights = {text[: i + 1]: value for value, text in weighted for i in range(len(text))}

    def advance(self, match: HotwordState, token: int) -> HotwordState:
        """Return the state after `token`."""
        for character in self._folded_pieces[token]:
            match = self._advance_character(match, character)
        return match

    def get_committed_score(self, match: HotwordState) -> float:
        """Return the bonus if the text ended here."""
        scores = _apply_weights(match.suffix + " ", match.letter_scores, self._phrase_weights)
        return match.earlier_score + sum(scores)

    def get_optimistic_score(self, match: HotwordState) -> float:
        """Return the bonus that also counts the letters of incomplete phrases."""
        scores = _apply_weights(match.suffix, match.letter_scores, self._prefix_weights)
        return match.earlier_score + sum(scores)

    def _advance_character(self, match: HotwordState, character: str) -> HotwordState:
        text, scores = match.suffix + character, match.letter_scores
        if character != " ":
            scores = (*scores, 0.0)
        elif match.suffix.endswith(" "):
            return match
        else:
            scores = _apply_weights(text, scores, self._phrase_weights)
        suffix = next(_find_suffixes(text, self._prefix_weights), "")
        start = len(scores) - _count_letters(suffix)
        return HotwordState(suffix, scores[start:], match.earlier_score + sum(scores[:start]))


def _apply_weights(text: str, scores: tuple[float, ...], weights: dict[str, float]) -> tuple[float, ...]:
    """Raise the `scores` of the letters of each suffix of `text` that is in `weights` to its weight."""
    for suffix in _find_suffixes(text, weights):
        start, weight = len(scores) - _count_letters(suffix), weights[suffix]
        scores = (*scores[:start], *[max(score, weight) for score in scores[start:]])
    return scores


def _find_suffixes(text: str, weights: dict[str, float]) -> Iterator[str]:
    """Yield the suffixes of `text` that are keys of `weights`, longest first. Keys start with a space."""
    start = text.find(" ")
    while start >= 0:
        if text[start:] in weights:
            yield text[start:]
        start = text.find(" ", start + 1)


def _count_letters(text: str) -> int:
    return len(text) - text.count(" ")


def _compile_phrases(entries: list[str], alphabet: set[str], default: float) -> list[tuple[float, str]]:
    """Return each phrase that `alphabet` can spell: its weight, and its folded words between spaces."""
    check_phrase_count(len(entries))
    missing_symbols = SPOKEN_SYMBOLS - alphabet
    weighted, unspellable, without_symbols = [], [], []
    for phrase, weight in map(parse_hotword, entries):
        all_words = fold_words(phrase)
        words = [word for word in all_words if word not in missing_symbols]
        if missing := {*"".join(words or all_words)} - alphabet:
            unspellable.append(f"{phrase!r} (no {min(missing)!r})")
        elif words:
            weighted.append((default if weight is None else weight, f" {' '.join(words)} "))
            if words != all_words:
                without_symbols.append(f"{phrase!r} as {' '.join(words)!r}")
    if unspellable:
        log.warning("The model cannot spell these hotwords: %s", format_list(unspellable))
    if without_symbols:
        log.warning("The model has no token for a symbol, and so matches %s", format_list(without_symbols))
    return weighted
