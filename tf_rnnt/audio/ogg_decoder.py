"""Decode a track of an Ogg file. FFmpeg drops a damaged page silently, and gives its time to the next."""

from collections import deque
from collections.abc import Iterator

import av

from tf_rnnt.audio import ogg
from tf_rnnt.audio.packets import (
    DAMAGED,
    SYNC_TOLERANCE,
    TRUNCATED,
    Event,
    TimedFrame,
    TrackDecoder,
    get_duration,
    get_packet_time,
)

MAX_LOST_START_SECONDS = 30  # a stream that starts later than this is a recording of a live stream
START_SIZE = 2**16  # bytes that contain the headers and the first pages


class OggDecoder(TrackDecoder):
    """Checks the pages wherever bytes or time are unaccounted for. A pipe's pages cannot be read again."""

    _is_jump_pending = False

    def decode(self) -> Iterator[Event]:
        if not self._media.size:
            yield from super().decode()
            return
        page_starts: deque[int] = deque(maxlen=3)  # of the latest pages since the last loss
        packets_end = 0  # the last page's offset plus the sizes of its packets
        mistimed: list[TimedFrame] = []  # the frames of the first page, or of the first after a loss
        for event in super().decode():
            if isinstance(event, str):
                yield event
                continue
            if not page_starts or self._packet_start != page_starts[-1]:
                yield from self._retime_frames(mistimed, page_starts)
                mistimed = []
                if self._has_lost_pages(page_starts, packets_end):
                    mistimed.append(event)
                    page_starts.clear()
                    yield DAMAGED
                elif not page_starts and self._has_video():  # the track may start after the video
                    mistimed.append(event)
                page_starts.append(self._packet_start)
            elif mistimed:
                mistimed.append(event)
            packets_end = self._packet_end
            if not mistimed:
                yield event
        yield from self._retime_frames(mistimed, page_starts)
        last_start = page_starts[-1] if page_starts else 0
        if (page_starts or not self._has_seeked) and not self._are_pages_intact(last_start, self._media.size):
            yield TRUNCATED

    def decode_from(self, seek_time: float, latest_time: float) -> Iterator[Event] | None:
        """Beside a video stream, FFmpeg's first timestamps after a seek are wrong, so there is none."""
        if self._has_video():
            return None
        for _ in self._demux_first_page(super()._demux()):
            pass  # it corrects `_origin`
        return super().decode_from(seek_time, latest_time)

    def _has_video(self) -> bool:
        streams = self._container.streams.video
        return any(stream.disposition.attached_pic not in stream.disposition for stream in streams)

    def _demux(self) -> Iterator[av.Packet | str]:
        packets = super()._demux()
        if not self._has_seeked:
            yield from self._demux_first_page(packets)
        yield from packets

    def _demux_first_page(self, packets: Iterator[av.Packet | str]) -> Iterator[av.Packet | str]:
        """Yield `packets` up to the first of the second audio page, and correct `_origin` before that one.

        FFmpeg starts a first Vorbis or FLAC page at 0, whatever its granule position. The true start is
        hours later in a recording of a live stream, and negative in a stream copy.
        """
        page_start, end_time = None, 0.0
        for packet in packets:
            if not isinstance(packet, str) and packet.pts is not None:
                if page_start not in (None, self._packet_start):
                    if self._is_start_offset(jump := get_packet_time(packet, packet.pts) - end_time):
                        self._origin += jump
                    yield packet
                    return
                page_start = self._packet_start
                end_time = get_packet_time(packet, packet.pts + (packet.duration or 0))
            yield packet

    def _is_start_offset(self, jump: float) -> bool:
        """Whether a `jump` after the first page, in seconds, is neither a loss nor a delay of the track."""
        if abs(jump) <= SYNC_TOLERANCE or (jump > 0 and self._has_video()):
            return False
        if not self._media.size:
            return not 0 < jump < MAX_LOST_START_SECONDS
        return self._are_pages_intact(0, self._packet_start + 1)

    def _has_lost_pages(self, page_starts: deque[int], packets_end: int) -> bool:
        """Whether a page before the current one was dropped. Checksums are computed only on suspicion."""
        has_jumped, self._is_jump_pending = self._is_jump_pending, False
        if not page_starts:
            return not self._has_seeked and not self._are_pages_intact(0, self._packet_start + 1)
        is_suspect = has_jumped or self._packet_start - packets_end > ogg.MAX_HEADER_SIZE
        return is_suspect and not self._are_pages_intact(page_starts[0], self._packet_start + 1)

    def _retime_frames(self, frames: list[TimedFrame], page_starts: deque[int]) -> Iterator[TimedFrame]:
        """Count back from the timestamp of the end of the page that contains `frames`."""
        if not frames:
            return
        position = ogg.read_granule_position(self._media.read_at, self._part.start + page_starts[-1])
        time = position * float(self._stream.time_base or 0) - self._origin
        time -= sum(get_duration(frame) for _, frame in frames)
        for _, frame in frames:
            yield TimedFrame(time if position > 0 else None, frame)
            time += get_duration(frame)

    def _get_origin(self) -> float:
        origin = super()._get_origin()
        may_lack_start = SYNC_TOLERANCE < origin < MAX_LOST_START_SECONDS
        return 0.0 if may_lack_start and not self._are_pages_intact(0, START_SIZE) else origin

    def _is_loss(self, jump: float) -> bool:
        self._is_jump_pending = True
        return not self._media.size and jump > SYNC_TOLERANCE

    def _is_truncated(self) -> bool:
        return False  # `decode` checks the last pages

    def _are_pages_intact(self, start: int, end: int) -> bool:
        offset, part_end = self._part.start, self._part.end or 0
        return ogg.are_pages_intact(self._media.read_at, offset + start, min(offset + end, part_end))
