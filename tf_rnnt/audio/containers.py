"""Open a file or a pipe with FFmpeg, and choose its audio track."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike
from types import SimpleNamespace
from typing import Any

import av
from av.container import InputContainer

from tf_rnnt.audio.headers import Part, find_parts, is_avi
from tf_rnnt.errors import InputError

PIPE_PROBE_BYTES = 32_768  # FFmpeg would otherwise wait for seconds of a live feed before it starts

AudioPath = str | PathLike[str]


class StandardInput:
    """A sentinel that selects standard input instead of a path."""


class NotAudioError(Exception):
    """FFmpeg opened the data, but decoded no audio from it. `open_media` turns it into an `InputError`."""

    strerror = "no valid audio frames"


class MediaFile:
    """An open file or pipe. `version` identifies a regular file's content, and is None for a pipe."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        status = os.fstat(file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None  # Windows calls a pipe seekable
        self._pipe_head = file.peek(1) if self.size is None else b""
        self.version = None if self.size is None else (file.name, self.size, status.st_mtime_ns)

    def read_at(self, offset: int, size: int) -> bytes:
        """Read without moving FFmpeg's position. Of a pipe, only the first bytes can be read."""
        if self.size is None:
            return self._pipe_head[offset : offset + size]
        if offset >= self.size:
            return b""
        position = self._file.tell()
        self._file.seek(offset)
        data = self._file.read(size)
        self._file.seek(position)
        return data

    def get_position(self) -> int:
        """Return the offset up to which FFmpeg has read a regular file."""
        return self._file.tell()

    def get_parts(self, use_cache: bool = False) -> list[Part]:
        """Return the parts. `use_cache` saves rescanning an Ogg file for each segment that is read."""
        if use_cache and self.version:
            return _get_cached_parts(*self.version)
        return find_parts(self.read_at, self.size)

    def open_part(self, part: Part) -> InputContainer:
        """Open one `part` of the file with FFmpeg."""
        # With a file object and no protocols, neither a name nor a playlist can make FFmpeg open a URL.
        options = {"protocol_whitelist": "none"}
        reader: Any = self._file
        if self.size is not None:
            if is_avi(self.read_at):  # read by the index; FFmpeg otherwise times packets by counting them
                options["fflags"] = "+sortdts"
            self._file.seek(part.start)
        if part.start or part.size_patch or part.end not in (None, self.size):
            reader = _PartReader(self._file, part, part.end or self.size)
        if self.size is None:
            reader, options["probesize"] = SimpleNamespace(read=reader.read1), str(PIPE_PROBE_BYTES)
        return av.open(reader, "r", container_options=options)


@contextmanager
def open_media(source: AudioPath | StandardInput) -> Iterator[MediaFile]:
    """Open a file or a pipe. Any error in the block becomes an `InputError` that names it."""
    name, advice = get_source_name(source), ""
    try:
        target = 0 if isinstance(source, StandardInput) else source
        with open(target, "rb", closefd=target != 0) as file:
            media = MediaFile(file)
            if media.size is None:
                advice = "; a pipe cannot carry most MP4 and M4A files, or samples with no header"
            yield media
    except (av.FFmpegError, NotAudioError) as error:
        cause = f"the file is damaged, or is not audio ({error.strerror})"
        raise InputError(f"{name}: {cause}{advice}") from error
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def get_source_name(source: AudioPath | StandardInput) -> str:
    """Return the name of `source` in messages."""
    return "standard input" if isinstance(source, StandardInput) else str(source)


def get_format_name(container: InputContainer) -> str:
    """Return the first name of FFmpeg's demuxer, such as "mov" or "matroska"."""
    return container.format.name.partition(",")[0]


def select_track(container: InputContainer, track: int | None) -> av.AudioStream:
    """Return audio track number `track`, counted from 1. For None: the first default track, or the first."""
    streams = container.streams.audio
    if not streams:
        raise InputError("the file has no sound track")
    if track is None:
        stream = next((item for item in streams if item.disposition.default in item.disposition), streams[0])
    elif 1 <= track <= len(streams):
        stream = streams[track - 1]
    else:
        raise InputError(f"there is no audio track {track}; the file has {len(streams)}, counted from 1")
    if stream.codec_context is None:
        raise InputError(f"FFmpeg has no decoder for audio track {streams.index(stream) + 1}")
    return stream


@lru_cache(2**16)
def _get_cached_parts(path: AudioPath, *_version: int) -> list[Part]:
    with open(path, "rb") as file:  # noqa: PTH123
        return MediaFile(file).get_parts()


class _PartReader:
    """A file object for FFmpeg that covers one `Part`, with its `size_patch` applied."""

    def __init__(self, file: io.BufferedReader, part: Part, end: int | None) -> None:
        self._file, self._part, self._position = file, part, 0
        self._size = 2**63 if end is None else end - part.start

    def read1(self, size: int) -> bytes:
        data = self._file.read1(max(min(size, self._size - self._position), 0))
        if self._part.size_patch:
            offset, patch = self._part.size_patch
            if -len(patch) < (index := offset - self._position) < len(data):
                patched = data[: max(index, 0)] + patch[max(-index, 0) :] + data[index + len(patch) :]
                data = patched[: len(data)]
        self._position += len(data)
        return data

    read = read1

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max((0, self._position, self._size)[whence] + offset, 0)
        self._file.seek(self._part.start + min(self._position, self._size))
        return self._position

    def tell(self) -> int:
        return self._position
