"""The complete mixed-precision training step on a GPU, validated against the float32 step on the CPU."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.report import Comparison
from benchmarks.training.shapes import STEP_BATCHES
from benchmarks.worker import Worker, measure_median_seconds

TOLERANCES = {"loss": 0.01, "gradient": 0.05}  # relative; bfloat16 has fewer than three digits


def export_programs(directory: Path) -> None:
    """Write each batch's StableHLO program, its initial state, and the CPU's reference results."""
    for batch_name in STEP_BATCHES:
        with _start_tensorflow(directory, batch_name, cpu_only=True) as backend:
            backend.call("save_reference")
            backend.call("export_program")


def compare_steps(programs: Path | None, gpu: bool) -> Iterator[Comparison]:
    """Validate and time the step: through JAX from the directory `programs` if given, else in TensorFlow."""
    batch_name = "full" if gpu else "trial"
    if programs:
        settings = {"directory": str(programs.resolve()), "batch_name": batch_name, "gpu": gpu}
        with Worker(sys.executable, "benchmarks.training.jax_step_backend", **settings) as backend:
            yield from _compare_with_reference(f"step under XLA, {batch_name}", backend, programs, batch_name)
        return
    with tempfile.TemporaryDirectory() as directory:
        with _start_tensorflow(Path(directory), batch_name, cpu_only=True) as backend:
            backend.call("save_reference")
        for title, jit_compile in {"step under XLA": True, "step as in fit": False}.items():
            with _start_tensorflow(Path(directory), batch_name, jit_compile=jit_compile) as backend:
                yield from _compare_with_reference(
                    f"{title}, {batch_name}", backend, Path(directory), batch_name
                )


def _start_tensorflow(directory: Path, batch_name: str, **settings: Any) -> Worker:
    return Worker(
        sys.executable,
        "benchmarks.training.tensorflow_step_backend",
        directory=str(directory),
        batch_name=batch_name,
        **settings,
    )


def _compare_with_reference(
    title: str, backend: Worker, directory: Path, batch_name: str
) -> Iterator[Comparison]:
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        backend.call("save_results", file.name)
        actual, reference = dict(np.load(file.name)), dict(np.load(directory / f"{batch_name} reference.npz"))
    for name, tolerance in TOLERANCES.items():
        error = float(np.linalg.norm(actual[name] - reference[name]) / np.linalg.norm(reference[name]))
        message = f"{title}: the {name} differs from the CPU's by {error:.1e}"
        if not error < tolerance:
            raise RuntimeError(f"{message}; expected less than {tolerance}")
        print(message, file=sys.stderr)
    (seconds,) = measure_median_seconds([backend], round_count=3)
    yield Comparison(f"{title}: ms", "the CPU in float32", 1000 * seconds, 1000 * float(reference["seconds"]))
