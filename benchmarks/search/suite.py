"""Beam search, hotwords and language models compared with greedy search; long, loud or silent audio."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Comparison
from benchmarks.search import accuracy, performance
from benchmarks.search.evaluator import SearchEvaluator

SECTIONS = ("searches", "levels", "hour", "silence", "speed", "ten-hours")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, help="validation manifests or corpus directories")
    parser.add_argument("--model", default="an4")
    parser.add_argument("--lm", type=Path, help="an n-gram model that was not trained on the data")
    parser.add_argument("--noise", nargs="*", type=Path, default=[], help="recordings with no speech")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="use the last of every N utterances"
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    evaluator = SearchEvaluator(arguments.model, arguments.data, arguments.every)
    sections = {
        "searches": accuracy.compare_searches(evaluator, arguments.lm),
        "levels": accuracy.compare_signal_conditions(evaluator),
        "hour": accuracy.compare_long_stream(evaluator),
        "silence": accuracy.count_non_speech_words(evaluator, arguments.noise),
        "speed": performance.compare_speed(evaluator),
        "ten-hours": performance.measure_ten_hour_stream(evaluator),
    }
    for name in arguments.only:
        yield from sections[name]
