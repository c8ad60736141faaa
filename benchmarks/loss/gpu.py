"""On a GPU: the losses compared with torchaudio, and a training step. Without one, a CPU smoke test."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.loss.compare import TORCHAUDIO, compare_backends
from benchmarks.report import Comparison
from benchmarks.training import gpu_step
from benchmarks.worker import Worker

# Workload -> (the workload on which it must agree with torchaudio, speed target, memory target).
CASES = {"exact": ("exact", 2, 4), "pruned": ("full band", 5, None)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=["losses", "step"], help="run only this")
    group = parser.add_argument_group("for a GPU machine with JAX and torchaudio but no TensorFlow")
    group.add_argument("--export", type=Path, metavar="DIR", help="with TensorFlow: write the XLA programs")
    group.add_argument("--programs", type=Path, metavar="DIR", help="on the GPU machine: time them with JAX")


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    include_losses, include_step = arguments.only != "step", arguments.only != "losses"
    if arguments.export:
        arguments.export.mkdir(parents=True, exist_ok=True)
        if include_losses:
            _export_losses(arguments.export.resolve())
        if include_step:
            gpu_step.export_programs(arguments.export.resolve())
        return
    # Both backends share the GPU, so neither may preallocate all of its memory.
    os.environ.update(TF_FORCE_GPU_ALLOW_GROWTH="true", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    gpu_name = _get_gpu_name()
    print(gpu_name or "No GPU: running the small trial batch on the CPU, without targets", file=sys.stderr)
    if include_losses:
        yield from _compare_losses(arguments.programs, gpu_name)
    if include_step:
        yield from gpu_step.compare_steps(arguments.programs, bool(gpu_name))


def _compare_losses(programs: Path | None, gpu_name: str) -> Iterator[Comparison]:
    python = sys.executable if programs else TORCHAUDIO.ensure_installed()
    for workload, (check_workload, speed_target, memory_target) in CASES.items():
        dataset = "published" if gpu_name else "trial"
        settings = {"dataset": dataset, "gpu": bool(gpu_name)}
        with (
            _start_ours(programs, workload=workload, **settings) as ours,
            Worker(python, "benchmarks.loss.torchaudio_backend", workload="exact", **settings) as theirs,
        ):
            yield from compare_backends(
                f"{workload}, {dataset}",
                TORCHAUDIO.name,
                (ours, theirs),
                check_workload,
                speed_target=speed_target if gpu_name else None,
                memory_target=memory_target if gpu_name else None,
                loss_tolerance=1e-4,  # both backends multiply in TensorFloat-32
                round_count=5 if gpu_name else 1,
            )


def _start_ours(programs: Path | None, **settings: Any) -> Worker:
    if programs:
        return Worker(
            sys.executable, "benchmarks.loss.jax_backend", directory=str(programs.resolve()), **settings
        )
    return Worker(sys.executable, "benchmarks.loss.tf_rnnt_backend", jit_compile=True, **settings)


def _export_losses(directory: Path) -> None:
    for dataset in ("published", "trial"):
        for workload in ("exact", "pruned", "full band"):
            with _start_ours(None, workload=workload, dataset=dataset) as ours:
                ours.call("export_program", str(directory / f"{dataset} {workload}.mlir"))


def _get_gpu_name() -> str:
    """Return the first NVIDIA GPU's name, or an empty string if there is none."""
    if not shutil.which("nvidia-smi"):
        return ""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout.partition("\n")[0] if result.returncode == 0 else ""
