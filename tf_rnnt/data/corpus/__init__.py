"""Read corpora in every supported format. `docs/data.md` describes the formats."""

from collections.abc import Iterator
from pathlib import Path

from tf_rnnt.data.corpus.format_detection import read_directory, read_listing
from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError, TooLongError, Utterance, raise_errors
from tf_rnnt.errors import InputError

AUDIO_CHECK_COUNT = 100  # entries whose audio is also validated when the listing has errors


def read_corpus(*paths: str | Path, skip: bool = False) -> list[Utterance]:
    """Return the utterances of one or more manifests, tables or directories.

    One `InputError` lists the invalid lines. With `skip`, a warning lists them, and the rest are returned.
    """
    entries = list(scan_corpus(*paths))
    utterances = [entry for entry in entries if isinstance(entry, Utterance)]
    skip = skip and bool(utterances)
    if len(utterances) < len(entries) and not skip:
        # The caller will never decode the audio, so validate some of it for the same error report.
        entries[:AUDIO_CHECK_COUNT] = map(_validate_audio, entries[:AUDIO_CHECK_COUNT])
    raise_errors([entry for entry in entries if isinstance(entry, InvalidUtteranceError)], skip)
    return utterances


def scan_corpus(*paths: str | Path) -> Iterator[Entry]:
    """Yield each utterance, or its error. Raise `InputError` if an entire listing is unreadable."""
    for path in map(Path, paths):
        entries = read_directory(path) if path.is_dir() else read_listing(path)
        if (first := next(entries, None)) is None:
            raise InputError(f"{path}: lists no utterances")
        yield first
        yield from entries


def scan_with_errors(*paths: str | Path) -> Iterator[Utterance | InputError]:
    """Scan as `scan_corpus` does, but yield the error of an unreadable path and continue with the next."""
    for path in paths:
        try:
            yield from scan_corpus(path)
        except InputError as error:
            yield InputError(str(error))  # a traceback would keep the listing in memory


def _validate_audio(entry: Entry) -> Entry:
    try:
        if isinstance(entry, Utterance):
            entry.read_samples()
    except InvalidUtteranceError as error:
        return entry if isinstance(error, TooLongError) else error.drop_traceback()
    return entry
