"""Time, peak memory and growth of every feature, as a command and as a Python call. Linux only."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.features.catalogue import FEATURES, SCALES, Feature
from benchmarks.features.profiler import Cost, Profiler
from benchmarks.peers import Peer
from benchmarks.report import Comparison
from benchmarks.worker import Worker

HEADER = """\
| Feature | Usual input | Command, s | x10, s | Call, s | x10, s | Growth | Peak MB | x10, MB |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""

KENLM = Peer("KenLM", "3.11", ("kenlm==0.3.0",))  # compiled on first use

Costs = dict[str, list[Cost]]  # "command" and "call" -> a cost for each scale


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = [feature.name for feature in FEATURES]
    parser.add_argument("data", nargs="+", type=Path, help="manifests or corpus directories of real speech")
    parser.add_argument("--model", default="an4", help="the model that recognises and aligns")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="cache the inputs in DIR for later runs")
    parser.add_argument(
        "--processor-time",
        action="store_true",
        help="measure CPU time, not wall-clock time, on a busy machine",
    )


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Print a table with a row per feature, then yield the peer comparisons. `--json` yields both."""
    model = arguments.model if arguments.model == "an4" else _resolve_model(arguments.model)
    profiler, data = (
        Profiler(model, arguments.processor_time),
        [str(path.resolve()) for path in arguments.data],
    )
    table_file, feature_costs = sys.stderr if arguments.json else sys.stdout, {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = (arguments.inputs or Path(temporary_directory)).resolve()
        with Worker(sys.executable, "benchmarks.features.inputs", data=data, model=model) as inputs:
            print(HEADER, file=table_file)
            for feature in (feature for feature in FEATURES if feature.name in arguments.only):
                costs = feature_costs[feature.name] = _measure_feature(feature, profiler, inputs, root)
                print(_format_row(feature, costs), file=table_file, flush=True)
                yield from _compare_growth(feature, costs) if arguments.json else ()
        print(file=table_file)
        yield from _compare_with_peers(feature_costs, profiler, root / str(SCALES[-1]))


def _measure_feature(feature: Feature, profiler: Profiler, inputs: Worker, root: Path) -> Costs:
    costs: Costs = {"command": [], "call": []}
    for scale in feature.scales:
        (directory := root / str(scale)).mkdir(parents=True, exist_ok=True)
        inputs.call("write_inputs", str(directory), scale, feature.command.split())
        costs["command"].append(profiler.measure_command(feature, directory))
        costs["call"].append(profiler.measure_call(feature.name, directory))
    return costs


def _resolve_model(model: str) -> str:
    """Return `model` as an absolute path if it is one, since the workloads run in other directories."""
    return str(Path(model).resolve()) if Path(model).exists() else model


def _format_row(feature: Feature, costs: Costs) -> str:
    commands, calls = costs["command"], costs["call"]
    columns = [
        [f"{cost.seconds:.2f}" for cost in commands],
        [f"{cost.seconds:.2f}" for cost in calls],
        [f"{cost.megabytes:,.0f}" for cost in commands],
    ]
    command, call, memory = (" | ".join([*cells, ""][: len(SCALES)]) for cells in columns)
    growth = f"{calls[1].seconds / calls[0].seconds:.1f}" if calls[1:] else ""
    return f"| {feature.name} | {feature.base_input} | {command} | {call} | {growth} | {memory} |"


def _compare_growth(feature: Feature, costs: Costs) -> Iterator[Comparison]:
    for interface, (base, *scaled) in costs.items():
        for cost, unit in product(scaled, Cost._fields):
            ours, linear = getattr(cost, unit), SCALES[1] * getattr(base, unit)
            yield Comparison(f"{feature.name}, x10, {interface}, {unit}", "ten usual inputs", ours, linear)


def _compare_with_peers(
    feature_costs: dict[str, Costs], profiler: Profiler, directory: Path
) -> Iterator[Comparison]:
    ours = {name: costs["call"][-1] for name, costs in feature_costs.items()}
    if "start" in ours:
        baseline = profiler.measure_program(
            [sys.executable, "-c", "import av, ai_edge_litert.interpreter"], directory.parent
        )
        command = feature_costs["start"]["command"][0]
        yield Comparison("start, command, s", "importing PyAV and LiteRT", command.seconds, baseline.seconds)
    if "check" in ours:
        baseline = profiler.measure_call("decode-only", directory)
        yield Comparison("check, x10, s", "FFmpeg's decoding alone", ours["check"].seconds, baseline.seconds)
    if {"align", "greedy"} <= ours.keys():
        yield Comparison("align, x10, s", "recognition alone", ours["align"].seconds, ours["greedy"].seconds)
    if "lm-load" in ours:
        theirs = profiler.measure_program(
            [str(KENLM.ensure_installed()), "-c", "import kenlm; kenlm.Model('words.arpa')"], directory
        )
        for unit, our_value, their_value in zip(("s", "MB"), ours["lm-load"], theirs, strict=True):
            yield Comparison(f"lm-load, x10, {unit}", KENLM.name, our_value, their_value)
