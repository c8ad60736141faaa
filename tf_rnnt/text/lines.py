"""Read a user's UTF-8 text file by lines, with limits on decompressed size."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tf_rnnt.errors import InputError

BATCH_CHARACTERS = 8192
MAX_TEXT_COMPRESSION_RATIO = 100  # manifests compress by 5 to 50, and ARPA files by about 4
MIN_TEXT_BYTE_LIMIT = 2**28  # up to these two sizes, any compression ratio is accepted
MIN_TEXT_LINE_LIMIT = 2**23

# How "surrogateescape" marks a byte that is not UTF-8. A strict decoder could not report its line.
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def read_text_lines(path: Path, expected: str) -> Iterator[str]:
    """Yield the lines of `path`, which may be gzipped. `expected` describes the file in error messages."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if opener is gzip.open and path.is_file():
            _check_decompressed_size(path, expected)
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            line_number = 1
            while lines := file.readlines(BATCH_CHARACTERS):
                if not (text := "".join(lines)).isascii() and (match := _ESCAPED_BYTE.search(text)):
                    line_number += text.count("\n", 0, match.start())
                    problem = f"not UTF-8 text, first on line {line_number}"
                    raise InputError(f"{path}: {problem}; expected {expected}, saved as UTF-8")
                line_number += len(lines)
                yield from lines
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {cause}; expected {expected}") from error


def _check_decompressed_size(path: Path, expected: str) -> None:
    """Decompress without keeping the output. This takes a small fraction of the time that parsing does."""
    file_bytes = path.stat().st_size
    max_bytes = max(MIN_TEXT_BYTE_LIMIT, MAX_TEXT_COMPRESSION_RATIO * file_bytes)
    max_lines = max(MIN_TEXT_LINE_LIMIT, file_bytes)
    byte_count = line_count = 0
    with gzip.open(path) as file:
        while block := file.read(2**18):
            byte_count += len(block)
            line_count += max(block.count(newline) if newline in block else 0 for newline in (b"\n", b"\r"))
            if byte_count > max_bytes or line_count > max_lines:
                limit = f"{max_bytes:,} bytes" if byte_count > max_bytes else f"{max_lines:,} lines"
                raise InputError(
                    f"{path}: its {file_bytes:,} bytes unpack to more than {limit}; expected {expected}. "
                    "If it is valid, decompress it first"
                )
