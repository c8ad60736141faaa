"""The base class of the training benchmark's backends."""

import time
from abc import ABC, abstractmethod

import numpy as np

from benchmarks.training.shapes import LEARNING_RATE, SAMPLE_RATE, SHAPES, create_batch

ROUND_SECONDS = 1.5


class Backend(ABC):
    def __init__(self, shape: str) -> None:
        self.shape = sizes = SHAPES[shape]
        self.batch = create_batch(sizes.batch, sizes.seconds, sizes.labels, sizes.vocabulary)
        self._step_count = 1
        self._losses: list[float] = []

    @abstractmethod
    def train_steps(self, step_count: int) -> float:
        """Run `step_count` training steps on the batch, and return the loss."""

    @abstractmethod
    def copy_weights(self) -> list[np.ndarray]:
        """Return copies of the trainable weights."""

    @abstractmethod
    def count_frames(self) -> int:
        """Return the number of encoder frames of the longest utterance."""

    def save_initial_weights(self) -> None:
        self._initial_weights = self.copy_weights()

    def warm_up(self) -> float:
        """Return the seconds of the first step, tracing and compilation included."""
        start_time = time.perf_counter()
        self._losses.append(self.train_steps(1))
        return time.perf_counter() - start_time

    def measure_seconds(self) -> float:
        """Return training seconds per second of audio, and size the next call to take `ROUND_SECONDS`."""
        start_time = time.perf_counter()
        self._losses.append(self.train_steps(self._step_count))
        step_seconds = (time.perf_counter() - start_time) / self._step_count
        self._step_count = max(round(ROUND_SECONDS / step_seconds), 1)
        return step_seconds / float(self.batch[1].sum() / SAMPLE_RATE)

    def get_statistics(self) -> dict[str, float]:
        """Return the values by which `check_same_workload` compares two backends."""
        pairs = zip(self._initial_weights, self.copy_weights(), strict=True)
        updates = [(np.abs(new - old).max(), old.size) for old, new in pairs]
        return {
            "parameters": sum(size for _, size in updates),
            # An Adam update is about the learning rate in size. Weight decay alone is far smaller.
            "updated parameters": sum(size for max_change, size in updates if max_change > LEARNING_RATE / 2),
            "frames": self.count_frames(),
            "loss ratio": self._losses[-1] / self._losses[0],
        }
