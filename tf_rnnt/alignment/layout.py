"""Plot coordinates of a lattice's paths, arcs and occupancies, as (frame, row) points.

HMM and CTC have a row for each run, and a path visits one node per frame. A transducer has a row for each
label position, and its symbols are the arcs between the nodes.
"""

import numpy as np

from tf_rnnt.alignment import trellis
from tf_rnnt.alignment.lattice import BLANK_RUNS, LABEL_RUNS, Lattice
from tf_rnnt.alignment.scoring import Occupancy
from tf_rnnt.errors import InputError


class Layout:
    """The grid on which `lattice` is drawn."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice, topology = lattice, lattice.topology
        has_blank_rows = topology.has_blank and not topology.is_transducer
        self._run_rows = lattice.runs if has_blank_rows else lattice.label_positions
        self.blank_rows = self._run_rows[BLANK_RUNS] if has_blank_rows else np.empty(0)
        self.label_rows = self._run_rows[LABEL_RUNS] + (0.5 if topology.is_transducer else 0)
        self.row_count = max(1, int(self._run_rows[-1]) + topology.has_blank)
        self.column_count = max(1, lattice.frame_count + topology.is_transducer)
        # A transducer's last symbol is also an arc, so it needs a destination node.
        self._end_nodes = np.array([[lattice.frame_count, len(lattice.labels)]])[: topology.is_transducer]

    def get_path_points(self, path: np.ndarray) -> np.ndarray:
        """Return the nodes along `path`, [N, 2]."""
        return np.concatenate([self._get_points(np.arange(len(path)), path), self._end_nodes])

    def find_nodes_and_arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodes [N, 2] and the arcs [M, 2, 2] that are on at least one alignment."""
        lattice = self.lattice
        if lattice.is_empty:
            return np.empty((0, 2)), np.empty((0, 2, 2))
        used = np.isfinite(trellis.compute_log_posteriors(lattice, lambda _: np.zeros(len(lattice.runs))))
        arcs: list[tuple[np.ndarray, np.ndarray]] = []
        for shift, allowed in enumerate(trellis.get_transitions(lattice.min_lengths, lattice.max_lengths)):
            steps, runs = np.nonzero(used[:-1, : len(allowed) - shift] & (used[1:] & allowed)[:, shift:])
            arcs += zip(self._get_points(steps, runs), self._get_points(steps + 1, runs + shift), strict=True)
        last_nodes = self._get_points(lattice.step_count - 1, np.nonzero(used[-1:])[1])
        arcs += [(node, end_node) for node in last_nodes for end_node in self._end_nodes]
        nodes = np.concatenate([self._get_points(*np.nonzero(used)), self._end_nodes])
        return np.unique(nodes, axis=0), np.unique(np.reshape(arcs, (-1, 2, 2)), axis=0)

    def compute_node_occupancy(self, occupancy: Occupancy) -> np.ndarray:
        """Return the posterior probability of each node, [rows, T]."""
        frame_count, label_count = self.lattice.frame_count, len(self.lattice.labels)
        expected = [(frame_count, label_count + 1), (frame_count, label_count)]
        actual = list(map(np.shape, occupancy)) if isinstance(occupancy, tuple) else type(occupancy).__name__
        if actual != expected:
            raise InputError(f"occupancy must be a pair of arrays of shapes {expected}; got {actual}")
        blank, label = occupancy
        grid = np.zeros((self._run_rows[-1] + 1, frame_count))
        grid[self._run_rows[BLANK_RUNS]] += np.transpose(blank)
        grid[self._run_rows[LABEL_RUNS]] += np.transpose(label)
        return grid[: self.row_count]

    def _get_points(self, steps: int | np.ndarray, runs: np.ndarray) -> np.ndarray:
        return np.stack([self.lattice.get_frames(steps, runs), self._run_rows[runs]], axis=1)
