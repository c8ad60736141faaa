"""The set of alignments of a label sequence to a number of frames, in one form for every topology."""

from itertools import pairwise

import numpy as np

from tf_rnnt.alignment.symbols import Symbol, SymbolsLike, resolve_blank, to_symbols
from tf_rnnt.alignment.topology import get_topology
from tf_rnnt.errors import InputError

BLANK_RUNS = slice(0, None, 2)
LABEL_RUNS = slice(1, None, 2)


class Lattice:
    """An alignment of U labels is 2U+1 runs of one symbol each: blanks, label, blanks, ..., blanks.

    A step is one symbol of an alignment. The topology only bounds the length of each run, so an alignment
    is a choice of run lengths that sum to `step_count`. Equivalently it is a path: a non-decreasing array
    [step_count] of the run index at each step.
    """

    def __init__(self, labels: SymbolsLike, frame_count: int, topology_name: str) -> None:
        if not isinstance(frame_count, int | np.integer) or frame_count < 0:
            raise InputError(f"frames must be a non-negative integer; got {frame_count!r}")
        self.labels = to_symbols(labels, "labels")
        self.frame_count = int(frame_count)
        self.topology = topology = get_topology(topology_name)
        self.step_count: int = topology.count_steps(self.frame_count, len(self.labels))

        self.runs = np.arange(2 * len(self.labels) + 1)
        self.label_positions = self.runs // 2  # the number of labels before each run
        self.min_lengths = self.runs % 2
        if topology.merges_repeats:
            self.min_lengths[2:-1:2] = [left == right for left, right in pairwise(self.labels)]
        if self.labels and not topology.label_takes_frame:
            self.min_lengths[-1] = 1  # a blank must consume the frame of the last label
        self.max_lengths = np.empty(len(self.runs))
        self.max_lengths[BLANK_RUNS] = np.inf if topology.has_blank else 0
        self.max_lengths[LABEL_RUNS] = np.inf if topology.merges_repeats else 1
        self.unbounded_runs = np.flatnonzero(self.max_lengths == np.inf)
        self.slack = self.step_count - int(self.min_lengths.sum())  # steps beyond the minimum run lengths

    def __str__(self) -> str:
        return f"{len(self.labels)} labels over {self.frame_count} frames in topology {self.topology.name!r}"

    @property
    def is_empty(self) -> bool:
        """Whether no alignment exists."""
        if self.slack < 0 or (self.min_lengths > self.max_lengths).any():
            return True
        return self.slack > 0 and not self.unbounded_runs.size

    def get_frames(self, steps: int | np.ndarray, runs: np.ndarray) -> np.ndarray:
        """Return the frame index of a path that is in `runs` at `steps`, in the shape of `runs`."""
        return steps - self.topology.count_steps(0, self.label_positions[runs])

    def get_emission_frames(self, path: np.ndarray) -> list[int]:
        """Return the index of the frame at which each label starts on `path`."""
        label_runs = self.runs[LABEL_RUNS]
        return self.get_frames(np.searchsorted(path, label_runs), label_runs).tolist()

    def get_run_symbols(self, blank: Symbol | None) -> list[Symbol]:
        """Return the symbol that each run repeats."""
        blank = resolve_blank(self.labels, blank)
        if self.topology.has_blank and blank in self.labels:
            raise InputError(f"labels must not contain the blank, {blank!r}: pass another symbol as blank=")
        symbols = [blank] * len(self.runs)
        symbols[LABEL_RUNS] = self.labels
        return symbols

    def parse_alignment(self, alignment: SymbolsLike, blank: Symbol | None) -> np.ndarray:
        """Return the path whose symbols are `alignment`."""
        symbols = to_symbols(alignment, "alignment")
        lengths, step = np.zeros_like(self.runs), 0
        for run, symbol in enumerate(self.get_run_symbols(blank)):
            while step < len(symbols) and symbols[step] == symbol and lengths[run] < self.max_lengths[run]:
                lengths[run] += 1
                step += 1
        if step < len(symbols) or not self._are_valid_lengths(lengths):
            raise InputError(f"{symbols!r:.60} is not an alignment of these {self}")
        return np.repeat(self.runs, lengths)

    def build_path(self, emitted_at: SymbolsLike) -> np.ndarray:
        """Return the path that starts label u at frame `emitted_at[u]`. Blanks, if any, fill the gaps."""
        frames, count = np.asarray(emitted_at), len(self.labels)
        if frames.shape != (count,) or (frames.size and frames.dtype.kind not in "iu"):
            raise InputError(f"emitted_at must be {count} integer frame indices; got {frames.tolist()!r:.60}")
        start_steps = self.topology.count_steps(frames.astype(int), np.arange(count))
        lengths = np.zeros_like(self.runs)
        if self.topology.has_blank:
            lengths[LABEL_RUNS] = 1
            lengths[BLANK_RUNS] = np.diff(start_steps, prepend=-1, append=self.step_count) - 1
        else:
            lengths[LABEL_RUNS] = np.diff(start_steps, append=self.step_count)
        if not self._are_valid_lengths(lengths):
            raise InputError(f"no alignment of {self} has emitted_at={frames.tolist()!r:.60}")
        return np.repeat(self.runs, lengths)

    def _are_valid_lengths(self, lengths: np.ndarray) -> bool:
        within_bounds = (self.min_lengths <= lengths) & (lengths <= self.max_lengths)
        return bool(within_bounds.all() and lengths.sum() == self.step_count)
