"""Parse an n-gram model in ARPA format, in vectorised batches of lines."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, islice
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.text.lines import read_text_lines
from tf_rnnt.text.normalization import lowercase_text

SENTENCE_START, SENTENCE_END, UNKNOWN = "<s>", "</s>", "<unk>"
MAX_NGRAM_COUNT = 50_000_000
LINE_BATCH_SIZE = 4096

_EXPECTED = "an n-gram model in ARPA format (.arpa or .arpa.gz, not a binary one)"
_COUNT = re.compile(r"ngram\s+\d+\s*=\s*(\d+)", re.IGNORECASE)
_SECTION = re.compile(r"\\([1-9]\d?)-grams:")


class NgramBatch(NamedTuple):
    """N-grams of one length, in lower case. Probabilities and back-off weights are log10, `[N]`."""

    words: np.ndarray  # `[N, length]`, of UTF-8 bytes
    probabilities: np.ndarray
    backoffs: np.ndarray


def read_ngram_batches(path: Path) -> Iterator[NgramBatch]:
    """Yield the n-grams of the ARPA file `path`. An invalid or truncated file raises `InputError`."""
    has_header, length, declared_count, read_count = False, 0, 0, 0
    for line_number, lines in _read_line_batches(path):
        heading = lines[0].strip().lower()
        if not has_header:  # toolkits write comments before the header
            has_header = heading == "\\data\\"
        elif heading == "\\end\\":
            break
        elif section := _SECTION.fullmatch(heading):
            length = int(section[1])
        elif not length:  # the header
            declared_count += sum(int(count[1]) for count in map(_COUNT.match, lines) if count)
            if declared_count > MAX_NGRAM_COUNT:
                raise InputError(f"{path}: it has more than {MAX_NGRAM_COUNT:,} n-grams; use a pruned model")
        elif batch := _parse_entries(lines, length):
            read_count += len(batch.probabilities)
            yield batch
        else:
            index = next(index for index, line in enumerate(lines) if not _parse_entries([line], length))
            raise InputError(
                f"{path}, line {line_number + index}: expected a log-probability, {length} word(s) and "
                f"an optional back-off weight, not {lines[index].strip()[:60]!r}"
            )
    if not read_count:
        raise InputError(f"{path}: expected {_EXPECTED}; `tf-rnnt lm` builds one from text")
    if read_count < declared_count:
        raise InputError(f"{path}: it is truncated, with {read_count:,} of its {declared_count:,} n-grams")


def _read_line_batches(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each batch's first line, and its lines. A heading is a batch of one."""
    line_number, lines = 1, map(methodcaller("lstrip", " \t"), read_text_lines(path, _EXPECTED))
    for is_heading, run in groupby(lines, methodcaller("startswith", "\\")):
        while batch := [*islice(run, 1 if is_heading else LINE_BATCH_SIZE)]:
            yield line_number, batch
            line_number += len(batch)


def _parse_entries(lines: list[str], length: int) -> NgramBatch | None:
    """Parse n-grams of `length` words. Return None if any line is invalid."""
    fields, starts, field_counts = _split_fields(lines)
    has_backoff, backoffs = field_counts == length + 2, np.zeros(len(field_counts))
    if (field_counts - has_backoff != length + 1).any():
        return None
    try:
        probabilities = fields[starts].astype(float)
        backoffs[has_backoff] = fields[starts[has_backoff] + length + 1].astype(float)
    except ValueError:
        return None
    if not ((probabilities < 1).all() and (backoffs < 100).all()):
        return None
    return NgramBatch(fields[starts[:, None] + np.arange(1, length + 1)], probabilities, backoffs)


def _split_fields(lines: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return all fields, flattened, and each non-blank line's first field index and field count.

    Lines are split as bytes, since a word may contain non-ASCII whitespace.
    """
    text = unicodedata.normalize("NFC", "".join(["\n", *lines, "\n"]))
    content = lowercase_text(text).replace("\u2019", "'").encode()
    codes = np.frombuffer(content, np.uint8)
    is_space = (codes == ord(" ")) | ((codes >= ord("\t")) & (codes <= ord("\r")))
    spaces_before_fields = np.flatnonzero(is_space[:-1] & ~is_space[1:])
    fields_before_breaks = spaces_before_fields.searchsorted(np.flatnonzero(codes == ord("\n")))
    counts = np.diff(fields_before_breaks)
    return np.array(content.split(), object), fields_before_breaks[:-1][counts > 0], counts[counts > 0]
