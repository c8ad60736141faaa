"""Real-time factors of the Java engine and the Python runtime, on one thread with the same LiteRT."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.report import Comparison
from tf_rnnt.audio.reading import read_audio
from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.files import ASSETS

BACKEND_SCRIPT = Path(__file__).with_name("run_backend.sh")
BLOCK_SIZE = 800  # samples, as the app captures them


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, default=ASSETS / "an4", help="a bundle directory")
    parser.add_argument("--audio", type=Path, default=ASSETS / "check.opus", help="repeated to --seconds")
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--turns", type=int, default=9, help="timed runs per backend, after one warm-up")


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    subprocess.run([BACKEND_SCRIPT, "build"], check=True, stdout=sys.stderr)
    audio = np.resize(read_audio(arguments.audio), arguments.seconds * SAMPLE_RATE)
    with tempfile.NamedTemporaryFile() as pcm:
        (audio * 32768).clip(-32768, 32767).astype("<i2").tofile(pcm.name)
        for search, beam in ("greedy", 1), ("beam 4", 4):
            settings = [arguments.bundle, pcm.name, beam, BLOCK_SIZE]
            java, python = _measure_median_seconds(settings, arguments.turns)
            label = f"{arguments.bundle.name}, {search}"
            yield Comparison(label, "Python", java / arguments.seconds, python / arguments.seconds, target=1)


def _measure_median_seconds(settings: list[object], run_count: int) -> list[float]:
    """Return the median seconds of the Java and Python backends, which run alternately."""
    with ExitStack() as stack:
        backends = [stack.enter_context(_start_backend(name, settings)) for name in ("java", "python")]
        rounds = [[_time_run(backend) for backend in backends] for _ in range(run_count + 1)]
    texts = {text for results in rounds for _, text in results}
    if len(texts) > 1:
        sys.exit(f"The backends returned different transcripts: {texts}")
    return [statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds[1:], strict=True)]


def _start_backend(backend: str, settings: list[object]) -> "subprocess.Popen[str]":
    command = [str(argument) for argument in (BACKEND_SCRIPT, backend, *settings)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


def _time_run(backend: Any) -> tuple[float, str]:
    print(file=backend.stdin, flush=True)
    seconds, text = backend.stdout.readline().split("\t")
    return float(seconds), text
