"""Alignments of labels to frames under the HMM, CTC and transducer topologies, in NumPy.

>>> from tf_rnnt import alignment
>>> [alignment.count("cat", 6, topology) for topology in ("hmm", "ctc", "rnnt", "monotonic")]
[10, 84, 56, 20]
"""

from importlib import import_module
from typing import Any

# Imported lazily: recognition runs this file at start-up, and needs only the `topology` module.
_MODULE_BY_NAME = {
    **dict.fromkeys(["collapse", "count", "iterate"], "counting"),
    **dict.fromkeys(["BestPath", "Occupancy", "best_path", "log_probability", "occupancy"], "scoring"),
    "draw": "drawing",
    "TOPOLOGIES": "topology",
}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
