"""Decode MP3, ADTS and AC-3 files, which are frames with no container and no timestamps."""

from collections.abc import Iterator
from contextlib import suppress

import av

from tf_rnnt.audio.containers import NotAudioError
from tf_rnnt.audio.headers import SIZE_TOLERANCE, TAG_SIGNATURES, get_id3_size
from tf_rnnt.audio.packets import (
    DAMAGED,
    MIN_VALID_AUDIO_SECONDS,
    TRUNCATED,
    Event,
    TimedFrame,
    TrackDecoder,
    get_duration,
)

SYNC_BYTES = {"mp3": 0xFF, "aac": 0xFF, "ac3": 0x0B, "eac3": 0x0B}  # the first byte of each frame
ID3V1_SIZE = 128


class RawStreamDecoder(TrackDecoder):
    """Skips tags between frames. Other unreadable data is a loss, whose duration its size gives."""

    _hidden_size = 0  # bytes that the ADTS demuxer skipped, and that packet offsets therefore leave out

    def decode(self) -> Iterator[Event]:
        byte_count, seconds, run_seconds, longest_run_seconds = 0, 0.0, 0.0, 0.0
        last_valid: av.Packet | None = None
        valid_end = tag_end = 0  # byte offsets of the end of `last_valid`, and of the last tag
        invalid_head = b""  # the start of the unreadable data since `last_valid`
        has_errors = False
        for packet in self._demux():
            if isinstance(packet, str):
                yield packet
                continue
            frames = self._decode_packet(packet) if self._packet_start >= tag_end else None
            if frames is None:
                head = bytes(packet)[: 2 * ID3V1_SIZE]
                invalid_head, run_seconds = invalid_head or head, 0.0
                if (index := head.find(b"ID3")) in (0, ID3V1_SIZE):
                    tag_end = self._packet_start + index + get_id3_size(head[index:])
                continue
            for frame in frames:
                if self._end_time is None:
                    self._end_time = (frame.time or self._origin) - self._origin
                if invalid_head and not self._is_between_files(invalid_head, valid_end):
                    if last_valid:
                        self._end_time += self._count_bytes_between(last_valid, packet) * seconds / byte_count
                    has_errors = True
                    yield DAMAGED
                yield TimedFrame(self._end_time, frame)
                duration = get_duration(frame)
                self._end_time += duration
                seconds, run_seconds = seconds + duration, run_seconds + duration
                byte_count, last_valid, valid_end = byte_count + packet.size, packet, self._packet_end
                invalid_head = b""
            longest_run_seconds = max(longest_run_seconds, run_seconds)
        if invalid_head and not self._is_between_files(invalid_head, valid_end):
            has_errors = True
        if has_errors and longest_run_seconds < MIN_VALID_AUDIO_SECONDS and not self._has_seeked:
            raise NotAudioError
        self._packet_end = valid_end
        # An MP3 frame fails for the tag or padding after it too, so there only the header shows a truncation.
        has_partial_frame = self._format != "mp3" and invalid_head[:1] == bytes([SYNC_BYTES[self._format]])
        if has_partial_frame or self._is_truncated():
            yield TRUNCATED

    def find_seek_limit(self) -> float:
        if self._format in ("ac3", "eac3"):  # their parser appends unreadable data to a valid frame
            return 0.0
        limit, file_size = super().find_seek_limit(), self._media.size or 0
        has_hidden_bytes = self._format == "aac" and self._packet_end + SIZE_TOLERANCE < file_size
        return 0.0 if has_hidden_bytes else limit

    def _can_be_discontinuous(self) -> bool:
        return True

    def _is_regular(self, packet: av.Packet) -> bool:
        return memoryview(packet)[0] == SYNC_BYTES[self._format]

    def _decode_packet(self, packet: av.Packet) -> list[av.AudioFrame] | None:
        """Return None if `packet` is not a valid frame."""
        with suppress(av.FFmpegError):
            if not packet.size or self._is_regular(packet):
                return self._stream.decode(packet)
        return None

    def _is_between_files(self, head: bytes, offset: int) -> bool:
        """Whether data that starts with `head` at byte `offset` is a tag, or follows the stated end."""
        stated_end, tag_size = self._part.stated_end, get_id3_size(self._media.read_at(0, 10))
        return head.startswith(TAG_SIGNATURES) or stated_end in (offset, offset - tag_size)

    def _count_bytes_between(self, first: av.Packet, second: av.Packet) -> int:
        start = first.pos or 0
        size = self._packet_start - start - first.size
        if self._format == "aac" and self._media.size:
            start += self._hidden_size
            data = self._media.read_at(start, self._media.get_position() - start)
            first_end = data.find(bytes(first)) + first.size
            if first_end >= first.size and (second_start := data.find(bytes(second), first_end + size)) >= 0:
                self._hidden_size += second_start - first.size - size
                return second_start - first_end
        return size
