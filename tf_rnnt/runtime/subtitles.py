"""Timed words as SubRip (.srt) or WebVTT (.vtt) subtitles."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

from tf_rnnt.runtime.result import Word
from tf_rnnt.text.normalization import is_mostly_unspaced

MAX_LINE_LENGTH = 42
MAX_LINE_COUNT = 2
MAX_CUE_SECONDS = 7.0
MIN_CUE_SECONDS = 1.0  # unless the next cue starts sooner
MAX_PAUSE_SECONDS = 1.0  # of silence inside a cue
MIN_SENTENCE_LENGTH = 20  # characters; a full stop before that, as in "Dr.", does not end the cue

_SENTENCE_END = re.compile(r"[.?!…。؟।\uff01\uff1f]\W*$")
# SubRip has no escapes, yet players interpret tags, entities and {\codes}. A word joiner disables them.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|&(?=#?\w+;)|--(?=>)")
_WORD_JOINER = "\u2060"


class Cue(NamedTuple):
    text: str
    start_ms: int
    end_ms: int


def to_srt(words: Iterable[Word], duration: float = math.inf) -> str:
    """Return `words` as a SubRip file. The last cue ends by the recording's `duration`, in seconds."""
    return format_subtitles({"": words}, "srt", duration)


def to_vtt(words: Iterable[Word], duration: float = math.inf) -> str:
    """Return `words` as a WebVTT file, with the same cues as `to_srt`."""
    return format_subtitles({"": words}, "vtt", duration)


def format_subtitles(words_by_label: Mapping[str, Iterable[Word]], file_format: str, duration: float) -> str:
    """Return an "srt" or "vtt" file. Each cue starts with its label, and cues of two labels may overlap."""
    cues = [cue for label, words in words_by_label.items() for cue in _create_cues(words, duration, label)]
    cues.sort(key=lambda cue: cue.start_ms)
    if file_format == "vtt":
        blocks = (f"{_format_timing(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues)
        return "WEBVTT\n\n" + "".join(blocks)
    blocks = (f"{_format_timing(cue, ',')}\n{_escape_subrip(cue.text)}\n\n" for cue in cues)
    return "".join(f"{number}\n{block}" for number, block in enumerate(blocks, 1))


def _create_cues(words: Iterable[Word], duration: float, label: str) -> Iterator[Cue]:
    end_ms = 0
    for group, following in pairwise([*_group_words(words, label), []]):
        start, latest_end = group[0].start, following[0].start if following else duration
        end = min(max(group[-1].end, start + MIN_CUE_SECONDS), latest_end)
        # Words can share a frame, but players drop a cue of zero duration.
        start_ms = max(round(start * 1000), end_ms)
        end_ms = max(round(end * 1000), start_ms + 1)
        yield Cue("\n".join(_wrap_lines(group)), start_ms, end_ms)


def _group_words(words: Iterable[Word], label: str) -> list[list[Word]]:
    groups: list[list[Word]] = []
    for word in chain.from_iterable(map(_split_word, words)):
        if groups and _can_append(groups[-1], word):
            groups[-1].append(word)
        else:
            groups.append([Word(label + word.text, word.start, word.end)])
    return groups


def _split_word(word: Word) -> Iterator[Word]:
    """Split a word evenly to fit in cues. In a script without spaces, it may be several sentences."""
    text, start, end = word
    count = 1
    if is_mostly_unspaced(text):
        cue_count = max(len(text) / (MAX_LINE_COUNT * MAX_LINE_LENGTH), (end - start) / MAX_CUE_SECONDS)
        count = min(math.ceil(cue_count), len(text))
    for part in range(count):
        yield Word(
            text[len(text) * part // count : len(text) * (part + 1) // count],
            start + (end - start) * part / count,
            end - (end - start) * (count - part - 1) / count,
        )


def _can_append(group: list[Word], word: Word) -> bool:
    text = _join_words(group)
    return (
        word.start - group[-1].end <= MAX_PAUSE_SECONDS
        and word.end - group[0].start <= MAX_CUE_SECONDS
        and not (len(text) >= MIN_SENTENCE_LENGTH and _SENTENCE_END.search(text))
        and len(_wrap_lines([*group, word])) <= MAX_LINE_COUNT
    )


def _wrap_lines(group: list[Word]) -> list[str]:
    return textwrap.wrap(_join_words(group), MAX_LINE_LENGTH, break_on_hyphens=False)


def _join_words(group: list[Word]) -> str:
    return " ".join(word.text for word in group)


def _escape_subrip(text: str) -> str:
    return _SUBRIP_MARKUP.sub(lambda match: match[0] + _WORD_JOINER, text)


def _format_timing(cue: Cue, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (cue.start_ms, cue.end_ms)
    )
