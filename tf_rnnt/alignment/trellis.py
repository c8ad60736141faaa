"""The forward, forward-backward and Viterbi algorithms, as one recursion over a lattice's steps and runs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import NamedTuple, TypeAlias

import numpy as np

from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.errors import InputError

StepScorer: TypeAlias = Callable[[int], np.ndarray]  # step index -> log score of each run's symbol, [runs]


class Band(NamedTuple):
    """Inclusive bounds on the number of labels before a path's run at each step. Both are non-decreasing."""

    min_positions: np.ndarray  # [steps]
    max_positions: np.ndarray  # [steps]


def get_transitions(min_lengths: np.ndarray, max_lengths: np.ndarray) -> np.ndarray:
    """Return a mask [3, runs] of whether a path may enter each run from 0, 1 or 2 runs before it."""
    previous_is_optional = np.concatenate([[False], min_lengths[:-1] == 0])
    return np.stack([max_lengths > 1, max_lengths > 0, (max_lengths > 0) & previous_is_optional])


def sum_paths(lattice: Lattice, scores: Iterable[np.ndarray]) -> float:
    """Return the log of the summed probability of all paths, from the log scores [runs] of each step."""
    ((_, log_total),) = deque(_run_recursion(lattice, scores, np.logaddexp), maxlen=1)
    return log_total.item()


def find_viterbi_path(
    lattice: Lattice, scores: Iterable[np.ndarray], band: Band | None = None
) -> tuple[np.ndarray, float]:
    """Return the best path [steps] and its log score. Memory is one byte for each step and searched run.

    Args:
        scores: For each step, the log score of each run's symbol. With `band`, they start at the band's
            first run, `2 * band.min_positions[step]`.
        band: Restricts the search to these label positions. By default it covers the lattice.
    """
    backpointers = []
    for candidates, _ in _run_recursion(lattice, scores, np.maximum, band):
        backpointers.append(candidates.argmax(axis=0).astype(np.int8).tobytes())
    log_score = float(candidates.max())
    _require_path(lattice, log_score)

    path, run = np.empty(lattice.step_count, np.intp), len(lattice.runs) - backpointers.pop()[0]
    start_runs = np.zeros_like(path) if band is None else 2 * band.min_positions
    for step in reversed(range(lattice.step_count)):
        path[step] = run
        run -= backpointers[step][run - start_runs[step]]
    return path, log_score


def compute_log_posteriors(lattice: Lattice, score_step: StepScorer) -> np.ndarray:
    """Return the log posterior probability of each run at each step, [steps, runs], by forward-backward."""
    steps, posteriors = range(lattice.step_count), np.empty((lattice.step_count, len(lattice.runs)))
    forward = _run_recursion(lattice, map(score_step, steps), np.logaddexp)
    for step in steps:
        posteriors[step] = next(forward)[1] + score_step(step)
    log_total = next(forward)[1].item()
    _require_path(lattice, log_total)
    mirrored_scores = (score_step(step)[::-1] for step in reversed(steps))
    backward = _run_recursion(lattice, mirrored_scores, np.logaddexp, mirror=True)
    for step in reversed(steps):
        posteriors[step] += next(backward)[1][::-1] - log_total
    return posteriors


def _run_recursion(
    lattice: Lattice,
    scores: Iterable[np.ndarray],
    combine: np.ufunc,
    band: Band | None = None,
    mirror: bool = False,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the log scores of the paths that enter the searched runs at each step, before its symbol's score.

    Each item has the scores by transition, [3, runs], and their reduction by `combine`, [runs]. A last item
    has those of the final state, which follows the last run. `mirror` reverses the order of the runs: the
    backward pass is the forward pass of the mirrored lattice.
    """
    run_count, order = len(lattice.runs), slice(None, None, -1 if mirror else 1)
    bounds = (np.append(lengths[order], 1) for lengths in (lattice.min_lengths, lattice.max_lengths))
    transition_scores = np.where(get_transitions(*bounds), 0.0, -np.inf)
    windows: Iterable[tuple[int, int]] = repeat((0, run_count), lattice.step_count)
    if band is not None:
        stops = np.minimum(2 * band.max_positions + 2, run_count)
        windows = zip((2 * band.min_positions).tolist(), stops.tolist(), strict=True)

    states = np.full(run_count + 3, -np.inf)  # padding, the initial state, the runs, the final state
    states[1] = 0.0
    sources = states[2:], states[1:], states  # indexed by run: the state 0, 1 and 2 runs before it

    def enter_runs(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        candidates = transition_scores[:, start:stop] + [source[start:stop] for source in sources]
        return candidates, combine.reduce(candidates)

    for (start, stop), step_scores in zip(windows, scores, strict=True):
        candidates, combined = enter_runs(start, stop)
        yield candidates, combined
        states[start + 2 : stop + 2] = combined + step_scores[: stop - start]
        states[start : start + 2] = -np.inf  # the two states before the window are unreachable from now on
    yield enter_runs(run_count, run_count + 1)


def _require_path(lattice: Lattice, log_score: float) -> None:
    if lattice.is_empty:
        raise InputError(f"there is no alignment of these {lattice}")
    if log_score == -np.inf:
        raise InputError(f"every alignment of these {lattice} has probability 0")
