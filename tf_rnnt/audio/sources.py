"""Live audio, from a microphone or a pipe, as blocks of 16 kHz samples until a stop event is set."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, Queue
from typing import Any

import numpy as np

from tf_rnnt.audio.samples import MonoResampler
from tf_rnnt.audio.timeline import Damage
from tf_rnnt.errors import InputError

BLOCK_SECONDS = 0.05
POLL_SECONDS = 0.1
MICROPHONE_TIMEOUT = 3.0  # seconds without a sample, after which it counts as disconnected
PREFETCH_BLOCK_COUNT = 64  # read from a pipe ahead of recognition
OVERFLOW = "the input buffer overflowed and audio was lost"


def read_microphone(stop: threading.Event, on_damage: Callable[[Damage], None]) -> Iterator[np.ndarray]:
    """Yield 16 kHz blocks from the default microphone until `stop` is set.

    It records at its native rate, and audio is queued while recognition lags. `on_damage` gets overflows.
    """
    try:
        import sounddevice
    except OSError as error:
        advice = "on Debian and Ubuntu, install libportaudio2"
        raise InputError(f"the microphone cannot be used: {error}; {advice}") from error
    queue: Queue[np.ndarray] = Queue()
    resampler, idle_seconds, sample_count = MonoResampler(), 0.0, 0

    def enqueue_samples(samples: np.ndarray, _count: int, _time: Any, status: Any) -> None:
        nonlocal sample_count
        if status and status.input_overflow:
            on_damage(Damage(sample_count / rate, sample_count / rate, OVERFLOW))
        sample_count += len(samples)
        queue.put(samples[:, 0].copy())

    try:
        rate = round(sounddevice.query_devices(kind="input")["default_samplerate"])
        settings = {"samplerate": rate, "blocksize": round(rate * BLOCK_SECONDS), "channels": 1}
        with sounddevice.InputStream(**settings, dtype="float32", callback=enqueue_samples):
            while not stop.is_set():
                try:
                    samples, idle_seconds = queue.get(timeout=POLL_SECONDS), 0.0
                except Empty:
                    if (idle_seconds := idle_seconds + POLL_SECONDS) > MICROPHONE_TIMEOUT:
                        raise InputError("the microphone sends no more audio; is it unplugged?") from None
                else:
                    yield resampler.convert(samples, rate)
    except sounddevice.PortAudioError as error:
        raise InputError(f"no microphone could be opened ({error}); check the audio settings") from error
    while not queue.empty():
        yield resampler.convert(queue.get(), rate)
    yield resampler.flush()


def read_in_background(blocks: Iterable[np.ndarray], stop: threading.Event) -> Iterator[np.ndarray]:
    """Yield `blocks` until `stop` is set. A thread reads them, since an idle pipe would block the caller."""
    queue: Queue[np.ndarray | Exception | None] = Queue(PREFETCH_BLOCK_COUNT)

    def enqueue_blocks() -> None:
        try:
            for block in blocks:
                queue.put(block)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    threading.Thread(target=enqueue_blocks, daemon=True).start()
    while not stop.is_set():
        try:
            item = queue.get(timeout=POLL_SECONDS)
        except Empty:
            continue
        if isinstance(item, Exception):
            raise item
        if item is None:
            return
        yield item
