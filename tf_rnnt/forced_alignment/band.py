"""The band of the lattice to search, from the anchors where the recognised tokens match the transcript.

A beam search prunes each path before it has seen the remaining audio, so speech that the transcript omits
can cause an unrecoverable search error. Aligning the two complete token sequences first avoids that.
"""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.trellis import Band
from tf_rnnt.decoding.emissions import Emission

MIN_ANCHOR_LENGTH = 8  # consecutive labels; shorter matches are often coincidental
MARGIN = 48  # labels searched beyond the anchors on either side
MAX_RADIUS = 512  # labels searched on either side of the centre line where anchors are far apart


def build_band(emissions: Sequence[Emission], lattice: Lattice) -> Band:
    """Return a band that contains a complete path whenever `lattice` does, for any recognised `emissions`."""
    anchor_steps, anchor_positions = _find_anchors(emissions, lattice)
    steps = np.arange(lattice.step_count)
    center = _clamp_to_feasible_path(np.interp(steps, anchor_steps, anchor_positions).astype(int), lattice)
    # Between two anchors, a label may be emitted at any step.
    next_anchors = np.searchsorted(anchor_steps, steps, side="right")
    lower = (anchor_positions[next_anchors - 1] - MARGIN).clip(center - MAX_RADIUS, center - MARGIN)
    upper = (anchor_positions[next_anchors] + MARGIN).clip(center + MARGIN, center + MAX_RADIUS)
    return Band(lower.clip(min=0), upper.clip(max=len(lattice.labels)))


def _find_anchors(emissions: Sequence[Emission], lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps and label positions of the matched labels, and of the first and last nodes."""
    edits = Levenshtein.editops([emission.token for emission in emissions], lattice.labels, score_hint=MARGIN)
    matches = [
        (emissions[match.a + offset].frame, match.b + offset)
        for match in edits.as_matching_blocks()
        if match.size >= MIN_ANCHOR_LENGTH
        for offset in range(match.size)
    ]
    frames, positions = np.array([(0, 0), *matches, (lattice.frame_count, len(lattice.labels))]).T
    return lattice.topology.count_steps(frames, positions), positions


def _clamp_to_feasible_path(positions: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Lower `positions` [steps] where it rises faster than a path can; raise it where it would end late."""
    steps = np.arange(lattice.step_count)
    min_steps = np.cumsum(lattice.min_lengths)[::2]  # to emit 0, 1, 2... labels
    used_slack = np.maximum.accumulate(steps - min_steps[positions]).clip(0, lattice.slack)
    return np.searchsorted(min_steps, steps - used_slack)
