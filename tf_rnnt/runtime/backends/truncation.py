"""Detect a truncated `.tflite` file. tflite-runtime does not check, and crashes on one."""

import mmap
import struct
from pathlib import Path

OPERATOR_CODES, SUBGRAPHS, BUFFERS = 1, 2, 4  # field indices in the model's root table


def is_truncated(file: Path | bytes) -> bool:
    """Return whether a table or buffer of the `.tflite` path or content `file` extends past its end.

    A flatbuffer is written backwards, so it ends with its first operator code or its first weights.
    """
    try:
        if isinstance(file, bytes):
            return _has_out_of_bounds_table(file)
        with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            return _has_out_of_bounds_table(mapped)
    except (struct.error, ValueError):
        return True


def _has_out_of_bounds_table(content: bytes | mmap.mmap) -> bool:
    def read_integer(format_code: str, offset: int) -> int:
        return struct.unpack_from(f"<{format_code}", content, offset)[0]

    def dereference(offset: int) -> int:
        return offset + read_integer("I", offset)

    def read_vtable(table: int, slot: int) -> int:
        """Return the entry at byte `slot` of the table's vtable."""
        return read_integer("H", table - read_integer("i", table) + slot)

    def get_item_offsets(table: int, field: int, item_size: int) -> range:
        slot = 4 + 2 * field
        if slot >= read_vtable(table, 0) or not (offset := read_vtable(table, slot)):
            return range(0)
        start = dereference(table + offset) + 4
        return range(start, start + item_size * read_integer("I", start - 4), item_size)

    for field in (OPERATOR_CODES, SUBGRAPHS, BUFFERS):
        for table in map(dereference, get_item_offsets(dereference(0), field, 4)):
            data_end = get_item_offsets(table, 0, 1).stop if field == BUFFERS else 0
            if max(table + read_vtable(table, 2), data_end) > len(content):
                return True
    return False
