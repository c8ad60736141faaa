"""The output of `transcribe`: results on standard output, and progress on a terminal's standard error."""

import json
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

import click

from tf_rnnt.runtime.result import Result, Segment, Word
from tf_rnnt.text.normalization import is_mostly_unspaced

BAR_FORMAT = "{percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
CLEAR_LINE = "\r\x1b[K"


def render_results(
    results: Sequence[Result], output_format: str, name: str, nbest: int, by_channel: bool = False
) -> str:
    """Format the result of recording `name`, or with `by_channel` the result of each of its channels."""
    if output_format == "text":
        lines = _label_segments([result.segments for result in results]) if by_channel else [results[0].text]
        return "\n".join(lines) + "\n"
    if output_format == "json":
        # Bytes of a name that are not UTF-8 become escapes such as \xe9, since JSON cannot hold them.
        file = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
        reports = (
            {"file": file, **({"channel": number} if by_channel else {}), **_serialize_result(result, nbest)}
            for number, result in enumerate(results, 1)
        )
        return "".join(json.dumps(report, ensure_ascii=False) + "\n" for report in reports)
    from tf_rnnt.runtime.subtitles import format_subtitles

    tracks = {
        f"[{number}] " if by_channel else "": _get_subtitle_words(result)
        for number, result in enumerate(results, 1)
    }
    return format_subtitles(tracks, output_format, results[0].duration)


def show_live(results: Sequence[Result], prints_segments: bool, by_channel: bool) -> None:
    """Print a line for each final segment, and redraw the end of the partial text on the status line."""
    segments = [result.new_segments for result in results] if prints_segments else [[]]
    for line in _label_segments(segments) if by_channel else [segment.text for segment in segments[0]]:
        _set_status_line("")
        click.echo(line)
    if sys.stderr.isatty():
        from tf_rnnt.cli.layout import truncate_left  # lazily, since it imports RapidFuzz and wcwidth

        partial = " | ".join(result.partial for result in results)
        _set_status_line(
            truncate_left(partial, (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1)
        )


def show_warning(message: str) -> None:
    """Clear the status line, and print `message` to standard error."""
    _set_status_line("")
    click.echo(f"Warning: {message}", err=True)


def _label_segments(channels: Sequence[Sequence[Segment]]) -> list[str]:
    """Return a line for each segment of each channel, with the channel number, sorted by start time."""
    pairs = [(number, segment) for number, segments in enumerate(channels, 1) for segment in segments]
    pairs.sort(key=lambda pair: pair[1].start)
    return [f"[{number}] {segment.text}" for number, segment in pairs]


def _serialize_result(result: Result, nbest: int) -> dict[str, Any]:
    report: dict[str, Any] = {
        "text": result.text,
        "duration": result.duration,
        "words": _serialize_words(result.words),
        "segments": [{"text": item.text, "start": item.start, "end": item.end} for item in result.segments],
    }
    if result.damage:
        report["damage"] = [span._asdict() for span in result.damage]
    if nbest:
        report["nbest"] = [
            {"text": item.text, "score": round(item.score, 3), "words": _serialize_words(item.words)}
            for item in result.nbest[:nbest]
        ]
    return report


def _serialize_words(words: list[Word]) -> list[dict[str, Any]]:
    return [word._asdict() | {"confidence": word.confidence} for word in words]


def _get_subtitle_words(result: Result) -> list[Word]:
    if is_mostly_unspaced(result.text):  # only the segments then mark the pauses
        return [word for segment in result.segments for word in segment.words]
    return result.words


def _set_status_line(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(CLEAR_LINE + text, err=True, nl=False)


class ProgressBar:
    """One bar in which every file has equal weight. It appears after a second, on a terminal only."""

    def __init__(self, file_count: int) -> None:
        self._bar, self._lock = None, threading.Lock()
        if sys.stderr.isatty():
            from tqdm import tqdm

            total = file_count * 1.000_001  # the sum of the fractions may round up
            self._bar = tqdm(total=total, bar_format=BAR_FORMAT, delay=1, leave=False)

    @property
    def is_shown(self) -> bool:
        return self._bar is not None

    def advance(self, file_fraction: float) -> None:
        if self._bar is not None:
            with self._lock:
                self._bar.update(file_fraction)

    def echo(self, text: str, err: bool = False) -> None:
        with self._lock:
            if self._bar is not None:
                _set_status_line("")
            click.echo(text, nl=False, err=err)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
