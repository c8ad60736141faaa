"""The same 114M weights in int8, from samples to text, compared with sherpa-onnx."""

import argparse
from collections.abc import Iterator

from benchmarks.device.cases import run_cases
from benchmarks.report import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="run only the cases whose title contains TEXT"
    )


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    return run_cases(arguments.only)
