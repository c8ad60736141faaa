"""Buffer samples into encoder steps, and apply the tail padding and the look-ahead."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE, Gap
from tf_rnnt.errors import InputError
from tf_rnnt.runtime.inference_model import EncoderModel

MAX_OFFLINE_MINUTES = 10  # a non-streaming encoder keeps every layer's activations for all of its audio
MAX_ENCODED_GAP = 6.0  # seconds of a `Gap` that the encoder is given; the rest only shifts later timestamps


class FrameStream:
    """Converts 16 kHz samples, in blocks of any size, to encoder frames.

    Args:
        model: the encoder.
        live: if false, use the larger step for files.
        name: the recording's name, for error messages.
        max_gap: the seconds of each `Gap` that are encoded.
    """

    def __init__(
        self, model: EncoderModel, live: bool = True, name: str = "samples", max_gap: float = MAX_ENCODED_GAP
    ) -> None:
        self.sample_count, self._name = 0, name
        self.skips: list[tuple[int, int]] = []  # a frame index, and the total of frames skipped before it
        self._encoded_count, self._max_gap_samples = 0, round(max_gap * SAMPLE_RATE)
        self._model, self._manifest, self._state = model, model.manifest, model.create_encoder_state(live)
        self._buffer: list[np.ndarray] = []
        self._buffered_count, self._frames_to_drop = 0, model.manifest.look_ahead_frames

    def accept(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        """Buffer float32 `samples` `[N]`, and yield the frames `[T, J]` of each step that they complete."""
        self.sample_count += len(samples)
        if isinstance(samples, Gap):
            samples = self._shorten_gap(len(samples))
        self._encoded_count += len(samples)
        if not self._manifest.streaming and self._encoded_count > MAX_OFFLINE_MINUTES * 60 * SAMPLE_RATE:
            limit = f"at most {MAX_OFFLINE_MINUTES} minutes"
            raise InputError(f"{self._name}: this model does not stream, and takes {limit}")
        self._append_samples(samples)
        if not self._manifest.streaming:
            return iter(())
        return self._drop_look_ahead(self._encode_buffer(self._state.step_samples))

    def finish(self) -> Iterator[np.ndarray]:
        """Yield the remaining frames. As in training, zeros follow: the tail, rounded up to a chunk."""
        manifest = self._manifest
        end = get_padded_length(self._buffered_count, manifest.tail_samples, manifest.step_samples)
        step = self._state.step_samples if manifest.streaming else end
        self._append_samples(np.zeros(get_padded_length(end, 0, step) - self._buffered_count, np.float32))
        # The step for files may run past `end`. No earlier frame depends on the excess, which is dropped.
        yield from self._drop_look_ahead(
            frames[: (end - start) // manifest.frame_samples]
            for start, frames in zip(range(0, end, step), self._encode_buffer(step), strict=True)
        )

    def encode_all(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Accept all `blocks` of samples, finish, and return every frame: `[T, J]`."""
        chunks = [frames for block in blocks for frames in self.accept(block)]
        return np.concatenate([*chunks, *self.finish()])

    def _shorten_gap(self, gap_samples: int) -> np.ndarray:
        """Remove complete steps from the middle of a gap, so that later chunk boundaries do not move."""
        step, frame_samples = self._manifest.step_samples, self._manifest.frame_samples
        kept_count = gap_samples - max(gap_samples - self._max_gap_samples, 0) // step * step
        if kept_count < gap_samples:
            middle = self._encoded_count + kept_count // 2
            total_skipped = self.sample_count - self._encoded_count - kept_count
            self.skips.append((middle // frame_samples, total_skipped // frame_samples))
        return np.zeros(kept_count, np.float32)

    def _drop_look_ahead(self, chunks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        """Drop the first `look_ahead_frames`. The output has that delay, so they precede the audio."""
        for frames in chunks:
            drop_count = min(self._frames_to_drop, len(frames))
            self._frames_to_drop -= drop_count
            if drop_count < len(frames):
                yield frames[drop_count:]

    def _append_samples(self, samples: np.ndarray) -> None:
        self._buffer.append(samples.copy())  # a microphone's driver reuses its buffer
        self._buffered_count += len(samples)

    def _encode_buffer(self, step: int) -> Iterator[np.ndarray]:
        while self._buffered_count >= step:
            samples = np.concatenate(self._buffer) if len(self._buffer) > 1 else self._buffer[0]
            frames, self._state = self._model.encode(samples[:step], self._state, self._encoded_count)
            self._buffer, self._buffered_count = [samples[step:]], len(samples) - step
            yield frames


def get_padded_length(sample_count: Any, tail_samples: int, chunk_samples: int) -> Any:
    """Return `sample_count`, an integer, array or tensor, plus the tail and rounded up to complete chunks."""
    return (sample_count + tail_samples + chunk_samples - 1) // chunk_samples * chunk_samples
