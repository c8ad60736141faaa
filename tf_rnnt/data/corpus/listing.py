"""Read a listing, the text file that lists a corpus's utterances, and resolve its audio paths."""

# Paths are strings until they are resolved: `Path` is slow, and a listing may have millions of lines.
# ruff: noqa: PTH113, PTH117, PTH118

import os
from collections.abc import Callable, Iterator
from itertools import chain
from os.path import isabs, isfile, join
from pathlib import Path
from typing import Any

import msgspec

from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError, Utterance
from tf_rnnt.errors import InputError
from tf_rnnt.text.lines import read_text_lines

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".mka"),
    *(".sph", ".nist", ".aif", ".aiff", ".au", ".caf", ".amr", ".3gp", ".wma"),
    *(".aifc", ".w64", ".wv", ".m4b", ".mov", ".mkv"),
)


Line = tuple[str, str]  # origin and text
Record = tuple[str, dict[str, Any]]  # origin and JSON object

_decode_object = msgspec.json.Decoder(dict).decode


def read_lines(file: Path) -> Iterator[Line]:
    """Yield the non-blank lines of `file`, which may be gzipped."""
    for number, line in enumerate(read_text_lines(file, "a corpus's listing (from a spreadsheet, CSV)"), 1):
        if not line.isspace():
            yield f"{file}, line {number}", line.rstrip("\n")


def read_records(file: Path) -> Iterator[Record | InvalidUtteranceError]:
    """Yield the objects of a JSON Lines file or of one JSON array, or an error for each invalid one."""
    lines = read_lines(file)
    if not (first := next(lines, None)):
        return
    sources: Iterator[tuple[str, Any]] = chain([first], lines)
    if first[1].lstrip().startswith("["):
        try:
            items = msgspec.json.decode("\n".join(line for _, line in sources), type=list[msgspec.Raw])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{file}: starts as a JSON array, but is not one ({error})") from error
        sources = ((f"{file}, item {number}", item) for number, item in enumerate(items, start=1))
    for origin, source in sources:
        try:
            yield origin, _decode_object(source)
        except (msgspec.DecodeError, RecursionError) as error:
            yield InvalidUtteranceError(origin, f"expected one JSON object on each line ({error})")


def split_key(line: str) -> tuple[str, str]:
    """Split `line` into its first word and the remainder."""
    key, *rest = line.split(maxsplit=1)
    return key, "".join(rest).strip()


def try_parse(origin: str, parse: Callable[..., Utterance], *arguments: Any) -> Entry:
    """Return `parse(origin, *arguments)`, or the error that it raises."""
    try:
        return parse(origin, *arguments)
    except InvalidUtteranceError as error:
        return error.drop_traceback()
    except InputError as error:
        return InvalidUtteranceError(origin, str(error))


def find_audio_by_stem(directory: Path, stem: str, default_suffix: str) -> Path:
    """Return the audio file `stem` in `directory`, with any audio suffix. Try `default_suffix` first."""
    for suffix in (default_suffix, *AUDIO_SUFFIXES, *map(str.upper, AUDIO_SUFFIXES)):
        if isfile(path := join(directory, stem + suffix)):
            return Path(path)
    raise InputError(f"there is no audio file {directory / (stem + default_suffix)}")


class AudioFinder:
    """Resolves the audio paths of `listing`.

    The base directory is that of the listing, `clips` in it (Common Voice), or the working directory (Kaldi).
    """

    def __init__(self, listing: Path) -> None:
        self._bases = [str(listing.parent), str(listing.parent / "clips"), os.curdir]
        self._used_base: str | None = None
        self._cached: tuple[str, Path] | None = None  # consecutive segments of one recording share a path

    def __call__(self, name: str) -> Path:
        if not self._cached or self._cached[0] != name:
            self._cached = name, Path(self._resolve_path(name.strip()))
        return self._cached[1]

    def _resolve_path(self, name: str) -> str:
        if not name:
            raise InputError("the audio path is empty")
        for variant in (name, name.replace("\\", "/")):  # it may have been written on Windows
            for base in self._bases:
                if isfile(path := join(base, variant)):
                    if not isabs(variant):
                        self._require_one_base(base, name)
                    return path
        raise InputError(f"there is no audio file {Path(self._used_base or self._bases[0], name)}")

    def _require_one_base(self, base: str, name: str) -> None:
        """Raise if `base` changes, or a file of the same name could silently replace a missing one."""
        self._used_base = self._used_base or base
        if base != self._used_base:
            actual, expected = Path(base).absolute(), Path(self._used_base).absolute()
            raise InputError(f"{name} is found in {actual}, but earlier lines' audio in {expected}")
