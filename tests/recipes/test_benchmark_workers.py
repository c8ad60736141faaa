"""Workers and their methods are named by strings, which no type checker verifies."""

import re
from importlib.util import find_spec

import pytest

from benchmarks.loss import cpu
from benchmarks.training import suite
from benchmarks.worker import ROOT

SOURCES = {path: path.read_text("utf-8") for path in (ROOT / "benchmarks").rglob("*.py")}


def find_in_sources(pattern, directory=ROOT):
    sources = (source for path, source in SOURCES.items() if path.is_relative_to(directory))
    return {match for source in sources for match in re.findall(pattern, source)}


def test_worker_modules_serve_a_backend():
    modules = find_in_sources(r'"(benchmarks\.\w+\.\w+)"')
    assert modules
    modules |= {f"benchmarks.training.{case.peer.name.lower()}_backend" for case in suite.CASES}
    modules |= {f"benchmarks.loss.{case.peer.name.lower()}_backend" for case in cpu.CASES["reference"]}
    for module in modules:
        assert "    serve_backend(" in find_spec(module).loader.get_source(module), module


@pytest.mark.parametrize(
    "packages", [["device", "english"], ["features"], ["loss"], ["training"]], ids=" ".join
)
def test_called_methods_are_defined(packages):
    called, defined = set(), set()
    for package in packages:
        called |= find_in_sources(r'\.call\(\s*"(\w+)"', ROOT / "benchmarks" / package)
        defined |= find_in_sources(r"def (\w+)\(\s*self\b", ROOT / "benchmarks" / package)
    assert called
    assert called <= defined
