"""A Kaldi data directory: `wav.scp` and `text`, and optionally `segments`, `utt2spk` and other indexes."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from tf_rnnt.data.corpus.channels import CHANNEL_NAMES, has_channel
from tf_rnnt.data.corpus.listing import AudioFinder, Line, read_lines, split_key, try_parse
from tf_rnnt.data.corpus.timestamps import compute_duration, parse_seconds
from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError, Utterance
from tf_rnnt.errors import InputError

KALDI_FILE_NAMES = ("wav.scp", "text", "segments")

Value = TypeVar("Value")


class KaldiReader:
    """Reads the data directory that contains the file `scp`."""

    def __init__(self, scp: Path) -> None:
        self._text_file, self._find_audio = scp.with_name("text"), AudioFinder(scp)
        self._recordings = _Index(scp)
        self._segments, self._speakers, self._durations = (
            _Index(scp.with_name(name), optional=True) for name in ("segments", "utt2spk", "utt2dur")
        )
        self._channel_labels = _Index(scp.with_name("reco2file_and_channel"), optional=True)
        self._has_channel = lru_cache(1024)(has_channel)

    def read(self) -> Iterator[Entry]:
        """Yield an entry for each line of `text`, then an error for each utterance that `text` lacks."""
        seen_keys = set()
        for origin, line in read_lines(self._text_file):
            key, text = split_key(line)
            if key in seen_keys:
                yield InvalidUtteranceError(origin, f"{key} is listed twice")
            else:
                yield try_parse(origin, self._parse_utterance, key, text)
            seen_keys.add(key)
        for key, (origin, _) in (self._segments.lines or self._recordings.lines).items():
            if key not in seen_keys:
                yield InvalidUtteranceError(origin, f"{key} has no line in {self._text_file}")

    def _parse_utterance(self, origin: str, key: str, text: str) -> Utterance:
        recording, offset, duration, channel = key, None, None, None
        if self._segments.lines:
            recording, offset, duration, channel = self._segments.parse(key, _parse_segment)
        elif key in self._durations.lines:
            duration = self._durations.parse(key, lambda value: parse_seconds("duration", value))
        speaker = self._speakers.parse(key, str) if key in self._speakers.lines else key
        audio = self._recordings.parse(recording, self._parse_audio_path)
        if channel is None and recording in self._channel_labels.lines:
            label = self._channel_labels.parse(recording, str).lower().expandtabs().rpartition(" ")[2]
            if label in CHANNEL_NAMES and self._has_channel(audio, 2):  # a mono file is already split
                channel = CHANNEL_NAMES[label]
        # By Kaldi's convention, an unknown speaker has the utterance ID as its speaker ID.
        known_speaker = None if speaker in (key, "") else speaker
        return Utterance(audio, text, duration, offset, origin, known_speaker, channel)

    def _parse_audio_path(self, source: str) -> Path:
        if source.endswith("|"):
            raise InputError("this is a shell command, which is never run; name an audio file instead")
        return self._find_audio(source)


class _Index:
    """A file of `KEY VALUE` lines."""

    def __init__(self, file: Path, optional: bool = False) -> None:
        self._file = file
        self.lines: dict[str, Line] = {}
        self._duplicate_origins: dict[str, str] = {}
        for origin, line in [] if optional and not file.exists() else read_lines(file):
            key, value = split_key(line)
            if self.lines.setdefault(key, (origin, value))[1] != value:
                self._duplicate_origins[key] = origin

    def parse(self, key: str, parse: Callable[[str], Value]) -> Value:
        if key not in self.lines:
            raise InputError(f"{key} has no line in {self._file}")
        if key in self._duplicate_origins:
            raise InvalidUtteranceError(self._duplicate_origins[key], f"{key} is listed twice")
        origin, value = self.lines[key]
        try:
            return parse(value)
        except InputError as error:
            raise InvalidUtteranceError(origin, str(error)) from error


def _parse_segment(value: str) -> tuple[str, float, float | None, int | None]:
    if len(parts := value.split()) not in (3, 4):
        raise InputError("expected UTTERANCE RECORDING START END, and optionally CHANNEL")
    recording, start, end = parts[:3]
    offset = parse_seconds("start", start)
    is_open_ended = end.partition(".")[0] == "-1"
    duration = None if is_open_ended else compute_duration(offset, parse_seconds("end", end))
    return recording, offset, duration, _parse_channel(parts[3]) if parts[3:] else None


def _parse_channel(value: str) -> int:
    if channel := int(value) + 1 if value.isdecimal() else CHANNEL_NAMES.get(value.lower()):
        return channel
    raise InputError(f"the channel must be a number counted from 0, or A or B, not {value!r}")
