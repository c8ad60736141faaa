"""CPU training throughput compared with NeMo and TensorFlowASR, and the input pipeline's cost."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.device.models import NEMO
from benchmarks.loss.cpu import TENSORFLOWASR
from benchmarks.peers import Peer
from benchmarks.report import Comparison
from benchmarks.training.shapes import SHAPES
from benchmarks.worker import Worker, measure_median_seconds
from tf_rnnt.data.digits import write_digits

MAX_INPUT_PERCENT = 10  # of the step time


class BenchmarkCase(NamedTuple):
    title: str
    peer: Peer
    target: float | None
    settings: list[dict[str, Any]]
    default_setting_count: int = 1  # the other settings gained nothing on an AMD EPYC (Zen 5)


CASES = [
    BenchmarkCase(
        "NeMo",
        NEMO,
        3,
        [
            {"loss": loss, "bfloat16": bfloat16}
            for loss in ("default", "pytorch")
            for bfloat16 in (True, False)
        ],
    ),
    # NeMo's losses are Python loops on a CPU, and dominate the time of its step.
    BenchmarkCase(
        "NeMo with torchaudio's loss",
        NEMO,
        None,
        [{"loss": "torchaudio", "bfloat16": bfloat16} for bfloat16 in (True, False)],
        default_setting_count=2,
    ),
    BenchmarkCase(
        "TensorFlowASR",
        TENSORFLOWASR,
        2,
        [
            {"precision": precision, "jit_compile": jit_compile}
            for jit_compile in (False, True)
            for precision in ("float32", "mixed_bfloat16")
        ],
    ),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choices = [*SHAPES, "input"]
    parser.add_argument("--only", action="append", choices=choices, help="run only this; may be repeated")
    parser.add_argument("--peer", choices=[NEMO.name, TENSORFLOWASR.name], help="compare with only this")
    parser.add_argument("--every-setting", action="store_true", help="try all of each peer's settings")
    parser.add_argument("--corpus", type=Path, help="for --only input; by default the built-in digits")


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    cases = [case for case in CASES if arguments.peer in (None, case.peer.name)]
    for name in arguments.only or [*SHAPES, "input"]:
        if name == "input":
            yield from _measure_input_pipeline(arguments.corpus)
        else:
            yield from _compare_steps(name, cases, arguments.every_setting)


def _compare_steps(shape: str, cases: list[BenchmarkCase], every_setting: bool) -> Iterator[Comparison]:
    runs = []
    for case in cases:
        count = None if every_setting else case.default_setting_count
        runs += [(case, settings) for settings in _filter_supported(case.settings)[:count]]
    with ExitStack() as stack:
        module = "benchmarks.training.tf_rnnt_backend"
        backends = [stack.enter_context(Worker(sys.executable, module, shape=shape))]
        for case, settings in runs:
            module = f"benchmarks.training.{case.peer.name.lower()}_backend"
            python = case.peer.ensure_installed()
            backends.append(stack.enter_context(Worker(python, module, shape=shape, **settings)))
        for backend in backends:
            backend.call("save_initial_weights")  # also waits for loading, which would slow a first step
        our_first_step, *peer_first_steps = (backend.call("warm_up") for backend in backends)
        ours, *theirs = measure_median_seconds(backends, round_count=5, min_round_seconds=0)
        our_statistics, *peer_statistics = (backend.call("get_statistics") for backend in backends)

    print(f"{shape}, ours: {1 / ours:.1f} s of audio a second; {our_statistics}", file=sys.stderr)
    for (case, settings), seconds, statistics in zip(runs, theirs, peer_statistics, strict=True):
        print(f"{shape}, {case.title}, {settings}: {1 / seconds:.1f}; {statistics}", file=sys.stderr)
        check_same_workload(our_statistics, statistics)
    for case in cases:
        seconds, first_step = min(
            (seconds, first_step)
            for (run_case, _), seconds, first_step in zip(runs, theirs, peer_first_steps, strict=True)
            if run_case is case
        )
        rates = 1 / ours, 1 / seconds
        yield Comparison(f"{shape}: s of audio a second", case.title, *rates, case.target, is_rate=True)
        yield Comparison(f"{shape}: first step with compiling, s", case.title, our_first_step, first_step)


def _filter_supported(settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drop the bfloat16 settings on a processor without bfloat16, where NeMo's LSTM fails."""
    has_bfloat16 = "bf16" in Path("/proc/cpuinfo").read_text()
    return [options for options in settings if has_bfloat16 or not options.get("bfloat16")]


def check_same_workload(ours: dict[str, float], theirs: dict[str, float]) -> None:
    """Raise `RuntimeError` unless two results of `Backend.get_statistics` show equivalent training."""
    checks = {
        "parameter counts differ": abs(ours["parameters"] / theirs["parameters"] - 1) > 0.01,
        # Only tf-rnnt appends zero padding, as a stream does, and so has a few more frames.
        "encoder frame counts differ": not 1 <= ours["frames"] / theirs["frames"] < 1.15,
        "some parameters were not updated": any(
            statistics["updated parameters"] < 0.99 * statistics["parameters"]
            for statistics in (ours, theirs)
        ),
        "a loss did not decrease": not all(0 < statistics["loss ratio"] < 1 for statistics in (ours, theirs)),
    }
    if failures := [message for message, has_failed in checks.items() if has_failed]:
        raise RuntimeError(f"{'; '.join(failures)}: ours {ours}, theirs {theirs}")


def _measure_input_pipeline(corpus: Path | None) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as directory:
        if not corpus:
            write_digits(Path(directory, "digits"))
            corpus = Path(directory, "digits", "train.jsonl")
        module = "benchmarks.training.input_backend"
        with Worker(sys.executable, module, corpus=str(corpus.resolve())) as backend:
            for title, fraction in backend.call("measure_input_fractions").items():
                yield Comparison(f"{title}: % of a step", "the limit", 100 * fraction, MAX_INPUT_PERCENT, 1)
