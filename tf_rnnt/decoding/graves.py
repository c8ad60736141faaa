"""Algorithm 1 of Graves, "Sequence Transduction with Recurrent Neural Networks" (2012)."""

import heapq
from itertools import count
from typing import Any

import numpy as np

from tf_rnnt.decoding.beam import BeamSearch, Hypothesis, Merged, get_optimistic_score, merge_hypothesis
from tf_rnnt.decoding.prefix_tree import Prefix
from tf_rnnt.text.tokens import BLANK

MAX_EXPANSIONS = 10  # per frame, times the beam size; the paper's loop need not terminate


class GravesSearch(BeamSearch):
    """Best-first beam search, which expands one hypothesis at a time. It takes `BeamSearch`'s arguments.

    With `normalize_length`, final scores are divided by token counts. If a label takes a frame, there is
    only one expansion step, and it is that of `BeamSearch`.
    """

    def __init__(self, *arguments: Any, normalize_length: bool = True, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._normalize_length = normalize_length
        self._speech_start = 0.0, 0  # the score and length when the best hypothesis last had nothing pending
        self._score_cache: dict[Prefix, np.ndarray] = {}  # for the current frame

    def _decode_frame(self, frame: np.ndarray) -> Merged:
        if not self._beam[0].pending:
            self._speech_start = super()._get_final_score(self._beam[0]), len(self.emissions)
        if self._topology.label_takes_frame:
            return super()._decode_frame(frame)

        initial, tie_breakers = {hypothesis.prefix: hypothesis for hypothesis in self._beam}, count()
        self._score_cache = dict(zip(initial, self._tree.score_symbols(frame, [*initial]), strict=True))
        # `queue` is the paper's A, with the count of tokens emitted in this frame. `advanced` is its B.
        merged = (self._add_prefix_paths(hypothesis, initial, frame) for hypothesis in self._beam)
        queue = sorted((-get_optimistic_score(item), next(tie_breakers), 0, item) for item in merged)
        advanced: Merged = {}
        top_scores: list[float] = []  # a min-heap of B's highest scores

        while queue and len(advanced) < MAX_EXPANSIONS * self._beam_size:
            cost, _, token_count, hypothesis = heapq.heappop(queue)
            if len(top_scores) == self._beam_size and top_scores[0] > -cost:
                break
            scores = self._score_prefix(hypothesis.prefix, frame)
            after_blank = hypothesis._replace(score=hypothesis.score + float(scores[BLANK]))
            merge_hypothesis(advanced, after_blank)
            push = heapq.heappush if len(top_scores) < self._beam_size else heapq.heappushpop
            push(top_scores, get_optimistic_score(after_blank))
            if token_count < self._model.manifest.max_symbols_per_frame:
                for child in self._expand_hypotheses([hypothesis], scores[None]):
                    if child.prefix not in initial:  # `_add_prefix_paths` has counted the path to those
                        cost = -get_optimistic_score(child)
                        heapq.heappush(queue, (cost, next(tie_breakers), token_count + 1, child))
        return advanced

    def _add_prefix_paths(
        self, target: Hypothesis, initial: dict[Prefix, Hypothesis], frame: np.ndarray
    ) -> Hypothesis:
        """Add the paths on which a shorter text in the beam emits the rest of `target` in this frame."""
        reached: Merged = {}
        for prefix in self._tree.get_path(target.pending)[-self._model.manifest.max_symbols_per_frame - 1 :]:
            parents, reached = reached, {}
            if prefix in initial:
                merge_hypothesis(reached, initial[prefix])
            for parent in parents.values():
                scores = self._score_prefix(parent.prefix, frame)[[prefix.token, BLANK]].tolist()
                merge_hypothesis(reached, self._append_token(parent, prefix.token, *scores))
        return reached[target.prefix, BLANK]

    def _score_prefix(self, prefix: Prefix, frame: np.ndarray) -> np.ndarray:
        if prefix not in self._score_cache:
            self._score_cache[prefix] = self._tree.score_symbols(frame, [prefix])[0]
        return self._score_cache[prefix]

    def _get_final_score(self, hypothesis: Hypothesis) -> float:
        """Normalise over the last run of speech only. Dividing a long silence's cost would reward noise."""
        score = super()._get_final_score(hypothesis)
        if not self._normalize_length:
            return score
        start_score, start_length = self._speech_start
        total = len(self.emissions) if self._count_before_finish is None else self._count_before_finish
        has_speech = total > start_length or self._beam[0].pending
        length = total - start_length + len(hypothesis.pending) if has_speech else 1
        return (score - start_score) / max(length, 1)
