"""Compare a streaming encoder step with its memory-bandwidth bound."""

import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.device.models import create_speech
from tf_rnnt.runtime.bundle import load_bundle


def measure_step_and_read_ms(bundle: Path) -> tuple[float, float]:
    """Return the median ms of one encoder step, and of reading as many bytes as the encoder's file has."""
    model = load_bundle(bundle)
    state = model.create_encoder_state()
    samples = create_speech(1)[: state.step_samples]
    step_seconds = _time_function(lambda: model.encode(samples, state))

    byte_count = (bundle / "encoder.tflite").stat().st_size
    read_seconds = _time_function(np.ones(byte_count, np.uint8).max)  # one core, with SIMD instructions
    return 1000 * step_seconds, 1000 * read_seconds


def _time_function(function: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(function, number=1, repeat=50))
