"""Run each backend of a comparison in a separate process, and time the backends in alternation.

A worker module passes a class to `serve_backend`. `Worker` instantiates that class in another interpreter
and calls its methods by name, with arguments and results as JSON lines.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


class Worker:
    """A context manager for a `python -m module` subprocess. `settings` go to the backend's constructor."""

    def __init__(self, python: Path | str, module: str, **settings: Any) -> None:
        self._module = module
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed in __exit__)
        command = [str(python), "-m", module, json.dumps(settings)]
        self._process = subprocess.Popen(
            command, cwd=ROOT, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a backend method and return its result. On failure, raise with the end of the worker's log."""
        assert self._process.stdin and self._process.stdout
        print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        if reply := self._process.stdout.readline():
            return json.loads(reply)
        self._log.seek(0)
        raise RuntimeError(f"{self._module} failed in {method}:\n{self._log.read()[-4000:]}")

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()


def serve_backend(backend_class: Callable[..., Any]) -> None:
    """Execute a `Worker`'s calls until standard input closes. The first call creates the backend."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # redirect libraries' output to the log
    backend = None
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        backend = backend or backend_class(**json.loads(sys.argv[1]))
        print(json.dumps(getattr(backend, method)(*arguments)), file=replies, flush=True)


def measure_median_seconds(
    workers: Sequence[Worker], round_count: int, min_round_seconds: float = 0.5
) -> list[float]:
    """Return the median result of each worker's `measure_seconds`.

    The workers alternate, so that background load affects all equally. In each of `round_count` rounds,
    a worker repeats until its samples total `min_round_seconds`.
    """
    samples: list[list[float]] = [[] for _ in workers]
    for _ in range(round_count):
        for worker, worker_samples in zip(workers, samples, strict=True):
            round_samples = [worker.call("measure_seconds")]
            while sum(round_samples) < min_round_seconds:
                round_samples.append(worker.call("measure_seconds"))
            worker_samples += round_samples
    return [statistics.median(worker_samples) for worker_samples in samples]


def get_peak_memory_bytes() -> int:
    """Return this process's peak resident set size, memory-mapped files included. Linux only."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def track_resident_memory() -> Callable[[], int]:
    """Reset this process's peak resident set size, and return a function that gives its growth in bytes."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the current size
    baseline = get_peak_memory_bytes()
    return lambda: get_peak_memory_bytes() - baseline
