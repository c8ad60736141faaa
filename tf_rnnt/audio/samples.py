"""Samples of any type, rate and number of channels, as 16 kHz float32."""

from collections.abc import Iterable
from numbers import Real

import av
import numpy as np
from numpy.typing import ArrayLike

from tf_rnnt.audio.channels import ChannelMixer
from tf_rnnt.errors import InputError

SAMPLE_RATE = 16_000
RATES = range(4_000, 768_001)
MAX_CHANNEL_COUNT = 64
MAX_AMPLITUDE = 32.0  # float audio may overshoot 1 a little; far beyond, it contains unscaled integers

_PLAIN_LAYOUTS = {("mono", SAMPLE_RATE), ("1 channels", SAMPLE_RATE)}
# The dtype and the full scale of each sample format.
_PLAIN_FORMATS = {"s16": ("i2", 2**15), "s32": ("i4", 2**31), "flt": ("f4", 1), "fltp": ("f4", 1)}


class Gap(np.ndarray):
    """Zeros that represent time without audio. They take no memory, and a stream skips most of a long one."""


def create_gap(sample_count: int) -> Gap:
    """Return `sample_count` zeros that take no memory."""
    return np.broadcast_to(np.float32(0), sample_count).view(Gap)


class FrameResampler:
    """Converts consecutive frames to `[time, channels]` blocks, of about `block_size` samples."""

    def __init__(self, block_size: int | None = None) -> None:
        self._block_size = block_size
        self._source = ("", "", 0)  # sample format, layout and rate
        self._converter: av.AudioResampler | None = None
        self._plain_frames: list[np.ndarray] = []  # 16 kHz mono, which only needs scaling
        self._plain_size = 0

    def convert(self, frame: av.AudioFrame) -> list[np.ndarray]:
        """Return the blocks that `frame` completes."""
        source, blocks = (frame.format.name, frame.layout.name, frame.sample_rate), []
        if source != self._source:
            _check_rate(frame.sample_rate)
            blocks, self._source = self.flush(), source
            # Setting FFmpeg's filters up for each plain file would take longer than decoding it.
            if source[0] not in _PLAIN_FORMATS or source[1:] not in _PLAIN_LAYOUTS:
                self._converter = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=self._block_size)
        if self._converter:
            return [*blocks, *map(_to_array, self._converter.resample(frame))]
        self._plain_frames.append(np.frombuffer(frame.planes[0], _PLAIN_FORMATS[source[0]][0], frame.samples))
        self._plain_size += frame.samples
        return [*blocks, *self._take_plain_block()] if self._plain_size >= (self._block_size or 0) else blocks

    def flush(self) -> list[np.ndarray]:
        """Return the buffered samples."""
        converter = self._converter
        blocks = [*map(_to_array, converter.resample(None))] if converter else self._take_plain_block()
        self._source, self._converter = ("", "", 0), None
        return blocks

    def _take_plain_block(self) -> list[np.ndarray]:
        if not self._plain_frames:
            return []
        block = np.concatenate(self._plain_frames, dtype=np.float32)
        block *= 1 / _PLAIN_FORMATS[self._source[0]][1]
        self._plain_frames, self._plain_size = [], 0
        return [block[:, None]]


class MonoResampler:
    """Converts consecutive arrays to 16 kHz mono. The output does not depend on their sizes."""

    def __init__(self) -> None:
        self._resampler, self._sample_rate = FrameResampler(), SAMPLE_RATE
        self._mixer = ChannelMixer(SAMPLE_RATE)

    def convert(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Take float32 `samples`, shaped `[time]` or `[time, channels]`, at `sample_rate` Hz."""
        _check_rate(sample_rate)
        if not len(samples):
            return concatenate_blocks([])
        if sample_rate != self._sample_rate:
            flushed = self.flush()
            self._mixer, self._sample_rate = ChannelMixer(int(sample_rate)), int(sample_rate)
            return concatenate_blocks([flushed, self.convert(samples, sample_rate)])
        return self._resample(self._mixer.mix(samples.reshape(len(samples), -1)))

    def flush(self) -> np.ndarray:
        """Return the buffered samples, `[time]`."""
        mixed = self._resample(self._mixer.flush())
        return concatenate_blocks([mixed, *(block[:, 0] for block in self._resampler.flush())])

    def _resample(self, samples: np.ndarray) -> np.ndarray:
        if self._sample_rate == SAMPLE_RATE or not len(samples):
            return samples
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
        frame.sample_rate = self._sample_rate
        return concatenate_blocks(block[:, 0] for block in self._resampler.convert(frame))


def convert_to_channels(samples: ArrayLike) -> np.ndarray:
    """Check a caller's int16 or float samples, `[time]` or `[time, channels]`, and return the latter."""
    array = np.asarray(samples)
    if array.dtype.kind == "i" and array.dtype.itemsize == 2:
        array = array / np.float32(32768)
    elif array.dtype.kind != "f":
        raise InputError(
            f"samples must be an int16 or float array, not {array.dtype}; "
            'for raw bytes, pass numpy.frombuffer(data, "int16")'
        )
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or not 0 < array.shape[1] <= MAX_CHANNEL_COUNT:
        raise InputError(f"samples must have the shape [time] or [time, channels], not {list(array.shape)}")
    check_amplitude(array)
    return array.astype(np.float32, copy=False)


def convert_to_mono(samples: ArrayLike) -> np.ndarray:
    """Check a caller's entire 16 kHz recording, and mix its channels."""
    mixer = ChannelMixer(SAMPLE_RATE)
    return concatenate_blocks([mixer.mix(convert_to_channels(samples)), mixer.flush()])


def check_amplitude(samples: np.ndarray) -> None:
    """Raise `InputError` if float `samples` are not finite, or exceed `MAX_AMPLITUDE`."""
    peak = np.abs(samples).max(initial=0)
    if not np.isfinite(peak):
        raise InputError("the audio contains samples that are NaN or infinite")
    if peak > MAX_AMPLITUDE:
        raise InputError(f"float samples must lie between -1 and 1, but these reach {peak:.0f}")


def concatenate_blocks(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Concatenate any number of `[time]` blocks, including none."""
    return np.concatenate([np.empty(0, np.float32), *blocks])


def _check_rate(sample_rate: int) -> None:
    is_integer = isinstance(sample_rate, Real) and sample_rate % 1 == 0
    if not (is_integer and int(sample_rate) in RATES):  # a range is slow to search for anything but an int
        raise InputError(f"the sample rate must be {RATES[0]} to {RATES[-1]} Hz, not {sample_rate!r}")


def _to_array(frame: av.AudioFrame) -> np.ndarray:
    return frame.to_ndarray().reshape(frame.samples, -1)
