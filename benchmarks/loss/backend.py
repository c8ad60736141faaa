"""The base class of the loss benchmarks' backends."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.loss.inputs import DATASETS, create_batch
from benchmarks.worker import track_resident_memory

Batch = dict[str, Any]


class Backend(ABC):
    """Times `workload`, a key of `GRADIENT_INPUTS`, on `dataset`, a key of `DATASETS`."""

    def __init__(self, workload: str, dataset: str, gpu: bool = False) -> None:
        self.workload, self.dataset, self.gpu = workload, dataset, gpu
        self.batches = self._load_batches(workload, dataset)

    @abstractmethod
    def to_device(self, array: np.ndarray) -> Any: ...

    @abstractmethod
    def run_step(self, workload: str, batch: Batch) -> Sequence[Any]:
        """Return the loss `[B]`, then its sum's gradient for each of `GRADIENT_INPUTS[workload]`. Blocks."""

    def to_numpy(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def track_memory(self) -> Callable[[], int]:
        """Return a function that gives the growth of peak memory since this call, in bytes."""
        return track_resident_memory()

    def measure_first_run(self) -> tuple[float, float]:
        """Return the seconds, tracing and compilation included, and the peak MB excluding the inputs."""
        # A tiny batch pages in the toolkit's code, which must not count as the loss's memory.
        seconds = self._time_batches(self._load_batches(self.workload, "warm-up"))
        get_peak_bytes = self.track_memory()
        return seconds + self.measure_seconds(), get_peak_bytes() / 1e6

    def measure_seconds(self) -> float:
        """Return the elapsed time of one pass over the dataset."""
        return self._time_batches(self.batches)

    def save_results(self, workload: str, path: str) -> None:
        """Save the first batch's loss and gradients. The logits' gradient is cut to the first utterance."""
        batches = self.batches if workload == self.workload else self._load_batches(workload, self.dataset)
        outputs = self.run_step(workload, batches[0])
        results = [tensor[0] if len(tensor.shape) == 4 else tensor for tensor in outputs]
        np.savez(path, *map(self.to_numpy, results))

    def _time_batches(self, batches: list[Batch]) -> float:
        start_time = time.perf_counter()
        for batch in batches:
            self.run_step(self.workload, batch)
        return time.perf_counter() - start_time

    def _load_batches(self, workload: str, dataset: str) -> list[Batch]:
        batches = (create_batch(workload, shape) for shape in DATASETS[dataset])
        return [{name: self.to_device(array) for name, array in batch.items()} for batch in batches]


def get_label_arguments(batch: Batch) -> list[Any]:
    """Return `labels` `[B, U]`, `logit_lengths` `[B]` and `label_lengths` `[B]`."""
    return [batch["labels"], batch["logit_lengths"], batch["label_lengths"]]
