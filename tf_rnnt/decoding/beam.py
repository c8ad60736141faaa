"""Frame-synchronous beam search, with the hypotheses of each frame scored as one batch.

Ties go to the hypothesis created first: blanks before tokens, then by index in the beam, then by token
probability, then by token id.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tf_rnnt.alignment.topology import get_topology
from tf_rnnt.decoding.emissions import Emission, EmissionLog, compute_confidence, get_tokens
from tf_rnnt.decoding.endpoints import DEFAULT_PAUSE
from tf_rnnt.decoding.prefix_tree import Prefix, PrefixTree
from tf_rnnt.decoding.pruned_hypotheses import PrunedHypotheses
from tf_rnnt.text.normalization import WORD_START
from tf_rnnt.text.tokens import BLANK

if TYPE_CHECKING:
    from tf_rnnt.decoding.hotwords import Hotwords
    from tf_rnnt.decoding.shallow_fusion import ShallowFusionScorer
    from tf_rnnt.runtime.inference_model import InferenceModel

MAX_BEAM_SIZE = 1000
PRUNING_MARGIN = 8.0
MIN_CANDIDATE_COUNT = 8  # tokens tried after each hypothesis, even in a smaller beam, so that a bonus can act
COMMIT_SECONDS = 2.0  # the best tokens are committed at this age, or old variants would fill the beam
TREE_PRUNING_INTERVAL = 256  # frames
SUPPRESSION_THRESHOLD = math.log(0.5)  # blank's log-probability; see `_should_suppress_emission`


class Hypothesis(NamedTuple):
    score: float  # the transducer's log-probability, without hotword or language model scores
    prefix: Prefix
    pending: tuple[Emission, ...]  # not yet committed
    repeat_token: int = BLANK  # if the topology merges repeats, the token that a repeat arc continues


Merged = dict[tuple[Prefix, int], Hypothesis]  # by prefix and repeat token


class BeamSearch:
    """Streaming beam search. Its best text is the committed `emissions`, followed by `pending`.

    Args:
        model: the predictor and joiner.
        beam_size: the maximum number of hypotheses.
        margin: tokens with a log-probability below `-margin` are pruned, as are hypotheses that far
            below the best.
        hotwords: phrases to boost.
        fusion: a language model, for shallow fusion.
        pause: the seconds without a token after which a hypothesis is committed.
    """

    def __init__(
        self,
        model: InferenceModel,
        beam_size: int,
        margin: float = PRUNING_MARGIN,
        *,
        hotwords: Hotwords | None = None,
        fusion: ShallowFusionScorer | None = None,
        pause: float = DEFAULT_PAUSE,
    ) -> None:
        self.emissions = EmissionLog()
        self.committed_frames = 0  # nothing more will be emitted before this frame
        self._model, self._beam_size, self._margin = model, beam_size, margin
        self._topology = get_topology(model.manifest.topology)
        self._merges_repeats = self._topology.merges_repeats  # read for every token
        self._pause_frames, self._commit_age = model.count_frames(pause), model.count_frames(COMMIT_SECONDS)
        self._tree, self._pruned = PrefixTree(model, hotwords, fusion), PrunedHypotheses(beam_size)
        self._beam = [Hypothesis(0.0, self._tree.root, ())]  # the best comes first
        self._frame, self._last_committed_speech = 0, -math.inf
        self._count_before_finish: int | None = None  # of committed emissions

    @property
    def pending(self) -> tuple[Emission, ...]:
        """The best hypothesis's uncommitted emissions, which later frames may change."""
        return self._beam[0].pending if self._count_before_finish is None else ()

    def advance(self, frames: np.ndarray) -> None:
        """Decode the next encoder `frames` `[T, J]`."""
        for frame in frames:
            self._beam = self._prune_beam(self._decode_frame(frame).values())
            self._frame += 1
            best = self._beam[0]
            if self.committed_frames <= self._get_last_speech_frame(best) + self._pause_frames < self._frame:
                self._commit_tokens(next(filter(self._has_paused, self._rank_beam()), best), self._frame)
            elif self._frame - self._commit_age > self.committed_frames:
                self._commit_tokens(best, self._frame - self._commit_age)
            if self._frame % TREE_PRUNING_INTERVAL == 0:
                self._tree.prune_branches(hypothesis.pending for hypothesis in self._beam)

    def finish(self) -> None:
        """End the audio, and commit the hypothesis with the best final score."""
        self._count_before_finish = len(self.emissions)
        self.emissions.extend(self._rank_beam()[0].pending)

    def rank_texts(self) -> list[tuple[float, tuple[Emission, ...]]]:
        """Return the final score and the pending emissions of each text in the beam, best first."""
        return [(self._get_final_score(hypothesis), hypothesis.pending) for hypothesis in self._rank_beam()]

    def iterate_alternatives(self) -> Iterator[tuple[float, list[Emission]]]:
        """Yield the n-best candidates, unordered: the beam's complete texts, and those pruned earlier."""
        best, committed = self._rank_beam()[0], self.emissions[: self._count_before_finish]
        for score, pending in self.rank_texts():
            yield score, [*committed, *pending]
        for deficit, emissions in self._pruned.splice_into([*committed, *best.pending]):
            yield self._get_final_score(best._replace(score=best.score - deficit)), emissions

    def _decode_frame(self, frame: np.ndarray) -> Merged:
        """Expand the hypotheses in rounds, until all have advanced to the next frame."""
        advanced: Merged = {}
        active, remaining_rounds = self._beam, self._model.manifest.max_symbols_per_frame
        while active:
            scores = self._tree.score_symbols(frame, [hypothesis.prefix for hypothesis in active])
            for (score, prefix, pending, _), blank in zip(active, scores[:, BLANK].tolist(), strict=True):
                merge_hypothesis(advanced, Hypothesis(score + blank, prefix, pending))
            expanded = self._expand_hypotheses(active, scores) if remaining_rounds else []
            if self._topology.label_takes_frame or not expanded:
                for hypothesis in expanded:
                    merge_hypothesis(advanced, hypothesis)
                break
            # Only expansions that survive pruning take part in the next round.
            advanced_ids = set(map(id, advanced.values()))
            survivors = self._prune_beam([*advanced.values(), *expanded])
            active = [hypothesis for hypothesis in survivors if id(hypothesis) not in advanced_ids]
            remaining_rounds -= 1
        return advanced

    def _expand_hypotheses(self, active: Sequence[Hypothesis], scores: np.ndarray) -> list[Hypothesis]:
        """Extend each hypothesis with each of its top tokens, given the log-probabilities `[N, V]`."""
        token_scores = scores[:, BLANK + 1 :]
        rows, columns = np.nonzero(token_scores >= -self._margin)
        if not len(rows):
            return []
        values, top_k = token_scores[rows, columns], max(self._beam_size, MIN_CANDIDATE_COUNT)
        order = np.lexsort((-values, rows))[np.arange(len(rows)) - rows.searchsorted(rows) < top_k]
        blanks = scores[:, BLANK].tolist()
        is_suppressed = list(map(self._should_suppress_emission, active, blanks))
        candidates = zip(rows[order].tolist(), columns[order].tolist(), values[order].tolist(), strict=True)
        return [
            self._append_token(active[row], column + 1, value, blanks[row])
            for row, column, value in candidates
            if not is_suppressed[row]
        ]

    def _should_suppress_emission(self, hypothesis: Hypothesis, blank_score: float) -> bool:
        """Return whether speech would start in a mostly blank frame, unless the margin is infinite.

        In noise, the small token probabilities of many such frames would accumulate into words.
        """
        is_mostly_blank = blank_score >= SUPPRESSION_THRESHOLD
        return is_mostly_blank and self._margin < math.inf and self._has_paused(hypothesis)

    def _append_token(self, parent: Hypothesis, token: int, token_score: float, blank: float) -> Hypothesis:
        score, prefix, pending, repeat_token = parent
        if token != repeat_token:
            prefix = self._tree.get_child(prefix, token)
            pending = (*pending, Emission(token, self._frame, compute_confidence(token_score, blank)))
        return Hypothesis(score + token_score, prefix, pending, token if self._merges_repeats else BLANK)

    def _prune_beam(self, hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
        """Return the new beam. An incomplete hotword can keep a hypothesis in it, but not rank it first."""
        hypotheses = list(hypotheses)
        best = max(hypotheses, key=get_committed_score)
        floor = get_committed_score(best) - self._margin
        others = [other for other in hypotheses if other is not best and get_optimistic_score(other) >= floor]
        return [best, *sorted(others, key=get_optimistic_score, reverse=True)[: self._beam_size - 1]]

    def _rank_beam(self) -> list[Hypothesis]:
        """Return one hypothesis for each text, by descending final score."""
        texts: Merged = {}
        for hypothesis in self._beam:
            merge_hypothesis(texts, hypothesis._replace(repeat_token=BLANK))
        return sorted(texts.values(), key=self._get_final_score, reverse=True)

    def _get_final_score(self, hypothesis: Hypothesis) -> float:
        """Return the score that the hypothesis has if the audio ends here."""
        return hypothesis.score + self._tree.get_final_bonus(hypothesis.prefix)

    def _get_last_speech_frame(self, hypothesis: Hypothesis) -> float:
        """Return the last token's frame, ignoring a bare `WORD_START`, which may come anywhere in a pause."""
        for token, frame, _ in reversed(hypothesis.pending):
            if self._model.tokens[token] != WORD_START:
                return frame
        return self._last_committed_speech

    def _has_paused(self, hypothesis: Hypothesis) -> bool:
        return self._get_last_speech_frame(hypothesis) + self._pause_frames < self._frame

    def _commit_tokens(self, best: Hypothesis, end: int) -> None:
        """Commit the tokens of `best` before frame `end`, and prune the hypotheses that differ there."""
        self.committed_frames = end
        if not any(other.pending and other.pending[0].frame < end for other in self._beam):
            return
        committed = tuple(emission for emission in best.pending if emission.frame < end)
        count, stale_frame, survivors = len(committed), self._frame - self._commit_age, []
        for other in self._beam:
            # Another hypothesis may be ahead of `best`, but not by a token old enough to be committed.
            length = count + any(item.frame < stale_frame for item in other.pending[count : count + 1])
            if get_tokens(other.pending[:length]) == get_tokens(best.pending[:length]):
                rest = (e if e.frame >= end else e._replace(frame=end) for e in other.pending[count:])
                survivors.append(Hypothesis(other.score, other.prefix, tuple(rest), other.repeat_token))
            elif self._has_paused(other) or get_tokens(other.pending[-1:]) == get_tokens(best.pending[-1:]):
                deficit = max(get_committed_score(best) - get_committed_score(other), 0.0)
                self._pruned.add(deficit, len(self.emissions), best.pending, other.pending)
        self._last_committed_speech = self._get_last_speech_frame(best._replace(pending=committed))
        self._tree.root = self._tree.get_path(committed)[-1]
        self.emissions.extend(committed)
        self._beam = self._prune_beam(survivors)


def get_committed_score(hypothesis: Hypothesis) -> float:
    """Return the score with the bonuses of the language model and of complete hotwords."""
    return hypothesis.score + hypothesis.prefix.committed_bonus


def get_optimistic_score(hypothesis: Hypothesis) -> float:
    """Return the committed score plus the bonus of an incomplete hotword."""
    return hypothesis.score + hypothesis.prefix.optimistic_bonus


def merge_hypothesis(merged: Merged, hypothesis: Hypothesis) -> None:
    """Add `hypothesis` to `merged`. Paths to one text sum their probabilities, and keep the best times."""
    key = hypothesis.prefix, hypothesis.repeat_token
    if other := merged.get(key):
        better, worse = (other, hypothesis) if other.score >= hypothesis.score else (hypothesis, other)
        hypothesis = Hypothesis(better.score + math.log1p(math.exp(worse.score - better.score)), *better[1:])
    merged[key] = hypothesis
