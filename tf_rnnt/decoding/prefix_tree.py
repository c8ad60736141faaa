"""The prefix tree of a beam search. It caches all that depends only on the token sequence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tf_rnnt.decoding.emissions import Emission, log_softmax
from tf_rnnt.decoding.hotwords import Hotwords, HotwordState
from tf_rnnt.text.tokens import BLANK

if TYPE_CHECKING:
    from tf_rnnt.decoding.shallow_fusion import FusionState, ShallowFusionScorer
    from tf_rnnt.runtime.inference_model import Arrays, InferenceModel


@dataclass(eq=False, slots=True)
class Prefix:
    """The node of one token sequence. All alignments of that sequence share it."""

    token: int
    state: Arrays  # the predictor's: before `token` until `predicted` is set, and then after it
    match: HotwordState
    fusion_state: FusionState | None
    committed_bonus: float = 0.0  # from the language model and from complete hotwords
    optimistic_bonus: float = 0.0  # also from an incomplete hotword
    predicted: np.ndarray | None = None
    children: dict[int, Prefix] = field(default_factory=dict)


class PrefixTree:
    """A trie of `Prefix` nodes, whose `root` is the committed text."""

    def __init__(
        self, model: InferenceModel, hotwords: Hotwords | None, fusion: ShallowFusionScorer | None
    ) -> None:
        self._model, self._hotwords, self._fusion = model, hotwords, fusion
        self.root = Prefix(
            BLANK, model.create_predictor_state(), HotwordState(), fusion.start if fusion else None
        )

    def get_child(self, prefix: Prefix, token: int) -> Prefix:
        """Return the node of `prefix` followed by `token`, creating it if necessary."""
        if child := prefix.children.get(token):
            return child
        child = prefix.children[token] = Prefix(token, prefix.state, prefix.match, None)
        if self._fusion and prefix.fusion_state:
            child.fusion_state = self._fusion.advance(prefix.fusion_state, token)
            child.committed_bonus = child.optimistic_bonus = child.fusion_state.score
        if self._hotwords:
            child.match = self._hotwords.advance(prefix.match, token)
            child.committed_bonus += self._hotwords.get_committed_score(child.match)
            child.optimistic_bonus += self._hotwords.get_optimistic_score(child.match)
        return child

    def get_final_bonus(self, prefix: Prefix) -> float:
        """Return the bonus of a text that ends at `prefix`, with its last word scored as complete."""
        if self._fusion and (state := prefix.fusion_state):
            return prefix.committed_bonus - state.score + self._fusion.get_final_score(state)
        return prefix.committed_bonus

    def score_symbols(self, frame: np.ndarray, prefixes: Sequence[Prefix]) -> np.ndarray:
        """Return the log-probabilities `[N, V]` of the symbols after N `prefixes`, at `frame` `[J]`.

        The predictor runs lazily, here, on all new prefixes as one batch.
        """
        if new := [prefix for prefix in dict.fromkeys(prefixes) if prefix.predicted is None]:
            state = {name: np.concatenate([prefix.state[name] for prefix in new]) for name in new[0].state}
            predicted, state = self._model.predict([prefix.token for prefix in new], state)
            for row, prefix in enumerate(new):
                prefix.predicted = predicted[row]
                prefix.state = {name: rows[row : row + 1] for name, rows in state.items()}
        return log_softmax(self._model.join(frame[None], np.array([prefix.predicted for prefix in prefixes])))

    def get_path(self, emissions: Iterable[Emission]) -> list[Prefix]:
        """Return the root, and the node after each of `emissions`."""
        path = [self.root]
        for emission in emissions:
            path.append(path[-1].children[emission.token])
        return path

    def prune_branches(self, kept_texts: Iterable[Iterable[Emission]]) -> None:
        """Remove all nodes off the paths of `kept_texts`. In noise, the tree would grow without bound."""
        kept = {prefix for emissions in kept_texts for prefix in self.get_path(emissions)}
        for prefix in kept:
            prefix.children = {token: child for token, child in prefix.children.items() if child in kept}
