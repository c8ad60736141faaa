"""Draw the pictures of docs/alignments.md: python docs/pictures/draw_alignments.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tf_rnnt import alignment

TEXT = "the boats came home at dusk"
FRAME_COUNT = 90


def draw_topologies() -> Figure:
    figure = Figure(figsize=(9, 6.2), layout="constrained")
    paths = {"hmm": "ccaaat", "ctc": "_cca_t", "rnnt": "_c__at___", "monotonic": "_c_at_"}
    for axes, (topology, path) in zip(figure.subplots(2, 2).flat, paths.items(), strict=True):
        alignment.draw("cat", 6, topology, alignment=path, axes=axes)
        axes.set_title(
            f"{topology}: {path.replace('_', '∅')} is one of {alignment.count('cat', 6, topology)}"
        )
    return figure


def draw_even_occupancy() -> Figure:
    occupancy = alignment.occupancy("cat", np.zeros((6, 4, 4)), "rnnt", vocabulary="_cat")
    return alignment.draw("cat", 6, "rnnt", occupancy=occupancy)


def make_log_probs(logit_scale: float) -> np.ndarray:
    """Return synthetic log-probabilities [T, U+1, 2] of blank and the next label, given its target frame."""
    target_frames = np.cumsum([8] + [9 if character == " " else 1.5 for character in TEXT])
    logit = logit_scale * (np.arange(FRAME_COUNT)[:, None] - target_frames)
    logit[:, -1] = -10 * logit_scale  # after the last label
    return -np.logaddexp(0, np.stack([logit, -logit], axis=-1))


def draw_pruning() -> Figure:
    figure = Figure(figsize=(10, 5), layout="constrained")
    models = {"knows nothing": make_log_probs(0), "knows roughly when": make_log_probs(0.5)}
    for axes, (name, log_probs) in zip(figure.subplots(1, 2), models.items(), strict=True):
        occupancy = alignment.occupancy([1] * len(TEXT), log_probs, "rnnt")
        alignment.draw(TEXT, FRAME_COUNT, "rnnt", occupancy=occupancy, axes=axes)
        nodes = occupancy.blank + np.pad(occupancy.label, [(0, 0), (0, 1)])
        axes.set_title(f"A model that {name}:\n{np.mean(nodes > 0.01):.0%} of the nodes are above 1%")
    return figure


if __name__ == "__main__":
    figures = {
        "topologies": draw_topologies(),
        "even-occupancy": draw_even_occupancy(),
        "pruning": draw_pruning(),
    }
    for name, figure in figures.items():
        figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=90)
