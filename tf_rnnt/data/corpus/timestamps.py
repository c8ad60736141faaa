"""Parse the time values of a listing as seconds."""

import re
from contextlib import suppress

from tf_rnnt.errors import InputError

MAX_SECONDS = 10**7

_CLOCK_TIME = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_SECONDS_UNIT = re.compile(r"(?<=\d) ?(?:s|secs?|seconds?)$")


def parse_seconds(name: str, value: object) -> float:
    """Parse a `value` such as 62.5, "62.5 s", "1:02.5" or "00:01:02,500". The error names column `name`."""
    text, seconds = str(value), -1.0
    try:
        seconds = float(text)
    except ValueError:
        if clock := _CLOCK_TIME.fullmatch(text.strip()):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
            seconds = round(3600 * hours + 60 * minutes + seconds, 6)
        else:
            with suppress(ValueError):
                seconds = float(_SECONDS_UNIT.sub("", text))
    if 0 <= seconds <= MAX_SECONDS:
        return seconds
    raise InputError(f"the {name} must be a number of seconds from 0 to {MAX_SECONDS:,}, not {value!r}")


def compute_duration(start: float, end: float) -> float:
    """Return `end - start` in seconds. Raise `InputError` unless it is positive."""
    if end <= start:
        raise InputError(f"the end, {end:g} s, is not after the start, {start:g} s")
    return round(end - start, 6)
