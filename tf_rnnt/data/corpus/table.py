"""Read CSV and TSV tables, including those of spreadsheets, Common Voice and Hugging Face."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tf_rnnt.data.corpus.fields import Row, find_fields
from tf_rnnt.data.corpus.listing import AUDIO_SUFFIXES, Line, read_lines
from tf_rnnt.data.corpus.rows import convert_rows
from tf_rnnt.data.corpus.time_columns import find_time_columns
from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError
from tf_rnnt.errors import InputError

SEPARATORS = "\t,;|"
MAX_HEADER_LINE = 50  # counted without blank lines
MAX_ROW_LINES = 50  # a quoted cell may contain line breaks

_AUDIO_NAME = re.compile(rf"({'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_table(file: Path) -> Iterator[Entry]:
    """Detect the header row and separator of `file`, and yield an entry for each row."""
    lines, errors = read_lines(file), list[InvalidUtteranceError]()
    for origin, line in islice(lines, MAX_HEADER_LINE):
        for separator in SEPARATORS:
            names = _split_cells(line, separator) or line.split(separator)
            if {"audio", "text"} <= find_fields(tuple(names)).keys():
                yield from errors
                yield from convert_rows(file, _TableParser(names, separator).read(lines), is_table=True)
                return
        if _AUDIO_NAME.search(line):  # anything else is a title
            errors.append(InvalidUtteranceError(origin, "the row is above the header row"))
    raise InputError(
        f"{file}: expected a JSONL manifest, or a table with a row that names its columns: "
        "path (or file_name) and text (or transcript, transcription, sentence)"
    )


class _TableParser:
    def __init__(self, names: list[str], separator: str) -> None:
        self._separator, self._names = separator, tuple(name.strip() for name in names)
        self._fields = find_fields(tuple(names))
        self._column_count = 1 + max(index for index, name in enumerate(names) if name.strip())
        self._cell_count = len(names)

    def read(self, lines: Iterator[Line]) -> Iterator[Row | InvalidUtteranceError]:
        lookahead: list[Line] = []
        while first := (lookahead.pop(0) if lookahead else next(lines, None)):
            origin, line = first
            cells = _split_cells(line, self._separator) or self._parse_multiline_row(line, lookahead, lines)
            if cells is None and self._separator != "\t" and line.count('"') % 2:
                yield InvalidUtteranceError(origin, "a quote is never closed")
                continue
            cells = [cell.strip() for cell in cells or line.split(self._separator)]
            if self._is_utterance_row(cells):
                try:
                    yield self._parse_row(origin, cells)
                except InputError as error:
                    yield InvalidUtteranceError(origin, str(error))

    def _parse_multiline_row(
        self, line: str, lookahead: list[Line], lines: Iterator[Line]
    ) -> list[str] | None:
        """Parse a row whose quote closes on a later line, and remove its lines from `lookahead`."""
        lookahead += islice(lines, MAX_ROW_LINES - len(lookahead))
        has_audio = bool(_AUDIO_NAME.search(line))
        for count, (_, next_line) in enumerate(lookahead, start=1):
            if _AUDIO_NAME.search(next_line):
                if has_audio:  # a stray quote must not consume the next row
                    break
                has_audio = True
            line += "\n" + next_line
            if has_audio and (cells := _split_cells(line, self._separator)):
                del lookahead[:count]
                return cells
        return None

    def _is_utterance_row(self, cells: list[str]) -> bool:
        """Return False for an empty row, or one in which only another column was filled down."""
        indices = self._fields["audio"], self._fields["text"]
        return any(cells[index] for index in indices) if len(cells) == self._cell_count else any(cells)

    def _parse_row(self, origin: str, cells: list[str]) -> Row:
        # A separator in the text shifts the later cells, and the last of them may be empty.
        is_shifted = len(cells) > self._cell_count and self._fields["text"] < self._column_count - 1
        if is_shifted or any(cells[self._column_count :]):
            raise InputError(
                f"the row has {len(cells)} cells for {self._column_count} columns; "
                f"put quotes around a cell that contains {self._separator!r}"
            )
        if len(cells) <= max(self._fields["audio"], self._fields["text"]):
            raise InputError(
                f"the row has only {len(cells)} of {self._column_count} cells: {cells[0][:40]!r}"
            )
        cells = cells[: self._cell_count] + [""] * (self._cell_count - len(cells))
        for index, name, role, _ in find_time_columns(self._names):
            cells[index] = self._normalize_decimal(name, cells[index], role == "duration")
        return Row(origin, self._names, cells, self._fields)

    def _normalize_decimal(self, name: str, number: str, is_duration: bool) -> str:
        # No utterance lasts a thousand seconds, and a semicolon separator implies decimal commas.
        if not is_duration and self._separator != ";" and _THOUSANDS_OR_DECIMALS.fullmatch(number):
            raise InputError(f"the {name} {number} is ambiguous; write a decimal point")
        return number.replace(",", ".")


def _split_cells(row: str, separator: str) -> list[str] | None:
    """Split `row` into cells. Return None if its quoting is invalid CSV."""
    if '"' not in row:
        return row.split(separator)
    with suppress(csv.Error):
        return next(csv.reader([row], delimiter=separator, skipinitialspace=True, strict=True))
    return None
