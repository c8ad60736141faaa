"""Run a workload repeatedly in new processes, and report the fastest run's time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.features.catalogue import Feature
from benchmarks.worker import Worker

MAX_RUN_COUNT = 3
TIME_BUDGET_SECONDS = 8


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Profiler:
    """Measures wall-clock time or, with `processor_time`, all threads' CPU time, which varies less."""

    def __init__(self, model: str, processor_time: bool) -> None:
        self._model, self._processor_time = model, processor_time

    def measure_command(self, feature: Feature, directory: Path) -> Cost:
        """Measure the feature's `tf-rnnt` command, run in `directory`."""
        return _measure_fastest(partial(self._run_command, feature, directory))

    def measure_program(self, command: Sequence[str], directory: Path) -> Cost:
        """Measure an arbitrary command, run in `directory`."""
        return _measure_fastest(partial(self._run_program, command, directory))

    def measure_call(self, name: str, directory: Path) -> Cost:
        """Measure the Python call of the feature `name`, run in `directory`."""
        return _measure_fastest(partial(self._run_call, name, directory))

    def _run_command(self, feature: Feature, directory: Path) -> Cost:
        with tempfile.TemporaryDirectory() as temporary_directory:
            output_path = str(Path(temporary_directory, "out"))
            substitutions = {"MODEL": self._model, "OUT": output_path, "OUT.keras": f"{output_path}.keras"}
            arguments = [substitutions.get(argument, argument) for argument in feature.command.split()]
            return self._run_program([sys.executable, "-m", "tf_rnnt", *arguments], directory)

    def _run_program(self, command: Sequence[str], directory: Path) -> Cost:
        with tempfile.TemporaryFile() as log:
            start_time, devnull = time.perf_counter(), subprocess.DEVNULL
            process = subprocess.Popen(command, cwd=directory, stdin=devnull, stdout=devnull, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - start_time
            if process.returncode:
                log.seek(0)
                raise RuntimeError(
                    f"{' '.join(command)} failed:\n{log.read()[-4000:].decode(errors='replace')}"
                )
        return self._create_cost(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)

    def _run_call(self, name: str, directory: Path) -> Cost:
        with tempfile.TemporaryDirectory() as temporary_directory:
            output_path = str(Path(temporary_directory, "out"))
            settings = {"directory": str(directory), "model": self._model, "output_path": output_path}
            with Worker(sys.executable, "benchmarks.features.python_backend", **settings) as worker:
                return self._create_cost(*worker.call("measure_feature", name))

    def _create_cost(self, wall_seconds: float, cpu_seconds: float, peak_bytes: int) -> Cost:
        return Cost(cpu_seconds if self._processor_time else wall_seconds, peak_bytes / 1e6)


def _measure_fastest(run: Callable[[], Cost]) -> Cost:
    """Return the minimum cost. Background load can double a short run, which would look like growth."""
    costs: list[Cost] = []
    while len(costs) < MAX_RUN_COUNT and sum(cost.seconds for cost in costs) < TIME_BUDGET_SECONDS:
        costs.append(run())
    return min(costs)
