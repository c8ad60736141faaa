"""Check that two backends compute the same loss and gradients, then measure both."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.peers import Peer
from benchmarks.report import Comparison
from benchmarks.worker import Worker, measure_median_seconds

TORCHAUDIO = Peer("torchaudio", "3.12", ("torch==2.9.1", "torchaudio==2.9.1", "numpy"))
# Every peer's recursion is in float32, which leaves its gradients two or three significant digits.
GRADIENT_TOLERANCE = 1e-2


def fetch_results(worker: Worker, workload: str) -> list[np.ndarray]:
    """Return the loss and the gradients that `worker` computes for `workload`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "results.npz"
        worker.call("save_results", workload, str(path))
        with np.load(path) as arrays:
            return list(arrays.values())


def check_agreement(
    title: str, ours: list[np.ndarray], theirs: list[np.ndarray], loss_tolerance: float
) -> None:
    """Raise `RuntimeError` if the relative error of the loss or of a gradient exceeds its tolerance."""
    loss_error, *gradient_errors = (
        np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        for actual, expected in zip(ours, theirs, strict=True)
    )
    message = f"{title}: losses differ by {loss_error:.1e}, gradients by {np.max(gradient_errors):.1e}"
    if not (loss_error < loss_tolerance and np.max(gradient_errors) < GRADIENT_TOLERANCE):
        raise RuntimeError(f"{message}; expected less than {loss_tolerance} and {GRADIENT_TOLERANCE}")
    print(message, file=sys.stderr)


def compare_backends(
    title: str,
    peer: str,
    backends: tuple[Worker, Worker],
    check_workload: str,
    *,
    speed_target: float | None = None,
    memory_target: float | None = None,
    loss_tolerance: float = 1e-5,
    round_count: int = 2,
) -> Iterator[Comparison]:
    """Yield time, memory and first-run time, if `backends` (ours, theirs) agree on `check_workload`."""
    first_seconds, megabytes = zip(*(backend.call("measure_first_run") for backend in backends), strict=True)
    our_results, their_results = (fetch_results(backend, check_workload) for backend in backends)
    check_agreement(f"{title}, {peer}", our_results, their_results, loss_tolerance)
    ours, theirs = measure_median_seconds(backends, round_count)
    yield Comparison(f"{title}: ms", peer, 1000 * ours, 1000 * theirs, speed_target)
    yield Comparison(f"{title}: peak MB", peer, megabytes[0], megabytes[1], memory_target)
    yield Comparison(f"{title}: first run with compiling, s", peer, first_seconds[0], first_seconds[1])
