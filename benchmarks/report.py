"""Benchmark results and their output formats."""

import math
import platform
import re
from collections.abc import Iterable, Iterator
from dataclasses import InitVar, asdict, dataclass, field
from pathlib import Path
from typing import Any

from tf_rnnt.system import get_cpu_count


@dataclass
class Comparison:
    """One cost, or with `is_rate` one throughput, of tf-rnnt and a peer. A ratio above 1 favours tf-rnnt."""

    work: str
    peer: str
    ours: float
    theirs: float
    ratio: float = field(init=False)
    target: float | None = None
    is_rate: InitVar[bool] = False
    failure: str | None = None  # why the backends could not be compared; the values are then NaN

    def __post_init__(self, is_rate: bool) -> None:
        numerator, denominator = (self.ours, self.theirs) if is_rate else (self.theirs, self.ours)
        # The denominator can be an error rate of 0.
        self.ratio = numerator / denominator if denominator else math.inf if numerator else 1.0

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object. Only a failed row has the key `failure`, and its values are null."""
        if self.failure:
            return asdict(self) | dict.fromkeys(("ours", "theirs", "ratio"))
        return {name: value for name, value in asdict(self).items() if name != "failure"}


def format_table(results: Iterable[Comparison]) -> Iterator[str]:
    """Yield the lines of a Markdown table, one row as each result arrives."""
    for index, result in enumerate(results):
        if index == 0:
            yield "| Work | Peer | Ours | Theirs | Ratio | Target |"
            yield "|---|---|--:|--:|--:|--:|"
        target = "" if result.target is None else f"{result.target:g}"
        if result.target is not None and result.ratio < result.target:
            target += " (missed)"
        cells = [_format_number(value) for value in (result.ours, result.theirs, result.ratio)]
        if result.failure:
            cells, target = ["", "", ""], f"failed: {result.failure}"
        yield f"| {' | '.join([result.work, result.peer, *cells, target])} |"


def describe_machine() -> str:
    """Return the processor's model name and the number of usable cores."""
    cpuinfo = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{match[1] if match else platform.machine()}, {get_cpu_count()} cores"


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
