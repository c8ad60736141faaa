"""Lattice plots. Matplotlib is imported only when one is drawn."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.layout import Layout
from tf_rnnt.alignment.scoring import Occupancy
from tf_rnnt.alignment.symbols import Symbol, Symbols, SymbolsLike
from tf_rnnt.errors import InputError, require_train_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_DRAWN_NODES = 30  # along either axis; with more, nodes and arcs would overlap
_MAX_ANNOTATED_NODES = 12
_MAX_LABEL_TICKS = 40
_MAX_EXCERPT_LENGTH = 28
_MAX_WORD_LENGTH = 15
_WORD_PREFIXES = (" ", "▁")  # the second is SentencePiece's
_PATH_COLOR = "#d9480f"
_LATTICE_COLOR = "#9aa3ad"


def draw(
    labels: SymbolsLike,
    frames: int,
    topology: str,
    *,
    alignment: SymbolsLike | None = None,
    emitted_at: Sequence[int] | np.ndarray | None = None,
    occupancy: Occupancy | None = None,
    blank: Symbol | None = None,
    frame_seconds: float | None = None,
    axes: Axes | None = None,
) -> Figure:
    """Draw the lattice, optionally with a path and with occupancies, and return the figure.

    >>> draw("cat", 6, "ctc", alignment="_cca_t").savefig("cat.png")
    >>> draw([" the", " c", "at"], 50, "rnnt", emitted_at=[9, 30, 30], frame_seconds=0.04).savefig("cat.png")

    Args:
        alignment: The path to draw, as one symbol for each step.
        emitted_at: The path to draw, as the index of the frame at which each label starts, [U].
        occupancy: The result of `occupancy`, drawn as a heatmap.
        frame_seconds: The duration of a frame in seconds. If given, the time axis is in seconds.
        axes: The axes to draw on. The default is a new figure, which needs no display.

    The other arguments are those of `iterate`.
    """
    lattice = Lattice(labels, frames, topology)
    if alignment is not None and emitted_at is not None:
        raise InputError("pass the path as alignment or as emitted_at, not both")
    if frame_seconds is not None and not 0 < frame_seconds < math.inf:
        raise InputError(f"frame_seconds must be positive and finite; got {frame_seconds!r}")
    path = None
    if alignment is not None:
        path = lattice.parse_alignment(alignment, blank)
    if emitted_at is not None:
        path = lattice.build_path(emitted_at)
    layout = Layout(lattice)
    heatmap = None if occupancy is None else layout.compute_node_occupancy(occupancy)

    axes = axes or _create_axes(layout)
    grid_size = max(layout.row_count, layout.column_count)
    if heatmap is not None and heatmap.size:
        _draw_occupancy(axes, heatmap, annotate=grid_size <= _MAX_ANNOTATED_NODES)
    if grid_size <= _MAX_DRAWN_NODES:
        _draw_nodes_and_arcs(axes, layout)
    if path is not None:
        style = {"marker": "o", "linewidth": 2.5} if grid_size <= _MAX_DRAWN_NODES else {"linewidth": 1.2}
        axes.plot(*layout.get_path_points(path).T, color=_PATH_COLOR, **style)
    _format_time_axis(axes, layout, frame_seconds)
    _format_label_axis(axes, layout)
    return axes.figure.figure  # the root figure, even if the axes are in a subfigure


def _create_axes(layout: Layout) -> Axes:
    with require_train_extra("Drawing a lattice"):
        from matplotlib.figure import Figure

    size_inches = min(2 + 0.55 * layout.column_count, 13), min(1.2 + 0.55 * layout.row_count, 8)
    return Figure(figsize=size_inches, layout="constrained").add_subplot()


def _draw_occupancy(axes: Axes, heatmap: np.ndarray, annotate: bool) -> None:
    image = axes.imshow(heatmap, origin="lower", aspect="auto", cmap="Blues", vmin=0, vmax=1)
    if not annotate:
        axes.figure.colorbar(image, ax=axes, label="occupancy", fraction=0.04, pad=0.02)
        return
    for row, frame in np.argwhere(heatmap >= 0.005):
        value = heatmap[row, frame]
        color = "white" if value > 0.55 else "black"
        axes.text(frame + 0.46, row - 0.42, f"{value:.0%}", color=color, size=7.5, ha="right", va="bottom")


def _draw_nodes_and_arcs(axes: Axes, layout: Layout) -> None:
    nodes, arcs = layout.find_nodes_and_arcs()
    gaps = np.full((len(arcs), 1, 2), np.nan)  # NaN separates the arcs, so that one Line2D draws them all
    axes.plot(*np.concatenate([arcs, gaps], axis=1).reshape(-1, 2).T, color=_LATTICE_COLOR, linewidth=0.8)
    axes.plot(*nodes.T, "o", color=_LATTICE_COLOR, markerfacecolor="white")


def _format_time_axis(axes: Axes, layout: Layout, frame_seconds: float | None) -> None:
    from matplotlib.ticker import MaxNLocator

    axes.set_xlim(-0.5, layout.column_count - 0.5)
    axes.spines[["top", "right"]].set_visible(False)
    if frame_seconds is None:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.set_xlabel("frame")
        return
    axes.set_xticks([])
    forward_and_inverse = (lambda x: np.multiply(x, frame_seconds), lambda x: np.divide(x, frame_seconds))
    axes.secondary_xaxis("bottom", forward_and_inverse).set_xlabel("seconds")


def _format_label_axis(axes: Axes, layout: Layout) -> None:
    """Add a tick for every label or, above `_MAX_LABEL_TICKS` labels, for excerpts of the text."""
    labels = layout.lattice.labels
    starts = _find_excerpt_starts(labels)
    rows = layout.label_rows[starts].tolist()
    tick_labels = [_format_excerpt(labels[start:end]) for start, end in pairwise([*starts, len(labels)])]
    if layout.row_count <= _MAX_DRAWN_NODES:
        rows += layout.blank_rows.tolist()
        tick_labels += ["∅"] * len(layout.blank_rows)
    else:
        axes.grid(axis="y", color=_LATTICE_COLOR, alpha=0.3, linewidth=0.5)
        axes.tick_params(axis="y", labelsize=8)
    axes.set_yticks(rows, tick_labels, parse_math=False, usetex=False)
    axes.set_ylim(-0.5, layout.row_count - 0.5)


def _find_excerpt_starts(labels: Symbols) -> list[int]:
    """Return at most `_MAX_LABEL_TICKS` evenly spaced label indices, at word boundaries where possible."""
    if len(labels) <= _MAX_LABEL_TICKS:
        return list(range(len(labels)))
    spacing, starts = math.ceil(len(labels) / _MAX_LABEL_TICKS), [0]
    while (min_start := starts[-1] + spacing) < len(labels):
        candidates = range(min_start, min(min_start + _MAX_WORD_LENGTH, len(labels)))
        boundaries = [index for index in candidates if str(labels[index]).startswith(_WORD_PREFIXES)]
        if not boundaries and candidates.stop == len(labels):
            break  # do not split the last word
        starts.append(boundaries[0] if boundaries else min_start)
    return starts


def _format_excerpt(labels: Symbols) -> str:
    separator = "" if isinstance(labels[0], str) else " "
    text = " ".join(separator.join(map(str, labels)).replace("▁", " ").split()) or "␣"
    return text if len(text) <= _MAX_EXCERPT_LENGTH else text[:_MAX_EXCERPT_LENGTH] + "…"
