"""Classify column names and manifest keys that may denote times."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["start", "end", "offset", "duration"]
# What an unparsed column may be: a segment boundary, a length, another time, or a time only if a range.
Hint = Literal["boundary", "length", "time", "range"]

_PREFIX = "(?:segment|seg|clip|utterance|utt|audio|speech|chunk|turn|sentence|timestamp|time|ts|t)?"
_SUFFIX = "(?:timestamp|time|ts|t|position|pos|point|at)?"
_START_ALIASES = "startoffset|offsetstart|[xt]min|[sb]time"
_SECONDS = "(?:(?:in)?(?:seconds?|secs?|s)|hh?mmss(?:ms|mmm|sss)?|mmss|ssmsec)?"
# Role, pattern, and whether the name also has meanings other than a time. The first match applies.
_ROLES: list[tuple[Role, str, bool]] = [
    ("duration", "duration", False),
    ("offset", "offset(?:time)?|(?:time|audio)offset", False),
    ("start", f"{_PREFIX}(?:start|begin|beginning|beg|onset){_SUFFIX}|{_START_ALIASES}", False),
    ("end", f"{_PREFIX}(?:end|ending|stop|finish){_SUFFIX}|endoffset|offsetend|[xt]max|etime", False),
    ("start", f"{_PREFIX}(?:from|in){_SUFFIX}|st|t0", True),
    ("end", f"{_PREFIX}(?:to|until|till|out){_SUFFIX}|et|t1", True),
    ("duration", f"{_PREFIX}(?:duration|dur|length|len)", True),
]

_BOUNDARY_WORD = re.compile(
    "(?:start|begin|onset|offset|finish).*|.*(?:start|begin|onset|offset)"
    "|(?:end|stop)(?:s|ed|ing|time.*|frames?|samples?|ms|msec|milli.*|min.*|sec.*|pos.*|point)?"
    "|[st]end|beg|anfang|beginn|ende|von|bis|debut|fin|fim|fine|inicio|inizio|einde?|начало|конец"
    "|(?:开始|起始|结束|開始|結束|終了).*"
)
_DIRECTION_WORDS = {"from", "to", "in", "out", "until", "first", "last", "min", "max"}
_LENGTH_WORDS = {"duration", "durations", "dur", "length", "len", "frames", "samples", "seconds", "secs"}
_UNIT_WORD = re.compile("ms|msec|millis|milliseconds|us|secs?|seconds?|minutes?|samples?|frames?")
_TIME_WORD = re.compile(r"(?:time|timestamps?|timecode|tc|ts|t|cue|position|pos|zeit|temps|tiempo)\d?")
_RANGE_WORDS = {"times", "timing", "range", "span", "interval", "segment", "window", "region", "bounds"}
# A name with one of these words does not describe a position in the audio file.
_NON_TIME_WORDS = {
    *("age", "year", "date", "day", "zone", "tz", "utc", "id", "count", "is", "has", "rate", "votes"),
    *("char", "chars", "character", "text", "token", "words", "page", "line", "verse", "pitch", "dc"),
    *("recorded", "created", "creation", "updated", "modified", "uploaded", "upload", "submitted"),
    *("published", "processing", "inference", "response", "reaction", "annotation", "latency", "elapsed"),
}
_WALL_CLOCK_WORDS = {"recording", "record", "call", "session", "local", "total", "work", "lead", "wait"}


class TimeColumn(NamedTuple):
    column_index: int
    name: str
    role: Role
    is_ambiguous: bool


def normalize_name(name: str) -> str:
    """Return `name` in lower case, with letters and digits only."""
    return "".join(filter(str.isalnum, name.lower()))


@lru_cache(256)
def find_time_columns(names: tuple[str, ...]) -> list[TimeColumn]:
    """Return the columns whose `names` are recognised as a time in seconds."""
    keys = [normalize_name(name) for name in names]
    if "t0" not in keys and "t2" in keys:
        keys = [{"t1": "t0", "t2": "t1"}.get(key, key) for key in keys]
    columns = []
    for index, key in enumerate(keys):
        for role, pattern, is_ambiguous in _ROLES:
            if re.fullmatch(f"(?:{pattern}){_SECONDS}", key):
                columns.append(TimeColumn(index, names[index], role, is_ambiguous))
                break
    return columns


@lru_cache(256)
def find_time_hints(names: tuple[str, ...]) -> dict[int, Hint]:
    """Return hints by index for the `names` that suggest a time but are not in `find_time_columns`."""
    recognised = {column.column_index for column in find_time_columns(names)}
    hints = {index: _get_hint(name) for index, name in enumerate(names) if index not in recognised}
    return {index: hint for index, hint in hints.items() if hint}


def is_non_time_name(name: str) -> bool:
    """Return whether `name` cannot be a position in the audio, like `recorded_time` and `start_char`."""
    return not _NON_TIME_WORDS.isdisjoint(_split_name(name))


def _get_hint(name: str) -> Hint | None:
    words = _split_name(name)
    if is_non_time_name(name):
        return None
    has_time = any(map(_TIME_WORD.fullmatch, words))
    if any(map(_BOUNDARY_WORD.fullmatch, words)):
        return "boundary"
    if words & _LENGTH_WORDS and not words & (_DIRECTION_WORDS - {"in"}):
        return "length"
    if words & _DIRECTION_WORDS and (has_time or any(map(_UNIT_WORD.fullmatch, words))):
        return "boundary"
    if has_time and not words & _WALL_CLOCK_WORDS:
        return "time"
    return "range" if words & _RANGE_WORDS else None


def _split_name(name: str) -> set[str]:
    """Split snake case, camel case or prose into lower-case words without accents."""
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name))
    return set(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", name).lower()))
