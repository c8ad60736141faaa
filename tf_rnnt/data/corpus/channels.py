"""Parse the audio channel that a table row or manifest record selects. Results are 1-based."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tf_rnnt.audio.reading import read_blocks
from tf_rnnt.data.corpus.fields import Row
from tf_rnnt.errors import InputError

CHANNEL_NAMES = {"left": 1, "l": 1, "a": 1, "right": 2, "r": 2, "b": 2}


class ChannelParser:
    """Parses the rows of one listing. `sample`, its first rows, determines if numbers are 0- or 1-based."""

    def __init__(self, sample: Sequence[Row], find_audio: Callable[[str], Path]) -> None:
        self._has_channel = lru_cache(1024)(has_channel)
        rows = {_parse_number(row.get_field("channel")): row for row in sample}
        numbers = {number for number in rows if number is not None}
        self._base = 0 if 0 in numbers else None
        self._is_metadata = False  # such as the ID of a television or video channel
        if (lowest := min(numbers, default=0)) > 2:
            with suppress(InputError):
                audio = find_audio(str(rows[lowest].get_field("audio")))
                self._is_metadata = has_channel(audio, 2) and not has_channel(audio, lowest)
        if self._base is None and len(numbers) > 1:  # a constant may be the number of channels
            with suppress(InputError):
                audio = find_audio(str(rows[highest := max(numbers)].get_field("audio")))
                if has_channel(audio, highest) and not has_channel(audio, highest + 1):
                    self._base = 1

    def parse_channel(self, row: Row, audio: Path) -> int | None:
        """Return the 1-based channel of `audio` that `row` selects, or None to mix all channels."""
        if (selector := row.get_field("channel_selector")) not in (None, "", "average"):
            if self._lists_all_channels(selector, audio):
                return None
            if (number := _parse_number(selector)) is None:
                raise InputError(f"`channel_selector` must be one channel, counted from 0, not {selector!r}")
            return number + 1
        if (value := row.get_field("channel")) is None or self._is_metadata:
            return None
        number, named_channel = _parse_number(value), CHANNEL_NAMES.get(str(value).strip().lower())
        if number == 0 and self._base != 1:
            return 1
        # Other text, such as "phone", is metadata. A mono file is read as is, whichever channel it was.
        if (number is None and not named_channel) or not self._has_channel(audio, 2):
            return None
        if number is None:
            return named_channel
        if self._base is None or number < self._base:
            raise InputError(
                f"the `channel` {value} of {audio} may count from 0 or from 1; "
                "write left or right, or name the column `channel_selector` and count from 0"
            )
        return number + 1 - self._base

    def _lists_all_channels(self, selector: object, audio: Path) -> bool:
        numbers = {_parse_number(part) for part in str(selector).split(",")}
        count = len(numbers)
        return count > 1 and numbers == set(range(count)) and not self._has_channel(audio, count + 1)


def has_channel(audio: Path, channel: int) -> bool:
    """Return whether `audio` has the 1-based `channel`. A decoding error, reported later, gives False."""
    with suppress(InputError):
        next(read_blocks(audio, channel=channel), None)
        return True
    return False


def _parse_number(value: object) -> int | None:
    """Parse 1, "1", "1.0", [1] or "ch1" as 1. Return None for any other form."""
    text = str(value).lower().removeprefix("channel").removeprefix("ch").strip("[] _").removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 5 else None
