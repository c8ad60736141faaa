"""The best hypotheses that a beam has pruned, so that an n-best list can differ anywhere in a long text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from tf_rnnt.decoding.emissions import Emission, get_tokens


class _Substitution(NamedTuple):
    deficit: float  # the score difference to the best hypothesis
    start: int  # a token index
    best_tokens: list[int]
    replacement: Sequence[Emission]


class PrunedHypotheses:
    """Keeps the `max_count` pruned hypotheses with the smallest deficits, as edits of the best text."""

    def __init__(self, max_count: int) -> None:
        self._max_count = max_count
        self._substitutions: list[_Substitution] = []

    def add(self, deficit: float, start: int, best: Sequence[Emission], pruned: Sequence[Emission]) -> None:
        """Record that `pruned` scored `deficit` below `best`. Both follow the first `start` tokens."""
        while best and pruned and best[-1].token == pruned[-1].token:
            best, pruned = best[:-1], pruned[:-1]
        substitutions = [*self._substitutions, _Substitution(deficit, start, get_tokens(best), pruned)]
        self._substitutions = sorted(substitutions, key=lambda item: item.deficit)[: self._max_count]

    def splice_into(self, best: Sequence[Emission]) -> Iterator[tuple[float, list[Emission]]]:
        """Yield each deficit, and the complete text `best` with that substitution applied."""
        for deficit, start, best_tokens, replacement in self._substitutions:
            end = start + len(best_tokens)
            if get_tokens(best[start:end]) == best_tokens:
                spliced = [*best[:start], *replacement, *best[end:]]
                frames = accumulate((emission.frame for emission in spliced), max)  # times must not decrease
                yield deficit, [item._replace(frame=f) for item, f in zip(spliced, frames, strict=True)]
