"""The base class of the device benchmark's backends."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from benchmarks.worker import get_peak_memory_bytes

SAMPLE_RATE = 16_000

StreamFunction = Callable[[np.ndarray | None], str]  # samples, or None at the end -> current transcript


class Backend(ABC):
    """Transcribes a `.npy` file of 16 kHz samples: in chunks of `chunk_ms`, or at once if `whole_file`."""

    def __init__(self, audio_path: str, chunk_ms: int, whole_file: bool = False) -> None:
        self._samples, self._whole_file = np.load(audio_path), whole_file
        chunk_samples = chunk_ms * SAMPLE_RATE // 1000
        self._chunks = np.split(self._samples, range(chunk_samples, len(self._samples), chunk_samples))
        self._text = ""
        self._chunk_seconds: list[float] = []

    @abstractmethod
    def create_stream(self) -> StreamFunction:
        """Start a streaming recognition."""

    def transcribe(self, samples: np.ndarray) -> str:
        """Return the transcript of `samples` `[N]`, passed in one call."""
        accept = self.create_stream()
        accept(samples)
        return accept(None)

    def measure_seconds(self) -> float:
        """Transcribe the audio once, and return the elapsed time."""
        start_time = time.perf_counter()
        self._text = self.transcribe(self._samples) if self._whole_file else self._transcribe_chunks()
        return time.perf_counter() - start_time

    def warm_up(self) -> str:
        """Transcribe the audio once, discard the timings, and return the transcript."""
        self.measure_seconds()
        self._chunk_seconds.clear()
        return self._text

    def decode_until_first_text(self) -> str:
        """Return a new stream's first non-empty transcript."""
        return next(filter(None, map(self.create_stream(), self._chunks)))

    def get_chunk_latency_ms(self, percentile: float) -> float:
        """Return this percentile (0 to 100) of the per-chunk processing times since the warm-up."""
        return 1000 * float(np.percentile(self._chunk_seconds, percentile))

    def get_peak_megabytes(self) -> float:
        return get_peak_memory_bytes() / 1e6

    def _transcribe_chunks(self) -> str:
        accept = self.create_stream()
        for chunk in self._chunks:
            start_time = time.perf_counter()
            accept(chunk)
            self._chunk_seconds.append(time.perf_counter() - start_time)
        return accept(None)
