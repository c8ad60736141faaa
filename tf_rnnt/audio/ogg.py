"""Ogg pages: where chained streams start, and which pages FFmpeg dropped without an error."""

import re
import struct
import zlib
from collections.abc import Callable, Iterator

SCAN_SIZE = 2**20
MAX_HEADER_SIZE = 27 + 255

ReadAt = Callable[[int, int], bytes]  # (offset, size) -> at most `size` bytes of the file

_HEADER = struct.Struct("<5sBqIIIB")  # signature, flags, granule, serial, sequence, CRC, segment count
_FIRST_PAGE = re.compile(rb"OggS\x00\x02\x00{8}")
_END_FLAG = 4
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def find_chain_starts(read_at: ReadAt, file_size: int) -> Iterator[int]:
    """Yield the offset of each chained stream after the first."""
    previous_end = 0
    for offset in range(0, file_size, SCAN_SIZE):
        for match in _FIRST_PAGE.finditer(read_at(offset, SCAN_SIZE + 13)):
            start = offset + match.start()
            if start != previous_end:  # consecutive first pages belong to multiplexed streams
                yield start
            previous_end = start + len(_read_page(read_at, start))


def are_pages_intact(read_at: ReadAt, start: int, end: int) -> bool:
    """Check the CRC of each page that starts in `[start, end)`, and that no audio page is missing."""
    next_numbers: dict[int, int] = {}
    while start < end:
        if len(page := _read_page(read_at, start)) < _HEADER.size:
            return False
        _, flags, granule_position, serial, sequence_number, crc, _ = _HEADER.unpack_from(page)
        if crc != _compute_crc(page) or next_numbers.pop(serial, sequence_number) != sequence_number:
            return False
        if flags & _END_FLAG:
            return True
        if granule_position > 0:  # a recording of a live stream joins the header pages to a later audio page
            next_numbers[serial] = sequence_number + 1
        start += len(page)
    return True


def read_granule_position(read_at: ReadAt, start: int) -> int:
    """Return the timestamp of the end of the page at `start`, or -1 if no packet ends on it."""
    return int.from_bytes(read_at(start + 6, 8), "little", signed=True)


def _read_page(read_at: ReadAt, start: int) -> bytes:
    header = read_at(start, MAX_HEADER_SIZE)
    if len(header) < _HEADER.size:
        return header
    header_size = _HEADER.size + header[_HEADER.size - 1]
    return read_at(start, header_size + sum(header[_HEADER.size : header_size]))


def _compute_crc(page: bytes) -> int:
    """Ogg uses zlib's polynomial with the opposite bit order, over the page with a zero CRC field."""
    crc = zlib.crc32((page[:22] + bytes(4) + page[26:]).translate(_REVERSED_BITS), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(crc.to_bytes(4, "little").translate(_REVERSED_BITS), "big")
