"""Read any recording as 16 kHz float32 samples, on the timeline that a player shows."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Literal

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import ArrayLike

from tf_rnnt.audio.channels import ChannelMixer
from tf_rnnt.audio.containers import (
    AudioPath,
    MediaFile,
    StandardInput,
    get_format_name,
    get_source_name,
    open_media,
    select_track,
)
from tf_rnnt.audio.headers import Part
from tf_rnnt.audio.ogg_decoder import OggDecoder
from tf_rnnt.audio.packets import DAMAGED, TrackDecoder
from tf_rnnt.audio.raw_streams import SYNC_BYTES, RawStreamDecoder
from tf_rnnt.audio.samples import (
    SAMPLE_RATE,
    Gap,
    MonoResampler,
    concatenate_blocks,
    convert_to_channels,
    create_gap,
)
from tf_rnnt.audio.timeline import Damage, Timeline, describe_damage
from tf_rnnt.errors import InputError

SEEK_MARGIN = 0.5  # seconds decoded before an offset, in which a lossy decoder converges
FILE_BLOCK_SIZE, PIPE_BLOCK_SIZE = 16_000, 800  # samples; larger blocks cost less, smaller ones cut latency
EACH_CHANNEL = "each"

Channel = int | Literal["each"] | None

log = logging.getLogger(__name__)


class Recording:
    """A file, standard input or an array to recognise. Reading lists any loss in `damage`, and continues.

    `sample_rate` is that of an array. `track` and `channel` are as in `read_blocks`.
    """

    def __init__(
        self,
        audio: AudioPath | StandardInput | ArrayLike,
        sample_rate: int = SAMPLE_RATE,
        track: int | None = None,
        channel: Channel = None,
    ) -> None:
        self.damage: list[Damage] = []
        self.blocks: Iterable[np.ndarray]
        if isinstance(audio, str | PathLike | StandardInput):
            self.name = get_source_name(audio)
            self.blocks = read_blocks(
                audio, track=track, channel=channel, on_damage=self.damage.append, log_notices=True
            )
            return
        if track is not None:
            raise InputError(f"audio_track={track} needs a file; an array has no tracks")
        self.name = "samples"
        (samples,) = _select_channel([convert_to_channels(audio)], "each" if channel is None else channel)
        self.blocks = [resample(samples, sample_rate)]

    def describe_damage(self) -> str:
        """Return one line with the recording's name and its losses."""
        return f"{self.name}: {describe_damage(self.damage)}"


def resample(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Convert float32 samples, shaped `[time]` or `[time, channels]`, to 16 kHz mono."""
    resampler = MonoResampler()
    return concatenate_blocks([resampler.convert(samples, sample_rate), resampler.flush()])


def read_blocks(
    path: AudioPath | StandardInput,
    offset: float = 0.0,
    *,
    track: int | None = None,
    channel: Channel = None,
    on_damage: Callable[[Damage], None] | None = None,
    log_notices: bool = False,
) -> Iterator[np.ndarray]:
    """Decode a file incrementally. Time without audio comes as a `Gap`, which takes no memory.

    Args:
        path: A file, or standard input.
        offset: The time of the first sample, in seconds.
        track: The audio track, counted from 1. None is the default track.
        channel: The channel, counted from 1. None mixes them, and "each" yields `[time, channels]` blocks.
        on_damage: Called for each loss of audio after `offset`. Without it, a loss raises `InputError`.
        log_notices: Whether to log the choice among several tracks, and a stale header.
    """

    def skip_to_offset(items: Iterable[np.ndarray | Damage]) -> Iterator[np.ndarray]:
        skip_count = round(offset * SAMPLE_RATE)
        for item in items:
            if not isinstance(item, Damage):
                if skip_count < len(item):
                    yield item[skip_count:] if skip_count > 0 else item
                skip_count -= len(item)
            elif item.end is None or item.end >= offset:
                if on_damage is None:
                    raise InputError(describe_damage([item]))
                on_damage(item)

    with open_media(path) as media:
        items = _decode_parts(media, offset, track, get_source_name(path) if log_notices else None)
        yield from _select_channel(skip_to_offset(items), channel)


def read_audio(path: AudioPath) -> np.ndarray:
    """Decode an entire file to mono. Damage raises `InputError`."""
    return concatenate_blocks(read_blocks(path))


def read_stated_duration(path: Path) -> float | None:
    """Return the duration in a file's header, or None if it has no valid one. A pipe is left unread."""
    with suppress(InputError, OSError):
        if path.is_file():
            with open_media(path) as media:
                part, *other_parts = media.get_parts()
                if other_parts or part.size_patch:
                    return None
                with media.open_part(part) as container:
                    return container.duration / av.time_base if container.duration else None
    return None


def _decode_parts(
    media: MediaFile, offset: float, track: int | None, notice_name: str | None
) -> Iterator[np.ndarray | Damage]:
    timeline = Timeline(FILE_BLOCK_SIZE if media.size else PIPE_BLOCK_SIZE)
    parts = media.get_parts(use_cache=offset > SEEK_MARGIN)
    if offset > SEEK_MARGIN and media.size and len(parts) == 1:
        with media.open_part(parts[0]) as container:
            decoder = _create_decoder(media, parts[0], container, track)
            if (events := decoder.decode_from(offset - SEEK_MARGIN, offset)) is not None:
                yield from timeline.append_part(events, decoder.is_pcm, has_seeked=True)
                return
    for part in parts:
        try:
            container = media.open_part(part)
        except av.FFmpegError:
            if part is parts[0]:
                raise
            yield from timeline.append_part([DAMAGED])
            continue
        with container:
            if notice_name and part is parts[0] and track is None:
                _log_track_choice(notice_name, container)
            if notice_name and part.size_patch and media.size:
                notice = "the header understates the length; reading to the end of the file"
                log.warning("%s: %s", notice_name, notice)
            decoder = _create_decoder(media, part, container, track)
            yield from timeline.append_part(decoder.decode(), decoder.is_pcm)


def _create_decoder(
    media: MediaFile, part: Part, container: InputContainer, track: int | None
) -> TrackDecoder:
    name = get_format_name(container)
    decoder_class = OggDecoder if name == "ogg" else RawStreamDecoder if name in SYNC_BYTES else TrackDecoder
    return decoder_class(media, part, container, select_track(container, track))


def _log_track_choice(name: str, container: InputContainer) -> None:
    if len(streams := container.streams.audio) > 1:
        stream = select_track(container, None)
        language = f" ({stream.language!r})" if stream.language not in (None, "und") else ""
        choice = f"audio track {streams.index(stream) + 1}{language} of {len(streams)}"
        log.warning("%s: using %s; --audio-track chooses another", name, choice)


def _select_channel(blocks: Iterable[np.ndarray], channel: Channel) -> Iterator[np.ndarray]:
    if channel == EACH_CHANNEL:
        yield from blocks
        return
    if channel is None:
        mixer = ChannelMixer(SAMPLE_RATE)
        for block in blocks:
            yield from (mixer.flush(), block) if isinstance(block, Gap) else (mixer.mix(block),)
        yield mixer.flush()
        return
    if not isinstance(channel, Integral) or channel < 1:
        raise InputError(f"channel must be a number from 1, not {channel!r}")
    channel_count = 0  # a broadcast may change its number of channels
    for block in blocks:
        if isinstance(block, Gap):
            yield block
            continue
        channel_count = max(channel_count, block.shape[1])
        if channel > channel_count:
            raise InputError(f"there is no channel {channel}; the audio has {channel_count}, counted from 1")
        yield block[:, channel - 1] if channel <= block.shape[1] else create_gap(len(block))
