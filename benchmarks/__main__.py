"""Run one suite of benchmarks, after installing its peers."""

import argparse
import json
import sys
from importlib import import_module
from itertools import tee

from benchmarks.report import describe_machine, format_table

# A suite is a module with `add_arguments(parser)` and `run(arguments)`, which yields `Comparison`s.
SUITES = {
    "loss": "loss.cpu",
    "training": "training.suite",
    "device": "device.suite",
    "english": "english.suite",
    "search": "search.suite",
    "android": "android.suite",
    "features": "features.suite",
    "gpu": "loss.gpu",
}


def main() -> None:
    suite_parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    suite_parser.add_argument("suite", choices=SUITES, help="SUITE --help describes it")
    name = suite_parser.parse_args(sys.argv[1:2]).suite
    # Import only the selected suite: a GPU machine may lack the other suites' dependencies.
    suite = import_module(f"benchmarks.{SUITES[name]}")
    parser = argparse.ArgumentParser(prog=f"{suite_parser.prog} {name}", description=suite.__doc__)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    suite.add_arguments(parser)
    arguments = parser.parse_args(sys.argv[2:])

    print(describe_machine(), file=sys.stderr)
    results, output_results = tee(suite.run(arguments))
    if arguments.json:
        print(json.dumps([result.to_dict() for result in output_results], indent=2))
    else:
        for line in format_table(output_results):
            print(line, flush=True)
    if failures := [f"{result.work}, {result.peer}" for result in results if result.failure]:
        sys.exit(f"Failed rows: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
