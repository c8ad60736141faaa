"""Shallow fusion: score a text with a word n-gram model, incrementally, one token at a time."""

import logging
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tf_rnnt.text.normalization import fold_token

if TYPE_CHECKING:
    from tf_rnnt.lm.ngrams import NgramModel

DEFAULT_LM_WEIGHT = 0.2
# Any word may be out of vocabulary. These are the log-probabilities of that, and of each of its characters.
OOV_WORD_SCORE, OOV_CHARACTER_SCORE = -3.0, -2.3
# About an n-gram model's cost per letter or space. Without this bonus, shorter texts would always win.
CHARACTER_INSERTION_BONUS = 1.2
MAX_WORD_LENGTH = 100  # characters; a longer run is scored in parts

log = logging.getLogger(__name__)


class FusionState(NamedTuple):
    """Language model state for one hypothesis."""

    history: tuple[str, ...] = ("<s>",)
    word: str = ""  # not yet complete
    history_score: float = 0.0  # of all complete words
    score: float = 0.0  # with a look-ahead estimate for `word`, so that a beam need not wait for its end


class ShallowFusionScorer:
    """Scores tokens of the vocabulary `pieces` with `model`, times `weight`. Streams can share one."""

    start = FusionState()

    def __init__(self, model: "NgramModel", pieces: Sequence[str], weight: float = DEFAULT_LM_WEIGHT) -> None:
        self._model, self._weight = model, weight
        self._folded_pieces = [fold_token(piece) for piece in pieces]
        self._get_probability = lru_cache(2**14)(model.get_probability)
        self._get_prefix_probability = lru_cache(2**14)(model.get_prefix_probability)
        _check_vocabulary(model, alphabet={*"".join(self._folded_pieces[1:])})

    def advance(self, state: FusionState, token: int) -> FusionState:
        """Return the state after `token`."""
        history, word, history_score, _ = state
        for character in self._folded_pieces[token]:
            if word and (character == " " or len(word) == MAX_WORD_LENGTH):
                history_score += self._score_word(history, word)
                history, word = (*history, word)[-self._model.order :], ""
            word += character.strip()
        estimate = self._compute_score(self._get_prefix_probability(word), len(word)) if word else 0.0
        return FusionState(history, word, history_score, history_score + estimate)

    def get_final_score(self, state: FusionState) -> float:
        """Return the score if the text ends here. That may be mid-sentence, so `</s>` is not scored."""
        return state.history_score + (self._score_word(state.history, state.word) if state.word else 0)

    def _score_word(self, history: tuple[str, ...], word: str) -> float:
        return self._compute_score(self._get_probability(history, word), len(word) + 1)

    def _compute_score(self, probability: float, length: int) -> float:
        oov_probability = math.exp(OOV_WORD_SCORE + OOV_CHARACTER_SCORE * length)
        return self._weight * (math.log(probability + oov_probability) + CHARACTER_INSERTION_BONUS * length)


def _check_vocabulary(model: "NgramModel", alphabet: set[str]) -> None:
    """Warn of a model that would silently have no effect: of another script, tokens, or Chinese words."""
    words = model.common_words
    unmatched = [word for word in words if fold_token(word).split() != [word] or not {*word} <= alphabet]
    if 2 * len(unmatched) > len(words):
        problem = f"most of its common words, such as {unmatched[0]!r}, can never match this model's text"
        log.warning("%s: %s; `tf-rnnt lm` builds a compatible one", model.path, problem)
