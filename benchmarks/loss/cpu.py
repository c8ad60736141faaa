"""Loss and gradient on the CPU, compared with torchaudio, TensorFlowASR and k2."""

import argparse
import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.loss.compare import TORCHAUDIO, compare_backends, fetch_results
from benchmarks.loss.inputs import DATASETS, create_batch
from benchmarks.peers import Peer
from benchmarks.report import Comparison
from benchmarks.worker import Worker
from tests.loss import oracle

K2 = Peer("k2", "3.10", ("k2==1.23.4", "numpy<2"))
TENSORFLOWASR = Peer("TensorFlowASR", "3.12", ("tensorflowasr==3.1.1", "keras==3.15.0"))


class BenchmarkCase(NamedTuple):
    workload: str
    peer: Peer
    speed_target: float | None = None
    memory_target: float | None = None


_SINGLE_BATCH_CASES = [
    BenchmarkCase("logits", TORCHAUDIO, 30),
    BenchmarkCase("logits", TENSORFLOWASR, 3),
    BenchmarkCase("exact", TORCHAUDIO, 4, 5),
    BenchmarkCase("pruned", K2, 4, 1),
]
CASES = {
    **dict.fromkeys(["reference", "short", "long", "V=5000"], _SINGLE_BATCH_CASES),
    "100 changing shapes": [BenchmarkCase("exact", TORCHAUDIO), BenchmarkCase("pruned", K2)],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shape", action="append", choices=CASES, help="run only this; may be repeated")


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    for dataset in arguments.shape or CASES:
        for workload, peer, speed_target, memory_target in CASES[dataset]:
            with _start_ours(workload, dataset) as ours, _start_peer(peer, workload, dataset) as theirs:
                # The backends select their bands differently, so they are checked on a fixed band.
                check_workload = "fixed band" if workload == "pruned" else workload
                title, backends = f"{workload}, {dataset}", (ours, theirs)
                yield from compare_backends(
                    title,
                    peer.name,
                    backends,
                    check_workload,
                    speed_target=speed_target,
                    memory_target=memory_target,
                )
        if dataset == "reference":
            yield _compare_gradient_error(dataset)


def _compare_gradient_error(dataset: str) -> Comparison:
    """Compare the maximum absolute error of the first utterance's gradient, against a float64 oracle."""
    batch = create_batch("logits", DATASETS[dataset][0])
    _, expected = oracle.compute_loss_and_gradient(batch["logits"][0], batch["labels"][0])
    with _start_ours("logits", dataset) as ours, _start_peer(TORCHAUDIO, "logits", dataset) as theirs:
        gradients = [fetch_results(backend, "logits")[1] for backend in (ours, theirs)]
    errors = [float(np.abs(gradient - expected).max()) for gradient in gradients]
    return Comparison(f"logits, {dataset}: gradient error", TORCHAUDIO.name, errors[0], errors[1], 1)


def _start_ours(workload: str, dataset: str) -> Worker:
    return Worker(sys.executable, "benchmarks.loss.tf_rnnt_backend", workload=workload, dataset=dataset)


def _start_peer(peer: Peer, workload: str, dataset: str) -> Worker:
    module = f"benchmarks.loss.{peer.name.lower()}_backend"
    return Worker(peer.ensure_installed(), module, workload=workload, dataset=dataset)
