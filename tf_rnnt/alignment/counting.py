"""Count, enumerate and collapse alignments: the operations that need no probabilities."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement, groupby

import numpy as np

from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.symbols import Symbol, Symbols, SymbolsLike, collect_like, resolve_blank, to_symbols
from tf_rnnt.alignment.topology import get_topology


def count(labels: SymbolsLike, frames: int, topology: str) -> int:
    """Return the exact number of alignments, for a lattice of any size.

    >>> count("cat", 6, "ctc"), count("see", 6, "ctc"), count("see", 6, "hmm")
    (84, 28, 0)
    >>> count([7, 7, 9], 1_000_000, "rnnt")
    166667166667000000

    Args:
        labels: A string, or a sequence [U] of ids or of text pieces.
        frames: The number of frames, T.
        topology: "hmm", "ctc", "rnnt" or "monotonic".
    """
    lattice = Lattice(labels, frames, topology)
    if lattice.is_empty:
        return 0
    if lattice.slack == 0:
        return 1
    # Stars and bars: the number of ways to distribute the slack among the unbounded runs.
    return math.comb(lattice.slack + len(lattice.unbounded_runs) - 1, lattice.slack)


def iterate(
    labels: SymbolsLike, frames: int, topology: str, *, blank: Symbol | None = None
) -> Iterator[Symbols]:
    """Return a lazy iterator over all alignments. Each takes time proportional to its length.

    >>> list(iterate("hi", 3, "ctc"))
    ['_hi', 'hhi', 'h_i', 'hii', 'hi_']
    >>> next(iterate([5, 6], 3, "rnnt"))
    (0, 0, 5, 6, 0)

    Args:
        blank: The blank symbol. The default is "_" for text and 0 for ids.

    The other arguments are those of `count`.
    """
    # Not a generator function, so that invalid arguments raise at the call.
    lattice = Lattice(labels, frames, topology)
    symbols = lattice.get_run_symbols(blank)
    return (collect_like(lattice.labels, (symbols[run] for run in path)) for path in _iterate_paths(lattice))


def collapse(alignment: SymbolsLike, topology: str, *, blank: Symbol | None = None) -> Symbols:
    """Return the labels of an alignment: merge its repeats and remove its blanks, as the topology requires.

    >>> [collapse("ss_ee_e", topology) for topology in ("ctc", "rnnt")]
    ['see', 'sseee']
    >>> collapse([3, 3, 0, 0, 4], "hmm")
    (3, 0, 4)

    Args:
        alignment: One symbol for each step, as a string or a sequence.

    The other arguments are those of `iterate`.
    """
    resolved_topology, symbols = get_topology(topology), to_symbols(alignment, "alignment")
    blank = resolve_blank(symbols, blank)
    labels: Iterable[Symbol] = symbols
    if resolved_topology.merges_repeats:
        labels = (symbol for symbol, _ in groupby(labels))
    if resolved_topology.has_blank:
        labels = (symbol for symbol in labels if symbol != blank)
    return collect_like(symbols, labels)


def _iterate_paths(lattice: Lattice) -> Iterator[list[int]]:
    if lattice.is_empty:
        return
    for extended_runs in combinations_with_replacement(lattice.unbounded_runs.tolist(), lattice.slack):
        extra_lengths = np.bincount(np.array(extended_runs, int), minlength=len(lattice.runs))
        yield np.repeat(lattice.runs, lattice.min_lengths + extra_lengths).tolist()
