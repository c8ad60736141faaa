"""A run's output directory: its files, its lock, and whether a command may resume the run.

A record is the content of `run.json`: the settings and fingerprints that identify a run.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from tf_rnnt.config import Config
from tf_rnnt.data.corpus import Utterance
from tf_rnnt.errors import InputError
from tf_rnnt.files import write_atomically
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.train import fingerprints, frozen

MODEL_FILE, CHECKPOINT_FILE, RECORD_FILE = "model.keras", "checkpoint.npz", "run.json"
LOG_DIRECTORY, LOCK_FILE = "logs", ".lock"
UNCOMPARED_SETTINGS = ("accumulation_steps", "checkpoint_seconds", "readers")  # no effect on the result
DATA, SKETCH, TOKENIZER = "training data", "sketch", "tokenizer"  # keys of a record
# Version 0.1.0 wrote none of these. Only a finished run has the last.
HOLD_OUT, UTTERANCE_COUNT, AUDIO_SKETCH, AUDIO_HASH = "hold-out", "utterances", "audio sketch", "audio hash"
UNCOMPARED_KEYS = (SKETCH, TOKENIZER, HOLD_OUT, UTTERANCE_COUNT, AUDIO_SKETCH, AUDIO_HASH)
MAX_CHANGED_AUDIO = 0.5  # the fraction of a run's utterances whose files may be replaced before it resumes
MIN_OVERLAP = 0.9  # Jaccard similarity of an edited corpus and the one that its run last used
AUDIO_DIFFERENCE = "training audio (under the same file names and texts)"

Record = dict[str, Any]

log = logging.getLogger(__name__)


def create_record(
    config: Config, utterances: Sequence[Utterance], init: Transducer | None, new_vocabulary: bool = False
) -> Record:
    """Return the record of a run. It identifies the run after its files move or a recording is repaired."""
    listing_hash, checksums = fingerprints.hash_listing(utterances)
    settings = config.to_dict()
    for name in UNCOMPARED_SETTINGS:
        del settings["training"][name]
    return {
        DATA: listing_hash,
        "initial model": init and hash_arrays(init.get_weights()),
        "--new-vocabulary": (init and init.has_head and new_vocabulary)
        or None,  # only where it has an effect
        **settings,
        UTTERANCE_COUNT: len(utterances),
        SKETCH: fingerprints.make_sketch(checksums),
        AUDIO_SKETCH: fingerprints.sample_audio(utterances, checksums),
    }


def hash_arrays(arrays: Iterable[Any]) -> str:
    """Return the SHA-256 of the concatenated bytes of `arrays`."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(array)
    return hasher.hexdigest()


def describe_differences(record: Record, other: Record, ignored_keys: Sequence[str] = ()) -> str:
    """Return the comma-separated keys of `record` that differ in `other`, except for `ignored_keys`."""
    ignored_keys, other = (*UNCOMPARED_KEYS, *ignored_keys), _flatten_record(other)
    compared = _flatten_record({key: value for key, value in record.items() if key not in ignored_keys})
    return ", ".join(key for key, value in compared.items() if other.get(key) != value)


def check_run_directory(out: Path, record: Record) -> bool:
    """Raise if the directory `out` contains another run than `record`. Return whether it has finished."""
    if out.is_file():
        raise InputError(f"{out}: is a file; the output of training is a directory")
    if not any((out / name).exists() for name in (MODEL_FILE, CHECKPOINT_FILE, RECORD_FILE)):
        return False
    stored = _read_record(out)
    changed = _estimate_changed_audio(record, stored)
    if (out / MODEL_FILE).exists():
        if keys := describe_differences(record, stored) or (AUDIO_DIFFERENCE if changed else ""):
            raise _create_finished_run_error(out, keys)
        return True
    if (out / CHECKPOINT_FILE).exists():
        is_similar = _estimate_overlap(record, stored) >= MIN_OVERLAP
        if keys := describe_differences(record, stored, [DATA] if is_similar else []):
            raise InputError(
                f"{out}: contains a run that differs in: {keys}; choose another directory, or resume it "
                f"with the settings in its {RECORD_FILE} and {MIN_OVERLAP:.0%} of the same utterances"
            )
        if changed > MAX_CHANGED_AUDIO:
            raise InputError(
                f"{out}: contains a run that differs in: training audio (about {changed:.0%} of the "
                "utterances, under the same file names and texts); choose another directory, or restore it"
            )
    return False


def require_same_audio(out: Path, utterances: Sequence[Utterance]) -> None:
    """Raise unless the finished run in `out` was trained on exactly this audio. It reads every file."""
    if stored_hash := _read_record(out).get(AUDIO_HASH):
        if stored_hash != fingerprints.hash_audio(utterances):
            raise _create_finished_run_error(out, AUDIO_DIFFERENCE)
    elif count := _count_newer_files(utterances, out / MODEL_FILE):
        raise InputError(
            f"{out}: contains a finished run that stored no hash of its audio, and {count} audio files are "
            f"newer than its {MODEL_FILE}; use it if they are only copies, or choose another directory"
        )
    else:
        log.warning("%s stored no hash of its audio, so only names, texts and file times were compared.", out)


def warn_of_changed_audio(out: Path, record: Record, utterances: Sequence[Utterance]) -> None:
    """Warn if a resumed run's audio has changed. Call it before `lock_run_directory` replaces the record."""
    if not (out / CHECKPOINT_FILE).exists() or (out / MODEL_FILE).exists():
        return
    stored = _read_record(out)
    if changed := _estimate_changed_audio(record, stored):
        log.warning("The audio of about %.1f%% of the training utterances has changed.", 100 * changed)
    elif AUDIO_SKETCH not in stored and (count := _count_newer_files(utterances, out / CHECKPOINT_FILE)):
        log.warning(
            "%s stored no hash of its audio, and %d audio files are newer than its checkpoint. "
            "If their audio differs, train into another directory.",
            *(out, count),
        )


def read_started_record(out: Path) -> Record | None:
    """Return the record of the run in `out`, if that run has a checkpoint or a model."""
    return _read_record(out) if (out / CHECKPOINT_FILE).exists() or (out / MODEL_FILE).exists() else None


def write_record(out: Path, record: Record) -> None:
    """Write `record` atomically to `run.json` in the directory `out`."""
    with write_atomically(out / RECORD_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(record, indent=2), encoding="utf-8")


def read_stored_tokenizer(out: Path) -> Record | None:
    """Return the checkpoint's tokenizer config. Retraining on an edited corpus could change token IDs."""
    return _read_record(out).get(TOKENIZER) if (out / CHECKPOINT_FILE).exists() else None


@contextmanager
def lock_run_directory(out: Path, record: Record) -> Iterator[bool]:
    """Lock the directory `out` for this run, and yield whether it has finished. Process exit unlocks it."""
    check_run_directory(out, record)  # before a lock file is created in an unrelated directory
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"{out}: another run is training here; stop it, or change --out") from error
    with lock:
        for name in (MODEL_FILE, CHECKPOINT_FILE, RECORD_FILE, frozen.FRAME_CACHE_PATTERN):
            for stale_path in out.glob(f".{name}.{'?' * 8}"):  # left by a killed `write_atomically`
                shutil.rmtree(stale_path, ignore_errors=True)
        if not (is_finished := check_run_directory(out, record)):
            if (out / CHECKPOINT_FILE).exists() and _read_record(out)[DATA] != record[DATA]:
                log.warning("The training data has changed slightly. The run resumes with the new data.")
            write_record(out, record)
        yield is_finished
        for path in [out / CHECKPOINT_FILE, *out.glob(frozen.FRAME_CACHE_PATTERN)]:
            with suppress(OSError):  # Windows cannot delete a memory-mapped file
                path.unlink()


def _read_record(out: Path) -> Record:
    try:
        record = dict(json.loads((out / RECORD_FILE).read_bytes()))
        record[DATA]
        # A setting that is newer than the run had its default there.
        record |= Config().changed({name: record.get(name) for name in Config().to_dict()}).to_dict()
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(f"{out}: contains files that training would replace; change --out") from error
    return record


def _estimate_overlap(record: Record, other: Record) -> float:
    """Estimate the Jaccard similarity of two records' corpora.

    The sketch counts equal names and texts once, as in ann/yes.wav and bob/yes.wav, so the ratio of the
    utterance counts is applied as an upper bound.
    """
    counts = [run[UTTERANCE_COUNT] for run in (record, other) if UTTERANCE_COUNT in run]
    overlap = fingerprints.estimate_overlap(record[SKETCH], other.get(SKETCH, []))
    return min(overlap, min(counts, default=1) / max([*counts, 1]))


def _estimate_changed_audio(record: Record, other: Record) -> float:
    return fingerprints.estimate_changed_fraction(record.get(AUDIO_SKETCH, []), other.get(AUDIO_SKETCH, []))


def _create_finished_run_error(out: Path, keys: str) -> InputError:
    return InputError(f"{out}: contains a finished run that differs in: {keys}; choose another directory")


def _count_newer_files(utterances: Sequence[Utterance], reference: Path) -> int:
    reference_time, count = reference.stat().st_mtime, 0
    for path in {utterance.audio for utterance in utterances}:
        with suppress(OSError):
            count += path.stat().st_mtime > reference_time
    return count


def _flatten_record(record: Record) -> Record:
    flat: Record = {}
    for key, value in record.items():
        flat |= {f"{key}.{name}": value[name] for name in value} if isinstance(value, dict) else {key: value}
    return flat
