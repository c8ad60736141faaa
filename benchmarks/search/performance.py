"""CPU time and memory of the searches."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.interpreter import Interpreter, SignatureRunner

from benchmarks.report import Comparison
from benchmarks.search.evaluator import SearchEvaluator
from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.recognizer import Recognizer

TIMED_SECONDS = 20
ROUND_COUNT = 3
BLOCK_SAMPLES = SAMPLE_RATE // 10


def compare_speed(evaluator: SearchEvaluator) -> Iterator[Comparison]:
    """Compare the fastest of `ROUND_COUNT` alternating runs. A live stream's text is read every 100 ms."""
    samples = np.concatenate(
        [evaluator.recordings[index] for index in evaluator.cycle_indices(TIMED_SECONDS)]
    )
    greedy, beam = Recognizer(evaluator.model), Recognizer(evaluator.model, beam=4)
    for name, live in (("live", True), ("whole file", False)):
        rounds = [
            [_time_recognition(recognizer, samples, live) for recognizer in (greedy, beam)]
            for _ in range(ROUND_COUNT)
        ]
        (greedy_seconds, graph_seconds), (beam_seconds, _) = map(min, zip(*rounds, strict=True))
        seconds = len(samples) / SAMPLE_RATE
        yield Comparison(
            f"Real-time factor, {name}, beam 4",
            "greedy",
            beam_seconds / seconds,
            greedy_seconds / seconds,
            target=1 / 1.5,
        )
        yield Comparison(
            f"Percent of greedy time outside the graphs, {name}",
            "limit",
            100 * (1 - graph_seconds / greedy_seconds),
            10,
            target=1,
        )


def _time_recognition(recognizer: Recognizer, samples: np.ndarray, live: bool) -> tuple[float, float]:
    """Return the total seconds, and the seconds spent inside LiteRT calls."""
    graph_seconds = 0.0

    def add_timer(method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any, **options: Any) -> Any:
            nonlocal graph_seconds
            start_time = time.perf_counter()
            outputs = method(*arguments, **options)
            graph_seconds += time.perf_counter() - start_time
            return outputs

        return wrapper

    with ExitStack() as patches:
        for litert_class, name in (
            (CompiledModel, "run_by_name"),
            (Interpreter, "invoke"),
            (SignatureRunner, "__call__"),
        ):
            patches.enter_context(patch.object(litert_class, name, add_timer(getattr(litert_class, name))))
        start_time, stream = time.perf_counter(), recognizer.stream(live=live)
        for start in range(0, len(samples), BLOCK_SAMPLES) if live else [0]:
            _ = stream.accept(samples[start : start + BLOCK_SAMPLES] if live else samples).text
        _ = stream.finish().text
        return time.perf_counter() - start_time, graph_seconds


def measure_ten_hour_stream(evaluator: SearchEvaluator) -> Iterator[Comparison]:
    """Measure the growth of CPU time and memory in one beam-4 stream. Requires Linux's /proc."""
    stream, start_time, hourly_usage = (
        Recognizer(evaluator.model, beam=4).stream(live=False),
        time.process_time(),
        [],
    )
    for _ in range(10):
        for index in evaluator.cycle_indices(3600):
            _ = stream.accept(evaluator.recordings[index]).new_segments
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        hourly_usage.append(
            (time.process_time() - start_time, resident_pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
        )
    (first_seconds, first_memory), (seconds, memory) = hourly_usage[0], hourly_usage[-1]
    yield Comparison(
        "Processor seconds for ten hours", "ten times the first hour", seconds, 10 * first_seconds
    )
    yield Comparison("MB after ten hours", "after one", memory, first_memory)
