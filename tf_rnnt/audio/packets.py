"""Decode one audio track to frames with timestamps, and detect where data was lost."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, dropwhile
from typing import NamedTuple

import av
from av.container import InputContainer

from tf_rnnt.audio.containers import AudioPath, MediaFile, get_format_name, open_media, select_track
from tf_rnnt.audio.headers import SIZE_TOLERANCE, Part

DAMAGED, TRUNCATED = "the file is damaged", "the file is truncated"
SYNC_TOLERANCE = 0.1  # seconds by which timestamps may differ from the count of samples, as in FFmpeg
MIN_PACKET_SECONDS = 0.015  # a smaller jump in timestamps is rounding, not a lost packet
DURATION_TOLERANCE = 0.25  # seconds by which a header may overstate the duration
MIN_VALID_AUDIO_SECONDS = 1.0  # in one piece, for data with errors to count as audio at all
MAX_LEADING_ERROR_COUNT = 16  # packets before the parser finds the first complete frame of a broadcast

CHECKSUM_CODECS = {"flac", "wavpack", "tta", "ape"}
# These demuxers skip unreadable data silently. More bytes than this between two packets show that they did.
MAX_PACKET_OVERHEAD = {"matroska": 64, "flv": 64, "asf": 256, "nut": 256}
# In other formats, FFmpeg estimates the duration or limits it to the size of the file.
TRACK_DURATION_FORMATS = {"mov", "flac", "au", "nistsphere", "wv", "tta", "ape"}
CONTAINER_DURATION_FORMATS = {"matroska", "flv"}
BROADCAST_FORMATS = {"mpegts", "mpeg"}  # recordings may start inside a frame, and be concatenated
TRANSPORT_PACKET_LAYOUTS = ((0, 188), (0, 192), (4, 192), (0, 204))  # offset of the sync byte, and size


class TimedFrame(NamedTuple):
    """`time` is in seconds from the start of the container, or None where the frame has no timestamp."""

    time: float | None
    frame: av.AudioFrame


Event = TimedFrame | str  # a string is the cause of a loss of audio before the next frame


class TrackDecoder:
    """Decodes a track of a container that has timestamps."""

    def __init__(
        self, media: MediaFile, part: Part, container: InputContainer, stream: av.AudioStream
    ) -> None:
        self._media, self._part, self._container, self._stream = media, part, container, stream
        self._format = get_format_name(container)
        self._origin = self._get_origin()
        self._has_seeked = False
        self._end_time: float | None = None  # of the last frame
        self._container_end_time = -math.inf  # of the last packet of any stream
        self._video_time, self._video_interval = math.inf, 1.0  # the last frame's end, and the longest gap
        self._packet_start = self._packet_end = 0  # byte offsets of the last packet
        self._previous_start = 0  # the offset before `_packet_start`
        self._suspect_until = -math.inf  # a jump in timestamps before this time is a loss
        self.is_pcm = stream.codec_context.name.startswith("pcm_")
        if stream.codec_context.name in CHECKSUM_CODECS:
            stream.codec_context.options = {"err_detect": "crccheck+explode"}

    def decode(self) -> Iterator[Event]:
        """Yield the frames from the current position, and the cause of each loss between them."""
        leading_error_count = 0
        for packet in self._demux():
            if isinstance(packet, str):
                yield packet
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                is_leading = self._end_time is None and self._format in BROADCAST_FORMATS
                leading_error_count += is_leading
                if not is_leading or leading_error_count > MAX_LEADING_ERROR_COUNT:
                    yield DAMAGED
                continue
            for frame in frames:
                assert isinstance(frame, av.AudioFrame)
                time = frame.time
                if time is not None:
                    time -= self._origin
                    jump = 0.0 if self._end_time is None else time - self._end_time
                    if jump > MIN_PACKET_SECONDS and self._is_loss(jump):
                        yield DAMAGED
                self._end_time = ((self._end_time or 0.0) if time is None else time) + get_duration(frame)
                yield TimedFrame(time, frame)
        if leading_error_count and self._end_time is None:
            yield DAMAGED
        if self._is_truncated():
            yield TRUNCATED

    def decode_from(self, seek_time: float, latest_time: float) -> Iterator[Event] | None:
        """Seek to `seek_time` seconds and decode. Return None if the first frame is after `latest_time`."""
        if self._can_be_discontinuous() and self._media.version:
            track = self._container.streams.audio.index(self._stream) + 1
            seek_time = min(seek_time, _get_seek_limit(type(self), track, *self._media.version))  # type: ignore[arg-type]
        if seek_time <= 0:
            return None
        try:
            self._container.seek(int((self._origin + seek_time) * av.time_base))
        except av.FFmpegError:
            return None
        self._has_seeked = True
        events = dropwhile(lambda event: isinstance(event, str), self.decode())
        first = next(events, None)
        if not isinstance(first, TimedFrame):
            return iter(())
        return None if first.time is None or first.time > latest_time else chain([first], events)

    def find_seek_limit(self) -> float:
        """Return a time up to which FFmpeg's timestamps are those of the timeline. Nothing is decoded."""
        time = -math.inf
        for packet in self._demux():
            if isinstance(packet, str):
                return time - 1
            if packet.size and packet.pts is not None:
                previous_time, time = time, get_packet_time(packet, packet.pts) - self._origin
                if time < previous_time:
                    return 0.0  # FFmpeg's binary search could end on either side
                if not self._is_regular(packet):
                    return previous_time - 1
        return math.inf

    def _can_be_discontinuous(self) -> bool:
        return self._format in BROADCAST_FORMATS

    def _is_regular(self, packet: av.Packet) -> bool:
        return True

    def _get_origin(self) -> float:
        """Return the timestamp that a player shows as 0. A track within the tolerance of it starts there."""
        stream_start = float((self._stream.start_time or 0) * (self._stream.time_base or 0))
        container_start = (self._container.start_time or 0) / av.time_base
        return stream_start if abs(stream_start - container_start) <= SYNC_TOLERANCE else container_start

    def _demux(self) -> Iterator[av.Packet | str]:
        """Yield the track's packets. After an error, continue for as long as there is progress."""
        index, max_overhead = self._stream.index, MAX_PACKET_OVERHEAD.get(self._format, math.inf)
        reads_all_streams = max_overhead < math.inf
        streams = self._container.streams if reads_all_streams else [self._stream]
        has_progress = True
        while has_progress:
            has_progress = False
            try:
                for packet in self._container.demux(*streams):
                    has_progress, skipped_size = True, 0
                    if (start := packet.pos) is not None:
                        skipped_size = start - self._packet_end
                        if start != self._packet_start:  # laced packets, and those of an Ogg page, share it
                            self._previous_start = self._packet_start
                            self._packet_start = self._packet_end = start
                    self._packet_end += packet.size
                    if (skipped_size > max_overhead or packet.is_corrupt) and self._end_time is not None:
                        self._suspect_until = self._end_time + 1
                    if reads_all_streams:
                        if packet.pts is not None:
                            end_time = get_packet_time(packet, packet.pts + (packet.duration or 0))
                            self._container_end_time = max(self._container_end_time, end_time)
                            if packet.stream and packet.stream.type == "video":
                                self._video_interval = max(self._video_interval, end_time - self._video_time)
                                self._video_time = end_time
                        if packet.stream_index != index:
                            continue
                    yield packet
                return
            except (av.FFmpegError, OSError):
                yield DAMAGED

    def _is_loss(self, jump: float) -> bool:
        """Whether a forward `jump` of the timestamps, in seconds, is lost data and not a recorded pause."""
        if self._format == "mpegts" and self._has_lost_sync():
            return True
        is_suspect = self._format == "avi" or (self._end_time or 0) < self._suspect_until  # AVI has no pauses
        return self._format == "flac" or (jump > SYNC_TOLERANCE and is_suspect)

    def _has_lost_sync(self) -> bool:
        """Whether a recent transport packet lacks its sync byte. Continuity counters miss 1 loss in 16."""
        size = min(max(self._packet_start - self._previous_start, 0), 2**24)
        data = self._media.read_at(self._previous_start, size) if self._media.size else b""
        return all(data[offset::stride].strip(b"G") for offset, stride in TRANSPORT_PACKET_LAYOUTS)

    def _is_truncated(self) -> bool:
        if self._part.is_truncated:
            return True
        if self._has_seeked and self._end_time is None:
            return False
        if self._part.stated_end is not None:
            return self._packet_end + SIZE_TOLERANCE < self._part.stated_end
        stream, end_time = self._stream, (self._end_time or 0.0) + self._origin
        if self._format in TRACK_DURATION_FORMATS and stream.duration and stream.time_base:
            is_excerpt = self._format == "flac" and bool(stream.start_time)  # it keeps the original's header
            return not is_excerpt and end_time + DURATION_TOLERANCE < stream.duration * stream.time_base
        if self._format in CONTAINER_DURATION_FORMATS and self._container.duration:
            # The last video frame may lack its duration, which is seconds in a slide show.
            tolerance = DURATION_TOLERANCE + (self._video_interval if self._container.streams.video else 0)
            stated_duration = self._container.duration / av.time_base
            return max(end_time, self._container_end_time) + tolerance < stated_duration
        return False


def get_duration(frame: av.AudioFrame) -> float:
    """Return the duration of `frame` in seconds."""
    return frame.samples / frame.sample_rate


def get_packet_time(packet: av.Packet, timestamp: int) -> float:
    """Convert `timestamp`, in the time base of `packet`, to seconds."""
    time_base = packet.time_base
    return timestamp * time_base.numerator / time_base.denominator


@lru_cache(2**16)
def _get_seek_limit(decoder_class: type[TrackDecoder], track: int, path: AudioPath, *_version: int) -> float:
    with open_media(path) as media, media.open_part(Part()) as container:
        return decoder_class(media, Part(), container, select_track(container, track)).find_seek_limit()
