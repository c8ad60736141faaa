"""Detect the corpus format of a file or directory, and dispatch to its reader."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tf_rnnt.data.corpus.fields import find_fields
from tf_rnnt.data.corpus.kaldi import KALDI_FILE_NAMES, KaldiReader
from tf_rnnt.data.corpus.librispeech import read_librispeech
from tf_rnnt.data.corpus.listing import AUDIO_SUFFIXES, read_lines
from tf_rnnt.data.corpus.manifest import read_manifest
from tf_rnnt.data.corpus.pairs import pair_transcripts, read_pairs
from tf_rnnt.data.corpus.sphinx import read_sphinx
from tf_rnnt.data.corpus.table import MAX_HEADER_LINE, read_table
from tf_rnnt.data.corpus.utterance import Entry
from tf_rnnt.errors import InputError, format_list

JSON_SUFFIXES, TABLE_SUFFIXES = (".jsonl", ".json", ".ndjson"), (".csv", ".tsv")
CHAPTER_SUFFIX, SPHINX_SUFFIXES = ".trans.txt", (".fileids", ".transcription")
UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".zip", ".tar", ".tgz")
MAX_REPORTED_LISTINGS = 8

_TEST_SPLIT = re.compile(r"(?<![a-z])(test|dev|valid|validation|eval)(?![a-z])", re.IGNORECASE)

log = logging.getLogger(__name__)


def is_corpus_path(path: Path) -> bool:
    """Return whether `path` is a corpus rather than plain text, without reading its content."""
    name = _get_name(path)
    is_kaldi = name in KALDI_FILE_NAMES and path.with_name("wav.scp").exists()
    suffixes = (*JSON_SUFFIXES, *TABLE_SUFFIXES, *SPHINX_SUFFIXES, CHAPTER_SUFFIX)
    return path.is_dir() or is_kaldi or name.endswith(suffixes)


def read_listing(file: Path) -> Iterator[Entry]:
    """Yield the entries of one listing, in the format that its name or first line indicates."""
    name = _get_name(file)
    if name in KALDI_FILE_NAMES:
        return KaldiReader(file.with_name("wav.scp")).read()
    if name.endswith(CHAPTER_SUFFIX):
        return read_librispeech(file)
    if name.endswith(SPHINX_SUFFIXES):
        return read_sphinx(file)
    if name.endswith(AUDIO_SUFFIXES):
        raise InputError(f"{file}: is a recording; expected a manifest, or a directory of audio with .txt")
    if name.endswith(UNSUPPORTED_SUFFIXES):
        raise InputError(f"{file}: unsupported file format; unpack it, or save it as CSV in UTF-8")
    if name.endswith(JSON_SUFFIXES) or not file.is_file():  # peeking would consume a pipe's first line
        return read_manifest(file)
    _, first_line = next(read_lines(file), ("", ""))
    return read_manifest(file) if first_line.lstrip().startswith("{") else read_table(file)


def read_directory(root: Path) -> Iterator[Entry]:
    """Yield the entries of every corpus in `root` and its subdirectories."""
    listings: list[Path] = []
    unlisted: list[list[Path]] = []  # the files of each directory that has audio and no listing
    visited: set[Path] = set()  # guards against symbolic link cycles
    stack = [root]
    while stack:
        if (directory := stack.pop()).resolve() in visited:
            continue
        visited.add(directory.resolve())
        files, subdirectories = _list_directory(directory)
        if directory_listings := _find_listings(directory, files):
            listings += directory_listings
        else:
            unlisted += [files] if pair_transcripts(files) else []
            stack += reversed(subdirectories)
    if not any(any(pair_transcripts(files).values()) for files in unlisted):
        unlisted.clear()  # it has no transcripts, so it is the audio that the listings refer to
    if not listings and not unlisted:
        raise InputError(
            f"{root}: contains no corpus; expected a manifest or table, a Kaldi, LibriSpeech or Sphinx "
            "directory, or recordings that each have a .txt of the same name"
        )
    _warn_of_mixed_splits(root, [*listings, *(files[0].parent for files in unlisted)])
    for listing in listings:
        yield from read_listing(listing)
    for files in unlisted:
        yield from read_pairs(files)


def _list_directory(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the sorted files and subdirectories, without hidden ones such as macOS's `._one.wav`."""
    try:
        with os.scandir(directory) as entries:
            visible = sorted((entry.name, entry.is_dir()) for entry in entries if entry.name[0] != ".")
    except OSError as error:
        raise InputError(f"{directory}: {error.strerror}") from error
    files = [directory / name for name, is_directory in visible if not is_directory]
    return files, [directory / name for name, is_directory in visible if is_directory]


def _find_listings(directory: Path, files: list[Path]) -> list[Path]:
    def filter_by_suffix(*suffixes: str) -> list[Path]:
        return [file for file in files if _get_name(file).endswith(suffixes)]

    if paths := filter_by_suffix(CHAPTER_SUFFIX) or [file for file in files if file.name == "wav.scp"]:
        return paths
    tables = filter_by_suffix(*JSON_SUFFIXES, *TABLE_SUFFIXES)
    paths = filter_by_suffix(".fileids") or sorted(directory.glob("etc/[!.]*.fileids"))
    paths = paths or [
        file for file in tables if _get_name(file).startswith("metadata.") and _is_listing(file)
    ]
    if not paths and not any(pair_transcripts(files).values()):
        paths = list(filter(_is_listing, tables))
    if len(paths) > 1:  # they may overlap, and one is likely the test set
        choices = format_list([str(file.relative_to(directory)) for file in paths], MAX_REPORTED_LISTINGS)
        raise InputError(f"{directory}: contains {len(paths)} listings; name the one to use: {choices}")
    return paths


def _is_listing(file: Path) -> bool:
    """Return whether the first lines name both audio and text, unlike a speaker list or a settings file."""
    with suppress(InputError):
        head = "\n".join(line[:10_000] for _, line in islice(read_lines(file), MAX_HEADER_LINE))
        words = tuple(set(re.findall(r"\w[\w ]*", head)))
        return "recording_id" in words or {"audio", "text"} <= find_fields(words).keys()
    return True  # so that reading it reports the cause


def _get_name(file: Path) -> str:
    """Return the lower-case file name without `.gz`."""
    return file.name.lower().removesuffix(".gz")


def _warn_of_mixed_splits(root: Path, parts: list[Path]) -> None:
    test_splits = [next(filter(_TEST_SPLIT.search, part.relative_to(root).parts), "") for part in parts]
    if any(test_splits) and not all(test_splits):
        names = ", ".join(sorted({*test_splits} - {""}))
        log.warning("%s is read recursively, including %s. To keep splits separate, name one.", root, names)
