"""Find the segment of an audio file that a table row or manifest record describes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tf_rnnt.audio.reading import read_stated_duration
from tf_rnnt.data.corpus.fields import Row, find_fields
from tf_rnnt.data.corpus.time_columns import Hint, Role, find_time_columns, find_time_hints, is_non_time_name
from tf_rnnt.data.corpus.timestamps import compute_duration, parse_seconds
from tf_rnnt.data.corpus.utterance import DURATION_TOLERANCE
from tf_rnnt.errors import InputError

ROUNDING_SECONDS = 0.02  # two columns that differ by less give the same time
PADDING_SECONDS = 0.15  # a lossy codec may lengthen a clip by this much
HEADER_SAMPLE_SIZE = 1000  # files; if all are clips, or none is, the same is assumed for the other files
MIN_UNIT_RATIO = 50  # an end that gives this many times the stated duration is not in seconds
TIME_ADVICE = "give `start` and `end`, or `offset` and `duration`, in seconds"

_TIME = r"\d[\d:.,]*\s*(?:ms|s|sec)?"
_TIME_VALUE = re.compile(rf"{_TIME}|PT[\d.HMS]+|(?:\d+\s*h\s*)?\d+\s*m(?:in)?\s*(?:[\d.]+\s*s?)?")
_TIME_RANGE = re.compile(rf"[\[(]?\s*{_TIME}(?:\s*(?:-+>?|\u2013|to|;|/)\s*|,?\s+){_TIME}\s*[\])]?")
_FRACTIONAL_CLOCK = re.compile(r"(?:\d+:)?\d+:\d\d[.,]\d+")
_SOURCE_NAME = re.compile("source|src|orig|parent", re.IGNORECASE)  # the recording that a clip was cut from
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d{10}")  # or Unix time


class Time(NamedTuple):
    name: str
    seconds: float
    is_ambiguous: bool


class SegmentParser:
    """Parses the rows of one listing. `sample` is its first rows."""

    def __init__(self, sample: Sequence[Row], is_table: bool) -> None:
        self._is_table = is_table
        self._inferred_names = _infer_time_columns(sample)
        self._text_names = _find_text_columns(sample)
        self._has_repeated_audio = len({str(row.get_field("audio")) for row in sample}) < len(sample)
        self._offset_is_end = any(
            {column.role for column in find_time_columns(row.names) if not column.is_ambiguous}
            == {"start", "offset"}
            for row in sample
        )
        self._get_file_seconds = lru_cache(HEADER_SAMPLE_SIZE)(read_stated_duration)
        self._clip_results: set[bool] = set()
        self._entire_file_count = 0

    def parse_segment(self, row: Row, audio: Path) -> tuple[float | None, float | None]:
        """Return the offset and duration in seconds of the segment of `audio` that `row` describes.

        With no offset, the segment is the entire file, and the duration is only validated against it.
        """
        if (index := _find_only_duration(row.names)) is not None and isinstance(row.values[index], float):
            return None, parse_seconds("duration", row.values[index])  # fast path for typical manifests
        times = self._parse_times(row)
        self._drop_unusable_boundaries(row, times)
        if "start" in times and "offset" in times:
            self._resolve_offset(times)
        elif self._offset_is_end and times.keys() == {"offset"}:
            raise InputError(f"`{times['offset'].name}` is the end in this listing, and the start is missing")
        self._reject_unknown_times(row, times, audio)
        start, end = times.get("offset") or times.get("start"), times.get("end")
        duration = times["duration"].seconds if "duration" in times else None
        offset = start.seconds if start else None
        if end and (self._is_table or duration is None or (start and "offset" not in times)):
            offset = offset or 0.0
            duration = compute_duration(offset, end.seconds)
        if "offset" not in times and offset is not None:
            if self._is_clip(audio, offset, duration):
                return None, times["duration"].seconds if "duration" in times else duration
            if start and duration is None and not self._is_table:
                raise InputError(f"`{start.name}` has no end or duration; {TIME_ADVICE}")
        return offset, duration

    def _parse_times(self, row: Row) -> dict[Role, Time]:
        columns = [
            column for column in find_time_columns(row.names) if row.values[column[0]] not in (None, "")
        ]
        # NeMo ignores every key but `offset` and `duration`, so the other keys may have any value.
        is_nemo = not self._is_table and any(column.name == "duration" for column in columns)
        times: dict[Role, Time] = {}
        length, has_conflict = None, False
        for index, name, role, is_ambiguous in columns:
            value = row.values[index]
            try:
                time = Time(name, parse_seconds(name, value), is_ambiguous)
            except InputError:
                if role in ("start", "end") and name in self._text_names and not _has_digit(value):
                    continue
                if is_ambiguous and (role == "duration" or not _is_time_value(value)):
                    continue
                if not self._is_table and role in ("start", "end") and (is_nemo or _DATE.match(str(value))):
                    continue
                raise
            if role == "duration" and is_ambiguous:
                length = length or time
            elif abs(times.setdefault(role, time).seconds - time.seconds) > ROUNDING_SECONDS:
                if not (is_nemo and role in ("start", "end")):
                    raise InputError(f"`{times[role].name}` and `{name}` give different times; remove one")
                has_conflict = True
        if is_nemo and "start" in times and "end" in times:
            has_conflict |= times["end"].seconds <= times["start"].seconds  # placeholders, such as 0 and 0
        if has_conflict:  # `duration` is then checked against the file
            times.pop("start", None)
            times.pop("end", None)
        if length and times.keys() in ({"start"}, {"offset"}):
            times["duration"] = length
        return times

    def _drop_unusable_boundaries(self, row: Row, times: dict[Role, Time]) -> None:
        """Drop an end that `duration` overrides. Raise if a start or an end may not be a time in seconds."""
        start, end, duration = times.get("start"), times.get("end"), times.get("duration")
        boundary = start or end
        if len(times) == 1 and boundary and boundary.is_ambiguous and not _has_empty_boundary(row):
            raise InputError(f"`{boundary.name}` alone may or may not be a time; {TIME_ADVICE}, or remove it")
        if not (end and duration) or "offset" in times:
            return
        if not start and end.is_ambiguous:
            del times["end"]
        elif self._is_table and start and end.seconds - start.seconds > MIN_UNIT_RATIO * duration.seconds:
            if start.seconds:
                names = f"`{start.name}` and `{end.name}`"
                raise InputError(f"{names} contradict `{duration.name}`; {TIME_ADVICE}")
            del times["end"]  # a start of 0 is the same in any unit

    def _resolve_offset(self, times: dict[Role, Time]) -> None:
        """Interpret an `offset` column beside a start: the end (phonetics), or the start again (NeMo)."""
        start, offset = times["start"], times["offset"]
        end = times["end"].seconds if "end" in times else None
        if end is None and "duration" in times:
            end = start.seconds + times["duration"].seconds
        is_onset = "onset" in start.name.lower()
        matches_end = end is None or abs(offset.seconds - end) <= ROUNDING_SECONDS
        if end is not None and abs(offset.seconds - start.seconds) <= ROUNDING_SECONDS:
            return
        if matches_end and (self._is_table or is_onset or "duration" not in times):
            times["end"] = times.pop("offset")
        elif self._is_table or is_onset or matches_end or "duration" not in times:
            raise InputError(f"`{offset.name}` beside `{start.name}` is ambiguous; {TIME_ADVICE}")

    def _reject_unknown_times(self, row: Row, times: dict[Role, Time], audio: Path) -> None:
        """Raise if an unrecognised column may contain a start or an end that `times` lacks."""
        hints = find_time_hints(row.names)
        has_start, has_end = "start" in times or "offset" in times, "end" in times or "duration" in times
        if (has_start and has_end) or not (hints or self._inferred_names):
            return
        relevant: set[Hint] = {"boundary", "time", "range"}
        if has_start:
            relevant.add("length")
        elif "duration" in times:  # it is checked against the file, so a longer recording is rejected
            relevant = {"boundary"} if self._is_table else set()
        indices = [
            index
            for index, (name, value) in enumerate(zip(row.names, row.values, strict=True))
            if (name in self._inferred_names and relevant and _is_time_value(value))
            or (hints.get(index) in relevant and _is_time_value(value, hints[index] == "range"))
        ]
        if not indices:
            return
        is_provenance = all(_SOURCE_NAME.search(row.names[index]) for index in indices)
        if is_provenance and times.keys() == {"duration"} and self._is_entire_file(audio, times["duration"]):
            return
        # One number, such as a `timestamp` or a `mic_position`, describes no segment of a file with one text.
        is_single_time = [hints.get(index) for index in indices] == ["time"] and not times
        if is_single_time and not self._has_repeated_audio and _is_scalar_time(row.values[indices[0]]):
            return
        names = ", ".join(f"`{row.names[index]}`" for index in indices)
        raise InputError(
            f"its {'end' if has_start else 'start'} is not in seconds under a known name, and "
            f"{names} may contain it; {TIME_ADVICE}, or remove what is not a position in the file"
        )

    def _is_entire_file(self, audio: Path, duration: Time) -> bool:
        if self._has_repeated_audio:
            return False
        if self._entire_file_count >= HEADER_SAMPLE_SIZE:  # decoding checks the other durations
            return True
        file_seconds = self._get_file_seconds(audio)
        is_entire = file_seconds is not None and abs(file_seconds - duration.seconds) <= PADDING_SECONDS
        self._entire_file_count += is_entire
        return is_entire

    def _is_clip(self, audio: Path, start: float, duration: float | None) -> bool:
        """Return whether `audio` is already cut, so that the times refer to its source recording."""
        if self._is_table and (start <= PADDING_SECONDS or duration is None):
            return False
        if duration is None:
            return not start or start >= (self._get_file_seconds(audio) or float("inf"))
        if len(self._clip_results) == 1 and self._get_file_seconds.cache_info().misses >= HEADER_SAMPLE_SIZE:
            return True in self._clip_results
        if (file_seconds := self._get_file_seconds(audio)) is None:
            return not self._is_table
        mismatch, overrun = abs(file_seconds - duration), start + duration - file_seconds
        is_clip = mismatch <= PADDING_SECONDS and (start <= PADDING_SECONDS or mismatch < abs(overrun))
        is_clip |= not self._is_table and mismatch <= overrun
        # A clip that was cut with a margin, and whose start is far beyond the end of its file.
        is_clip |= (
            start >= 2 * file_seconds and mismatch <= DURATION_TOLERANCE and not self._has_repeated_audio
        )
        self._clip_results.add(is_clip)
        return is_clip


def _is_time_value(value: object, require_range: bool = False) -> bool:
    if isinstance(value, dict):  # as in {"start": 1, "end": 2}
        return bool(find_time_columns(tuple(value)) or find_time_hints(tuple(value)))
    text = str(value)
    if _DATE.match(text):
        return False
    return bool(_TIME_RANGE.fullmatch(text) or (not require_range and _TIME_VALUE.fullmatch(text)))


def _is_scalar_time(value: object) -> bool:
    """Return whether `value` is one time, unlike `4.0-8.1`, or `4.0,8.1` with its two decimal points."""
    return bool(_TIME_VALUE.fullmatch(text := str(value))) and text.count(".") + text.count(",") < 2


def _has_empty_boundary(row: Row) -> bool:
    """Return whether a start or end cell is empty, as when `from` has no `to` in an open-ended segment."""
    columns = find_time_columns(row.names)
    return any(role in ("start", "end") and row.values[index] in (None, "") for index, _, role, _ in columns)


def _has_digit(value: object) -> bool:
    return any(map(str.isdigit, str(value)))


def _find_text_columns(rows: Sequence[Row]) -> set[str]:
    """Return the time columns that have no digit in any row, such as an `onset` that contains a phoneme."""
    cells = [(name, row.values[index]) for row in rows for index, name, *_ in find_time_columns(row.names)]
    return {name for name, _ in cells} - {name for name, value in cells if _has_digit(value)}


def _infer_time_columns(rows: Sequence[Row]) -> set[str]:
    """Return the names of the columns that contain times, inferred from their values alone.

    They have values such as 00:01:02.5, or form ascending pairs in rows that give one file several texts.
    """
    names: set[str] = set()
    first_rows: dict[str, tuple[object, dict[str, float]]] = {}
    for row in rows:
        if not {"audio", "text"} <= row.fields.keys():
            continue
        numbers = {}
        for index in _find_unknown_columns(row.names):
            with suppress(InputError):
                numbers[row.names[index]] = parse_seconds("", str(row.values[index]).replace(",", "."))
        clocks = [name for name in numbers if _FRACTIONAL_CLOCK.match(str(row.values[row.names.index(name)]))]
        names.update(clocks if len(clocks) > 1 else ())
        text = row.get_field("text")
        first_text, first = first_rows.setdefault(str(row.get_field("audio")), (text, numbers))
        if first_text != text:
            changed = [name for name in numbers if first.get(name, numbers[name]) != numbers[name]]
            for left, right in combinations(changed, 2):
                if first[left] < first[right] and numbers[left] < numbers[right]:
                    names.update((left, right))
    return names


@lru_cache(256)
def _find_only_duration(names: tuple[str, ...]) -> int | None:
    """Return the index of `duration`, if it is the only time column."""
    columns = find_time_columns(names)
    return columns[0].column_index if [column.name for column in columns] == ["duration"] else None


@lru_cache(256)
def _find_unknown_columns(names: tuple[str, ...]) -> list[int]:
    known = {*find_fields(names).values(), *(column.column_index for column in find_time_columns(names))}
    return [index for index, name in enumerate(names) if index not in known and not is_non_time_name(name)]
