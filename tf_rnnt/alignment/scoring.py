"""Alignments scored by a model: the total probability, the Viterbi path and the occupancies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tf_rnnt.alignment import trellis
from tf_rnnt.alignment.lattice import BLANK_RUNS, LABEL_RUNS, Lattice
from tf_rnnt.alignment.symbols import Symbol, Symbols, SymbolsLike, collect_like, resolve_blank, to_symbols
from tf_rnnt.alignment.topology import Topology, get_topology
from tf_rnnt.errors import InputError


class BestPath(NamedTuple):
    """The most probable alignment."""

    alignment: Symbols
    emitted_at: tuple[int, ...]  # [U]: the index of the frame at which each label starts
    log_probability: float


class Occupancy(NamedTuple):
    """The posterior probability, given the labels, that the alignment has a symbol at a frame."""

    blank: np.ndarray  # [T, U+1]: a blank at frame t, after u labels
    label: np.ndarray  # [T, U]: label u at frame t


def log_probability(
    labels: SymbolsLike,
    log_probs: ArrayLike,
    topology: str,
    *,
    blank: Symbol | None = None,
    vocabulary: SymbolsLike | None = None,
) -> float:
    """Return log P(labels), summed over all alignments: the negated loss, or `-inf` if there are none.

    >>> uniform = np.log(np.full((10, 3, 4), 1 / 4))
    >>> round(log_probability([1, 2], uniform, "rnnt"), 6)
    -12.628199

    Args:
        labels: A string, or a sequence [U] of ids or of text pieces. Ids index the last axis of `log_probs`.
        log_probs: [T, V] for "hmm" and "ctc", and [T, U+1, V] for the others. No softmax is applied.
        topology: "hmm", "ctc", "rnnt" or "monotonic".
        blank: The blank symbol. The default is "_" for text and 0 for ids.
        vocabulary: [V], the symbol of each column of `log_probs`. Required for text labels.
    """
    lattice = _ScoredLattice(labels, log_probs, topology, blank, vocabulary)
    return trellis.sum_paths(lattice, map(lattice.score_step, range(lattice.step_count)))


def best_path(
    labels: SymbolsLike,
    log_probs: ArrayLike,
    topology: str,
    *,
    blank: Symbol | None = None,
    vocabulary: SymbolsLike | None = None,
) -> BestPath:
    """Return the most probable alignment, by Viterbi search. The arguments are those of `log_probability`.

    >>> probs = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8]]
    >>> best = best_path("hi", np.log(probs), "ctc", vocabulary="_hi")
    >>> best.alignment, best.emitted_at
    ('_hhi', (1, 3))
    """
    lattice = _ScoredLattice(labels, log_probs, topology, blank, vocabulary)
    path, log_score = trellis.find_viterbi_path(lattice, map(lattice.score_step, range(lattice.step_count)))
    alignment = collect_like(lattice.labels, (lattice.run_symbols[run] for run in path.tolist()))
    return BestPath(alignment, tuple(lattice.get_emission_frames(path)), log_score)


def occupancy(
    labels: SymbolsLike,
    log_probs: ArrayLike,
    topology: str,
    *,
    blank: Symbol | None = None,
    vocabulary: SymbolsLike | None = None,
) -> Occupancy:
    """Return the posterior of each symbol at each frame. The arguments are those of `log_probability`.

    >>> occupancy([1, 2], np.zeros((3, 3)), "hmm").label.round(2).tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]
    """
    lattice = _ScoredLattice(labels, log_probs, topology, blank, vocabulary)
    steps = lattice.topology.count_steps(np.arange(lattice.frame_count)[:, None], lattice.label_positions)
    posteriors = np.exp(trellis.compute_log_posteriors(lattice, lattice.score_step)[steps, lattice.runs])
    return Occupancy(blank=posteriors[:, BLANK_RUNS], label=posteriors[:, LABEL_RUNS])


class _ScoredLattice(Lattice):
    """A lattice that maps each step and run to an entry of `log_probs`."""

    def __init__(
        self,
        labels: SymbolsLike,
        log_probs: ArrayLike,
        topology_name: str,
        blank: Symbol | None,
        vocabulary: SymbolsLike | None,
    ) -> None:
        labels = to_symbols(labels, "labels")
        self._log_probs = _validate_log_probs(log_probs, len(labels), get_topology(topology_name))
        frame_count, _, column_count = self._log_probs.shape
        super().__init__(labels, frame_count, topology_name)

        symbols = tuple(range(column_count)) if vocabulary is None else to_symbols(vocabulary, "vocabulary")
        columns = {symbol: column for column, symbol in enumerate(symbols)}
        if not len(symbols) == len(columns) == column_count:
            raise InputError(
                f"vocabulary must have {column_count} distinct symbols, one for each column of log_probs; "
                f"got {len(symbols)}, of which {len(columns)} are distinct"
            )
        self.run_symbols = self.get_run_symbols(resolve_blank(labels or symbols, blank))
        for symbol in self.run_symbols if self.topology.has_blank else labels:
            if symbol not in columns:
                hint = ": pass vocabulary=" if vocabulary is None and isinstance(symbol, str) else ""
                raise InputError(f"{symbol!r} is not among the {column_count} columns of log_probs{hint}")
        self._run_columns = np.array([columns.get(symbol, 0) for symbol in self.run_symbols])

    def score_step(self, step: int) -> np.ndarray:
        """Return the log-probability of each run's symbol at `step`, [runs]."""
        if self.frame_count == 0:
            return np.full(len(self.runs), -np.inf)
        # No complete path has an out-of-range frame index, so the clipped entries do not affect the result.
        frames = self.get_frames(step, self.runs).clip(0, self.frame_count - 1)
        return self._log_probs[frames, self.label_positions, self._run_columns]


def _validate_log_probs(log_probs: ArrayLike, label_count: int, topology: Topology) -> np.ndarray:
    """Check the shape and values of `log_probs`, and return a view of shape [T, U+1, V]."""
    array = np.asarray(log_probs)
    position_axis = (label_count + 1,) if topology.is_transducer else ()
    if array.ndim < 2 or array.shape[1:-1] != position_axis or array.shape[-1] == 0:
        expected_shape = ", ".join(["frames", *map(str, position_axis), "symbols"])
        raise InputError(
            f"log_probs must be [{expected_shape}] for {label_count} labels in topology {topology.name!r}; "
            f"got {list(array.shape)}"
        )
    if not np.can_cast(array.dtype, float):
        raise InputError(f"log_probs must contain real numbers; got dtype {array.dtype}")
    if not (array < np.inf).all():
        raise InputError("log_probs must not contain NaN or +inf")
    if position_axis:
        return array
    return np.broadcast_to(array[:, None], (len(array), label_count + 1, array.shape[-1]))
