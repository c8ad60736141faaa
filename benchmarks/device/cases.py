"""The benchmark cases against sherpa-onnx."""

import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from benchmarks.device import models
from benchmarks.device.bandwidth import measure_step_and_read_ms
from benchmarks.peers import Peer
from benchmarks.report import Comparison
from benchmarks.worker import Worker, measure_median_seconds
from tf_rnnt.runtime.manifest import Manifest

SHERPA = Peer("sherpa-onnx", "3.11", ("sherpa-onnx==2.0.4", "numpy"))
AUDIO_SECONDS = 30
ROUND_COUNT = 3
STARTUP_COUNT = 5
MIN_TEXT_LENGTH_RATIO = 0.5  # shorter transcript's length / longer transcript's length


class UnequalWorkError(RuntimeError):
    """One backend emitted too little text for the two timings to be comparable."""


class BenchmarkCase(NamedTuple):
    title: str
    target: float
    chunk_ms: int
    threads: int = 1
    beam: int | None = None
    whole_file: bool = False
    offline: bool = False  # sherpa-onnx's offline recognizer, which processes a whole file at once

    @property
    def peer(self) -> str:
        return SHERPA.name + (", offline" if self.offline else "")


CASES = [
    BenchmarkCase("160 ms", 3, 160),
    BenchmarkCase("560 ms", 3, 560),
    BenchmarkCase("160 ms, two threads", 2, 160, threads=2),
    BenchmarkCase("560 ms, two threads", 2, 560, threads=2),
    BenchmarkCase("160 ms, beam 4", 2, 160, beam=4),
    BenchmarkCase("560 ms, beam 4", 2, 560, beam=4),
    BenchmarkCase("whole file", 4, 560, whole_file=True),
    BenchmarkCase("whole file", 4, 560, whole_file=True, offline=True),
]

WorkerFactory = Callable[[], Worker]


def run_cases(only: str) -> Iterator[Comparison]:
    """Yield the results of the cases whose title contains `only`."""
    cases = [case for case in CASES if only in case.title]
    if not cases:
        sys.exit(f"--only {only!r} matches no case. Choose from: {'; '.join(case.title for case in CASES)}")
    directories = models.get_sherpa_directories([(case.chunk_ms, not case.offline) for case in cases])
    with tempfile.NamedTemporaryFile(suffix=".npy") as audio_file:
        np.save(audio_file.name, models.create_speech(AUDIO_SECONDS))
        for case in cases:
            bundle = models.get_bundle(case.chunk_ms)
            factories = _create_worker_factories(
                case, audio_file.name, bundle, directories[case.chunk_ms, not case.offline]
            )
            try:
                yield from _run_case(case, factories, bundle)
            except UnequalWorkError as error:
                yield Comparison(
                    f"{case.title}: real-time factor", case.peer, math.nan, math.nan, failure=str(error)
                )
                continue
            if case == CASES[0]:
                yield _measure_startup(case, factories)


def _create_worker_factories(
    case: BenchmarkCase, audio_path: str, bundle: Path, directory: Path
) -> list[WorkerFactory]:
    settings = {name: getattr(case, name) for name in ("chunk_ms", "threads", "beam", "whole_file")}
    settings["audio_path"] = audio_path
    tail_samples = Manifest.from_json((bundle / "manifest.json").read_bytes()).tail_samples
    peer_settings = {"model": str(directory), "tail_samples": tail_samples, "offline": case.offline}
    return [
        partial(Worker, sys.executable, "benchmarks.device.tf_rnnt_backend", model=str(bundle), **settings),
        partial(
            Worker, SHERPA.ensure_installed(), "benchmarks.device.sherpa_backend", **peer_settings, **settings
        ),
    ]


def _run_case(case: BenchmarkCase, factories: list[WorkerFactory], bundle: Path) -> Iterator[Comparison]:
    def create_row(metric: str, values: list[float], target: float | None = None) -> Comparison:
        return Comparison(f"{case.title}: {metric}", case.peer, values[0], values[1], target)

    with factories[0]() as ours, factories[1]() as theirs:
        backends = [ours, theirs]
        check_text_lengths(case, *(backend.call("warm_up") for backend in backends))
        factors = [seconds / AUDIO_SECONDS for seconds in measure_median_seconds(backends, ROUND_COUNT, 2)]
        yield create_row("real-time factor", factors, case.target)
        if case.threads == 1 and not case.beam:
            yield create_row("peak MB", [backend.call("get_peak_megabytes") for backend in backends], 1)
        if not case.whole_file:
            latencies = [backend.call("get_chunk_latency_ms", 99) for backend in backends]
            yield create_row("99th-percentile chunk, ms", latencies)
        if case.threads == 1 and not case.beam and not case.whole_file:
            yield Comparison(
                f"{case.title}: encoder step, ms", "reading its weights", *measure_step_and_read_ms(bundle)
            )


def check_text_lengths(case: BenchmarkCase, ours: str, theirs: str) -> None:
    """Raise `UnequalWorkError` unless the transcripts have comparable lengths.

    Seeded weights amplify int8 rounding errors, so the transcripts themselves differ.
    """
    our_length, their_length = len(ours.strip()), len(theirs.strip())
    message = f"{our_length} characters from tf-rnnt and {their_length} from the peer"
    shorter, longer = sorted([our_length, their_length])
    if not shorter or shorter < MIN_TEXT_LENGTH_RATIO * longer:
        raise UnequalWorkError(message)
    similarity = Indel.normalized_similarity(ours, theirs)
    print(f"{case.title}, {case.peer}: {message}, {similarity:.0%} similar", file=sys.stderr)


def _measure_startup(case: BenchmarkCase, factories: list[WorkerFactory]) -> Comparison:
    def measure_seconds(factory: WorkerFactory) -> float:
        start_time = time.perf_counter()
        with factory() as backend:
            backend.call("decode_until_first_text")
            return time.perf_counter() - start_time

    rounds = [[measure_seconds(factory) for factory in factories] for _ in range(STARTUP_COUNT)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return Comparison(f"{case.title}: start of process to first text, s", case.peer, ours, theirs, 2)
