"""What FFmpeg does not report about a file: concatenated parts, stale size fields and stated lengths."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from tf_rnnt.audio.ogg import ReadAt, find_chain_starts
from tf_rnnt.errors import InputError

SIZE_TOLERANCE = 1024  # bytes by which a header may differ from the audio data
MIN_UNKNOWN_SIZE = 0x7F00_0000  # a program that writes to a pipe states a size of at least this
MAX_CHUNK_COUNT = 1000  # before the data chunk
TAG_SIGNATURES = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
ASF_SIGNATURE = bytes.fromhex("3026b275")
ASF_FILE_PROPERTIES_ID = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
MAX_ASF_HEADER_SIZE = 2**24


class Part(NamedTuple):
    """A byte range that is a complete file. Chained Ogg streams and concatenated WAV files have several."""

    start: int = 0
    end: int | None = None  # None: the end of the file
    stated_end: int | None = None  # of the audio data according to the header, relative to `start`
    size_patch: tuple[int, bytes] | None = None  # offset from `start` and correct value of a stale size field
    is_truncated: bool = False  # the file lacks data that its header states


class _ChunkFormat(NamedTuple):
    first_chunk: int
    id_size: int
    size_field: struct.Struct
    data_id: bytes
    alignment: int
    counted_header_size: int = 0


_WAV = _ChunkFormat(12, 4, struct.Struct("<I"), b"data", 2)
_CHUNK_FORMATS = {
    b"RIFF": _WAV,
    b"RF64": _WAV,
    b"FORM": _ChunkFormat(12, 4, struct.Struct(">I"), b"SSND", 2),
    b"caff": _ChunkFormat(8, 4, struct.Struct(">Q"), b"data", 1),
    b"riff": _ChunkFormat(40, 16, struct.Struct("<Q"), b"data", 8, 24),
}


def find_parts(read_at: ReadAt, file_size: int | None) -> list[Part]:
    """Parse the headers of a file. For a pipe, `file_size` is None and `read_at` covers only its start."""
    signature = read_at(0, 4)
    if not signature:
        raise InputError("the file is empty")
    if signature == b"RIFX":  # FFmpeg decodes it as loud noise, with no error
        raise InputError("big-endian WAV (RIFX) is not supported; save it as ordinary WAV or FLAC")
    if signature == b"OggS" and file_size:
        # FFmpeg stops where a chained stream changes its sample rate, and seeks wrongly in any chain.
        starts = [0, *find_chain_starts(read_at, file_size)]
        return [Part(start, end) for start, end in zip(starts, [*starts[1:], file_size], strict=True)]
    if is_avi(read_at):
        return [Part(is_truncated=bool(file_size and _is_avi_truncated(read_at, file_size)))]
    if signature == ASF_SIGNATURE:
        return [Part(is_truncated=bool(file_size and _is_asf_truncated(read_at, file_size)))]
    if signature in _CHUNK_FORMATS:
        parts = [_parse_chunks(read_at, 0, file_size)]
        while parts[-1].end:
            parts.append(_parse_chunks(read_at, parts[-1].end, file_size))
        return parts
    return [Part(stated_end=_get_mp3_stated_end(read_at))]


def is_avi(read_at: ReadAt) -> bool:
    """Return whether the file starts with an AVI header."""
    header = read_at(0, 12)
    return header.startswith(b"RIFF") and header.endswith(b"AVI ")


def get_id3_size(header: bytes) -> int:
    """Return the size of the ID3v2 tag that `header` starts with, or 0 if there is none."""
    if not header.startswith(b"ID3"):
        return 0
    return 10 + sum((byte & 0x7F) << shift for byte, shift in zip(header[6:10], (21, 14, 7, 0), strict=False))


def _parse_chunks(read_at: ReadAt, start: int, file_size: int | None) -> Part:
    """Compare the data chunk of a WAV, AIFF, CAF or Wave64 file at `start` with what follows it."""
    signature = read_at(start, 4)
    layout = _CHUNK_FORMATS[signature]
    chunks = _iterate_chunks(read_at, start + layout.first_chunk, layout)
    data_chunk = next((chunk for chunk in chunks if chunk[0] == layout.data_id), None)
    if not data_chunk:
        return Part(start)
    _, data_start, data_size = data_chunk
    size_field, size_offset = layout.size_field, data_start - layout.size_field.size
    if signature == b"RF64":  # the size is in the ds64 chunk
        size_field, size_offset = struct.Struct("<Q"), start + 28
        data_size = int.from_bytes(read_at(size_offset, 8), "little")
    data_end, max_size = data_start + data_size, 256**size_field.size - 1
    is_unknown = data_size >= (MIN_UNKNOWN_SIZE if size_field.size == 4 else 2**62)
    part = Part(start, stated_end=None if is_unknown else data_end - start)

    if file_size is None:  # where the RIFF size leaves no room for metadata, all that follows is audio
        is_last_chunk = signature == b"RIFF" and 8 + size_field.unpack(read_at(4, 4))[0] <= data_end + 1
        return part._replace(size_patch=(size_offset, size_field.pack(max_size))) if is_last_chunk else part
    end = data_end + -(data_end - start) % layout.alignment
    for chunk_id, chunk_start, chunk_size in _iterate_chunks(read_at, end, layout):
        if chunk_id == signature:
            return part._replace(end=end)
        if not chunk_id.decode("latin-1").isprintable() or chunk_start + chunk_size > file_size:
            break
        end = chunk_start + chunk_size + -chunk_size % layout.alignment
    has_metadata = end > data_end + layout.alignment or any(
        read_at(offset, 8).startswith((*TAG_SIGNATURES, b"LIST", b"id3 ")) for offset in (data_end, end)
    )
    if has_metadata or file_size - data_end <= SIZE_TOLERANCE:
        return part
    actual_size = min(file_size - data_start + layout.counted_header_size, max_size)
    return Part(start, size_patch=(size_offset - start, size_field.pack(actual_size)))


def _iterate_chunks(read_at: ReadAt, offset: int, layout: _ChunkFormat) -> Iterator[tuple[bytes, int, int]]:
    """Yield the id of each chunk from `offset` on, and the offset and size of its content."""
    header_size = layout.id_size + layout.size_field.size
    for _ in range(MAX_CHUNK_COUNT):
        if offset >= 2**62 or len(header := read_at(offset, header_size)) < header_size:
            return
        size = max(layout.size_field.unpack_from(header, layout.id_size)[0] - layout.counted_header_size, 0)
        yield header[:4], offset + header_size, size
        offset += header_size + size + -size % layout.alignment


def _is_avi_truncated(read_at: ReadAt, file_size: int) -> bool:
    """Check the RIFF chunks. FFmpeg's duration counts empty chunks, and is scaled to the size of the file."""
    for chunk_id, start, size in _iterate_chunks(read_at, 0, _WAV):
        if chunk_id != b"RIFF" or not 0 < size < MIN_UNKNOWN_SIZE:
            break
        # An index ends the chunk, so zeros there are a download that is incomplete.
        if start + size > file_size + 1 or not any(read_at(max(start + size - 2**14, 0), 2**14)):
            return True
    return False


def _is_asf_truncated(read_at: ReadAt, file_size: int) -> bool:
    """Read the size and count of the data packets of a WMA or WMV file, and check that the last is there."""
    header_size = int.from_bytes(read_at(16, 8), "little")
    header = read_at(0, min(header_size, MAX_ASF_HEADER_SIZE))
    if not 0 <= (index := header.find(ASF_FILE_PROPERTIES_ID)) <= len(header) - 96:
        return False
    packet_count, flags, packet_size = struct.unpack_from("<Q24xII", header, index + 56)
    if flags & 1 or not packet_count:  # a broadcast states no count
        return False
    data_end = header_size + 50 + packet_count * packet_size  # the data object has a header of 50 bytes
    return data_end > file_size or not any(read_at(data_end - packet_size, 16))


def _get_mp3_stated_end(read_at: ReadAt) -> int | None:
    """Read the byte count in a Xing or VBRI frame. Without one, FFmpeg's duration is only an estimate."""
    start = get_id3_size(read_at(0, 10))
    frame = read_at(start, 64)
    # A Xing header has its byte count at this offset when its flags include the frame count too.
    match = re.search(rb"(?s)(?:(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}|VBRI.{6})(.{4})", frame)
    if not match or frame[0] != 0xFF:
        return None
    return int.from_bytes(match[1], "big")  # a lower bound, since only some encoders count the ID3 tag
