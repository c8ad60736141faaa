"""Lhotse cuts, or supervisions with their recordings. Each supervision is an utterance."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tf_rnnt.data.corpus.listing import AudioFinder, read_records, try_parse
from tf_rnnt.data.corpus.timestamps import parse_seconds
from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError, Utterance
from tf_rnnt.errors import InputError

TIME_PRESERVING_TRANSFORMS = ("Resample", "Volume")  # these do not change word timestamps
START_TOLERANCE = 0.002  # seconds; each cut rounds the start of a supervision to its own samples

StructT = TypeVar("StructT")


class _Source(msgspec.Struct):
    type: str
    channels: list[int]  # the recording's numbers for the file's channels, in the file's order
    source: str


class _Transform(msgspec.Struct):
    name: str


class _Recording(msgspec.Struct):
    sources: list[_Source]
    transforms: list[_Transform] | None = None


class _Supervision(msgspec.Struct):
    recording_id: str
    start: float
    duration: float
    text: str
    channel: int | frozenset[int] | None = None
    speaker: str | int | None = None


class _Cut(msgspec.Struct):
    start: float
    recording: _Recording
    supervisions: list[Any]
    channel: int | frozenset[int] | None = None


class LhotseReader:
    """Converts the Lhotse records of the manifest `file` to utterances."""

    def __init__(self, file: Path) -> None:
        self._file, self._find_audio = file, AudioFinder(file)
        self._starts: dict[tuple[object, ...], list[float]] = {}

    @staticmethod
    def is_lhotse_record(record: dict[str, Any]) -> bool:
        return str(record.get("type")).endswith("Cut") or "recording_id" in record or "sources" in record

    def read(self, origin: str, record: dict[str, Any]) -> Iterator[Entry]:
        """Yield an entry for each supervision of `record` that no earlier cut has listed."""
        if "sources" in record:
            raise InputError(f"{self._file}: Lhotse's recordings have no text; name the supervisions or cuts")
        if "recording_id" in record:
            yield try_parse(origin, self._parse_supervision, record, self._recordings)
        elif record["type"] in ("MixedCut", "PaddingCut"):
            yield InvalidUtteranceError(
                origin, f"a {record['type']} is not one segment; save its audio first"
            )
        elif not record.get("supervisions") or not isinstance(record["supervisions"], list):
            yield InvalidUtteranceError(origin, "the cut has no supervisions, and so no text")
        else:
            for index in range(len(record["supervisions"])):
                entry = try_parse(origin, self._parse_cut, record, index)
                if isinstance(entry, InvalidUtteranceError) or self._register_utterance(entry):
                    yield entry

    def _register_utterance(self, utterance: Utterance) -> bool:
        """Return whether `utterance` is new. Every cut that overlaps a supervision lists all of it."""
        key = utterance.audio, utterance.channel, utterance.text, round(utterance.duration or 0, 3)
        starts, start = self._starts.setdefault(key, []), utterance.offset or 0
        if any(abs(start - known_start) <= START_TOLERANCE for known_start in starts):
            return False
        starts.append(start)
        return True

    @cached_property
    def _recordings(self) -> dict[str, Any]:
        file = self._file.with_name(self._file.name.replace("supervisions", "recordings"))
        if file == self._file or not file.is_file():
            raise InputError(
                f"{self._file}: Lhotse's supervisions need their recordings in the same directory, "
                'in a file with "recordings" in place of "supervisions" in its name'
            )
        recordings = {}
        for item in read_records(file):
            if isinstance(item, InvalidUtteranceError):
                raise InputError(str(item))
            recordings[str(item[1].get("id"))] = item[1]
        return recordings

    def _parse_supervision(
        self, origin: str, record: dict[str, Any], recordings: dict[str, Any]
    ) -> Utterance:
        supervision = _decode_struct(record, _Supervision)
        if supervision.recording_id not in recordings:
            raise InputError(f"there is no recording {supervision.recording_id!r}")
        recording = _decode_struct(recordings[supervision.recording_id], _Recording)
        return self._create_utterance(origin, supervision, recording)

    def _parse_cut(self, origin: str, record: dict[str, Any], index: int) -> Utterance:
        cut = _decode_struct(record, _Cut)
        supervision = _decode_struct(cut.supervisions[index], _Supervision)
        supervision.start = round(cut.start + supervision.start, 6)
        if supervision.channel is None:
            supervision.channel = cut.channel
        elif cut.channel is not None:  # a cut may keep only some of a supervision's channels
            shared = _to_channel_set(supervision.channel) & _to_channel_set(cut.channel)
            supervision.channel = shared or supervision.channel
        return self._create_utterance(origin, supervision, cut.recording)

    def _create_utterance(self, origin: str, supervision: _Supervision, recording: _Recording) -> Utterance:
        for transform in recording.transforms or []:
            if transform.name not in TIME_PRESERVING_TRANSFORMS:
                raise InputError(
                    f"the {transform.name} transform is not applied; list the original recording"
                )
        source, channel = _find_source(recording, _to_channel_set(supervision.channel or 0))
        if source.type != "file":
            raise InputError(f"the source is a {source.type}, which is never run or fetched; name a file")
        duration = parse_seconds("duration", supervision.duration)
        offset = parse_seconds("start", supervision.start)
        speaker = None if supervision.speaker in (None, "") else str(supervision.speaker)
        audio = self._find_audio(source.source)
        return Utterance(audio, supervision.text, duration, offset, origin, speaker, channel)


def _to_channel_set(channels: int | frozenset[int]) -> frozenset[int]:
    return frozenset([channels]) if isinstance(channels, int) else channels


def _find_source(recording: _Recording, channels: frozenset[int]) -> tuple[_Source, int | None]:
    """Return the source that has `channels`, and the 1-based channel to read from it, or None for all."""
    for source in recording.sources:
        if set(source.channels) == channels:
            return source, None
        if len(channels) == 1 and channels <= set(source.channels):
            return source, source.channels.index(*channels) + 1
    raise InputError(f"no file has exactly the channels {sorted(channels)}; name one, or all of one file")


def _decode_struct(record: object, struct_type: type[StructT]) -> StructT:
    try:
        return msgspec.convert(record, struct_type)
    except msgspec.ValidationError as error:
        raise InputError(f"Lhotse {struct_type.__name__.strip('_').lower()}: {error}") from error
