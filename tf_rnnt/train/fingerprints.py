"""Fingerprints of a training corpus, independent of the location of its files."""

import hashlib
import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from tqdm import tqdm

from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.identity import hash_file_sample

SKETCH_SIZE = 500


def hash_listing(utterances: Sequence[Utterance]) -> tuple[str, list[int]]:
    """Return a hash of all file names, offsets and texts in order, and a checksum for each utterance."""
    hasher, checksums = hashlib.sha256(), []
    for utterance in utterances:
        hasher.update(entry := f"{utterance.identity}\0".encode(errors="surrogatepass"))
        checksums.append(zlib.crc32(entry))
    return hasher.hexdigest(), checksums


def make_sketch(checksums: Iterable[int]) -> list[int]:
    """Return the bottom-k MinHash of `checksums`. Similar corpora have nearly the same sketch."""
    return heapq.nsmallest(SKETCH_SIZE, set(checksums))


def estimate_overlap(sketch: Sequence[int], other: Sequence[int]) -> float:
    """Estimate the Jaccard similarity of two corpora from their sketches."""
    sample = make_sketch([*sketch, *other])
    return len(set(sketch).intersection(other, sample)) / max(len(sample), 1)


def sample_audio(utterances: Sequence[Utterance], checksums: Sequence[int]) -> list[str]:
    """Return `CHECKSUM HASH SEGMENT` for the utterances with the lowest checksums, from partial reads."""
    threshold = max(heapq.nsmallest(SKETCH_SIZE, checksums), default=0)
    candidates = (
        (checksum, str(utterance.audio), index)
        for index, (checksum, utterance) in enumerate(zip(checksums, utterances, strict=True))
        if checksum <= threshold
    )
    hash_sample = cache(hash_file_sample)
    return [
        f"{checksum} {hash_sample(utterances[index].audio)} {_describe_segment(utterances[index])}"
        for checksum, _, index in heapq.nsmallest(SKETCH_SIZE, candidates)
    ]


def estimate_changed_fraction(sample: Sequence[str], other: Sequence[str]) -> float:
    """Return the fraction of the utterances common to two `sample_audio` results whose audio differs."""
    shared = {entry.split()[0] for entry in sample} & {entry.split()[0] for entry in other}
    new, old = (Counter(line for line in lines if line.split()[0] in shared) for lines in (sample, other))
    return 1 - (new & old).total() / min(new.total(), old.total()) if shared else 0.0


def hash_audio(utterances: Sequence[Utterance]) -> str:
    """Hash every byte of every audio file, and the segment that each utterance uses."""
    hasher, hash_file = hashlib.sha256(), lru_cache(2**17)(_hash_file)
    for utterance in tqdm(utterances, "Hashing audio", leave=False, disable=None):
        hasher.update(hash_file(utterance.audio) + _describe_segment(utterance).encode())
    return hasher.hexdigest()


def _hash_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:  # it was skipped
        return b"unreadable"


def _describe_segment(utterance: Utterance) -> str:
    """Format what `Utterance.identity` omits. With no offset, the duration does not affect the samples."""
    return f"{None if utterance.offset is None else utterance.duration}/{utterance.channel}"
