"""Decide whether two utterances have the same speaker, the same recording or the same audio."""

import hashlib
import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from tf_rnnt.data.corpus import Utterance

SAMPLED_BYTES = 2**18

_INTEGER = re.compile(r"^0*(\d+)(?:\.0+)?$")  # a spreadsheet rewrites 007 as 7 or 7.0


@lru_cache(2**16)
def normalize_speaker(speaker: str | None) -> str | None:
    """Return a key for `speaker` that ignores letter case, spacing, Unicode form and leading zeros."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", speaker or "").casefold())
    visible = "".join(character for character in folded if unicodedata.category(character) != "Cf")
    return _INTEGER.sub(r"\1", " ".join(visible.split())) or None


def label_recordings(utterances: Sequence[Utterance]) -> list[str]:
    """Label each utterance with the shortest suffix of its path that is unique to its file.

    All paths of one file get the same label, and labels do not change when the corpus moves.
    """
    names = [str(utterance.audio) for utterance in utterances]
    file_ids = {name: _stat_file(name)[0] for name in set(names)}
    paths: dict[Hashable, str] = {}
    for name, file_id in file_ids.items():
        path = os.path.abspath(name)  # noqa: PTH100 (`Path` is too slow for a million files)
        paths[file_id] = min(path, paths[file_id], key=_reverse_path) if file_id in paths else path
    root, highest = min(paths.values(), default=""), max(paths.values(), default="")
    while root and not highest.startswith(root + os.sep):
        root = root.rpartition(os.sep)[0]
    paths = {file_id: path.removeprefix(root + os.sep) for file_id, path in paths.items()}
    labels: dict[Hashable, str] = {}
    depth = 1
    while paths:
        suffixes = {file_id: "/".join(path.rsplit(os.sep, depth)[-depth:]) for file_id, path in paths.items()}
        counts = Counter(suffixes.values())
        labels |= suffixes
        paths = {
            file_id: path
            for file_id, path in paths.items()
            if counts[suffixes[file_id]] > 1 and path.count(os.sep) >= depth
        }
        depth += 1
    return [labels[file_ids[name]] for name in names]


def count_shared_utterances(training: Sequence[Utterance], validation: Sequence[Utterance]) -> int:
    """Count the `validation` utterances whose audio is also in `training`.

    It may be the same file under any path and text, or a copy of the file with the same text.
    """
    stat_file, hash_sample = lru_cache(1)(_stat_file), cache(hash_file_sample)
    by_file: defaultdict[Hashable, list[int]] = defaultdict(list)
    by_content: defaultdict[tuple[int, str], dict[str, list[int]]] = defaultdict(dict)
    for index, utterance in enumerate(validation):
        file_id, size = stat_file(str(utterance.audio))
        by_file[file_id].append(index)
        if size:
            by_hash = by_content[size, utterance.text.lower()]
            by_hash.setdefault(hash_sample(utterance.audio), []).append(index)
    shared: set[int] = set()
    for utterance in training if validation else ():
        file_id, size = stat_file(str(utterance.audio))
        candidates, copies = set(by_file.get(file_id, ())), by_content.get((size, utterance.text.lower()))
        if copies and not all(map(shared.issuperset, copies.values())):  # hashing reads the file
            candidates.update(copies.get(hash_sample(utterance.audio), ()))
        shared.update(i for i in candidates - shared if _has_overlap(utterance, validation[i]))
    return len(shared)


def hash_file_sample(path: Path) -> str:
    """Hash the size of `path` and up to `SAMPLED_BYTES` from its middle. Return "" if it is unreadable."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(max(0, (size - SAMPLED_BYTES) // 2))
            return hashlib.sha256(b"%d %b" % (size, file.read(SAMPLED_BYTES))).hexdigest()[:16]
    except OSError:
        return ""


def _stat_file(name: str) -> tuple[Hashable, int]:
    """Return an ID that all paths and links of one file share, and the file's size in bytes."""
    try:
        status = os.stat(name)  # noqa: PTH116
    except OSError:
        return os.path.abspath(name), 0  # noqa: PTH100
    # Some network file systems report inode 0 for every file.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(name), status.st_size


def _reverse_path(path: str) -> list[str]:
    return path.split(os.sep)[::-1]  # noqa: PTH206


def _has_overlap(first: Utterance, second: Utterance) -> bool:
    """Return whether two utterances of one recording overlap by over half of the shorter one."""
    if first.channel and second.channel and first.channel != second.channel:
        return False
    starts = first.offset or 0, second.offset or 0
    lengths = [math.inf if item.offset is None else item.duration or math.inf for item in (first, second)]
    end = min(starts[0] + lengths[0], starts[1] + lengths[1])
    return end == math.inf or end - max(starts) > min(lengths) / 2
