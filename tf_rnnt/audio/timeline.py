"""Put decoded frames on the timeline that a player shows, as blocks of 16 kHz samples."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tf_rnnt.audio.containers import NotAudioError
from tf_rnnt.audio.packets import (
    MIN_VALID_AUDIO_SECONDS,
    SYNC_TOLERANCE,
    TRUNCATED,
    Event,
    TimedFrame,
    get_duration,
)
from tf_rnnt.audio.samples import MAX_AMPLITUDE, SAMPLE_RATE, FrameResampler, check_amplitude, create_gap
from tf_rnnt.errors import InputError, format_list

MAX_OVERLAP = 1.0  # seconds; a larger step back in timestamps starts a new sequence of them
DRIFT_CORRECTION = 160  # samples dropped in each second while the audio is behind its timestamps
MAX_UNTIMED_FRAMES = 32
MAX_TIME = 10**7  # seconds; a later timestamp is corrupt
INVALID_SAMPLES = "samples are NaN, infinite or out of range"


class Damage(NamedTuple):
    """Audio that was lost from `start` to `end`, in seconds. `end` is None if nothing readable follows."""

    start: float
    end: float | None
    cause: str


def describe_damage(damage: Iterable[Damage]) -> str:
    """Return one line, such as "the file is damaged at 4.0 s, 9.5 to 12.0 s"."""
    spans: dict[str, list[str]] = {}
    for start, end, cause in damage:
        span = f"{start:.1f} s" if end is None or end - start < 0.5 else f"{start:.1f} to {end:.1f} s"
        spans.setdefault(cause, []).append(span)
    return "; ".join(f"{cause} at {format_list([*dict.fromkeys(texts)])}" for cause, texts in spans.items())


class Timeline:
    """Yields `[time, channels]` blocks, a `Gap` where there is no audio, and a `Damage` where it was lost."""

    def __init__(self, block_size: int) -> None:
        self._resampler = FrameResampler(block_size)
        self._position = 0.0  # seconds; the end of the last frame
        self._sample_count = 0  # yielded so far; the resampler buffers the rest
        self._excess_count = 0  # samples still to be dropped
        self._last_correction = 0.0
        self._is_pcm = False
        self._valid_since = self._longest_valid_run = 0.0  # seconds, of samples that are in range

    def append_part(
        self, events: Iterable[Event], is_pcm: bool = False, has_seeked: bool = False
    ) -> Iterator[np.ndarray | Damage]:
        """Append one part of a file, whose timestamps start at 0."""
        self._is_pcm = is_pcm
        shift, cause, needs_sync = self._position, None, has_seeked
        last_reset = 0.0  # seconds that the last step back added to `shift`
        for event in _repair_timestamps(events):
            if isinstance(event, str):
                cause = event
                continue
            time, frame = event
            start = self._position
            jump = 0.0 if time is None or time > MAX_TIME else time + shift - start
            # A damaged Matroska cluster header steps back, and the next cluster returns to the old sequence.
            if last_reset and -SYNC_TOLERANCE < jump - last_reset < (MAX_TIME if cause else SYNC_TOLERANCE):
                shift, jump, last_reset = shift - last_reset, jump - last_reset, 0.0
            if jump > (0 if cause or needs_sync else SYNC_TOLERANCE):
                yield from self._flush()
                self._position += jump
            elif jump < -MAX_OVERLAP:
                shift, last_reset = shift - jump, -jump
            elif jump < -SYNC_TOLERANCE and start - self._last_correction > 1:
                self._last_correction = start
                self._excess_count += DRIFT_CORRECTION
                self._position -= DRIFT_CORRECTION / SAMPLE_RATE
            if cause:
                yield from self._flush()
                yield Damage(round(start, 3), round(self._position, 3), cause)
            if self._position > start:
                yield from self._fill_gap()
            cause, needs_sync = None, False
            self._position += get_duration(frame)
            if blocks := self._resampler.convert(frame):
                yield from self._emit_blocks(blocks)
        yield from self._flush()
        if cause and not self._position:
            raise NotAudioError
        if cause:
            yield Damage(round(self._position, 3), None, cause)
        longest_valid_run = max(self._longest_valid_run, self._position - self._valid_since)
        if self._valid_since and longest_valid_run < MIN_VALID_AUDIO_SECONDS:
            raise InputError(INVALID_SAMPLES)

    def _fill_gap(self) -> Iterator[np.ndarray]:
        if (gap_size := round(self._position * SAMPLE_RATE) - self._sample_count) > 0:
            self._sample_count += gap_size
            yield create_gap(gap_size)

    def _flush(self) -> Iterator[np.ndarray | Damage]:
        return self._emit_blocks(self._resampler.flush())

    def _emit_blocks(self, blocks: list[np.ndarray]) -> Iterator[np.ndarray | Damage]:
        for block in blocks:
            if self._excess_count:
                drop_count = min(self._excess_count, len(block))
                block, self._excess_count = block[drop_count:], self._excess_count - drop_count
            if not (peak := np.abs(block).max(initial=0)) <= MAX_AMPLITUDE:
                if self._is_pcm and peak <= 2**32:
                    check_amplitude(block)  # not damage: integers were stored as floats without scaling
                first, last = np.flatnonzero(~(np.abs(block) <= MAX_AMPLITUDE).all(axis=1))[[0, -1]].tolist()
                start, end = (round((self._sample_count + i) / SAMPLE_RATE, 3) for i in (first, last + 1))
                self._longest_valid_run = max(self._longest_valid_run, start - self._valid_since)
                self._valid_since = (self._sample_count + last + 1) / SAMPLE_RATE
                yield Damage(start, end, INVALID_SAMPLES)
                block = block.copy()
                block[first : last + 1] = 0
            self._sample_count += len(block)
            yield block


def _repair_timestamps(events: Iterable[Event]) -> Iterator[Event]:
    """Derive a missing or outlying timestamp from the next frame's, so that one bad value has no effect."""
    buffered: list[TimedFrame] = []
    expected: float | None = None  # the end of the last frame that was yielded
    for event in events:
        if isinstance(event, str):
            # Untimed frames stay, since they follow the loss. Nothing follows a truncation.
            if buffered and (buffered[0].time is not None or event == TRUNCATED):
                yield from buffered
                buffered, expected = [], None
            yield event
            continue
        time, frame = event
        if expected is not None:
            is_outlier = time is not None and not buffered and abs(time - expected) > SYNC_TOLERANCE
            if is_outlier or (time is None and len(buffered) < MAX_UNTIMED_FRAMES):
                buffered.append(event)
                continue
            if buffered:
                start = None if time is None else time - sum(get_duration(item.frame) for item in buffered)
                stated = buffered[0].time
                if stated is not None and (start is None or expected <= stated <= start):
                    start = stated
                yield TimedFrame(start, buffered[0].frame)
                yield from (TimedFrame(None, item.frame) for item in buffered[1:])
                buffered = []
        expected = None if time is None else time + get_duration(frame)
        yield event
    yield from buffered
