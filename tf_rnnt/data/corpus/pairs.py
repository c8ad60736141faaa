"""Audio files with sidecar transcripts: `one.wav` with `one.txt` or `one.wav.txt`."""

from collections.abc import Iterator
from pathlib import Path

from tf_rnnt.data.corpus.listing import AUDIO_SUFFIXES, read_lines
from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError, Utterance
from tf_rnnt.errors import InputError

IGNORED_STEMS = ("readme", "license", "licence")


def pair_transcripts(files: list[Path]) -> dict[Path, Path | None]:
    """Map each audio file in `files` to its transcript file, or to None."""
    texts = {file.stem: file for file in files if file.suffix.lower() == ".txt"}
    recordings = (file for file in files if file.suffix.lower() in AUDIO_SUFFIXES)
    return {audio: texts.get(audio.name) or texts.get(audio.stem) for audio in recordings}


def read_pairs(files: list[Path]) -> Iterator[Entry]:
    """Yield an entry for each audio file in `files`, then an error for each unpaired transcript."""
    pairs = pair_transcripts(files)
    for audio, text in pairs.items():
        if not text:
            yield InvalidUtteranceError(str(audio), f"there is no {audio.stem}.txt in its directory")
            continue
        try:
            yield Utterance(audio, " ".join(line.strip() for _, line in read_lines(text)), origin=str(text))
        except InputError as error:
            yield InvalidUtteranceError(str(text), str(error).removeprefix(f"{text}: "))
    paired = set(pairs.values())
    for file in files:
        if file.suffix.lower() == ".txt" and file not in paired and file.stem.lower() not in IGNORED_STEMS:
            yield InvalidUtteranceError(str(file), "there is no audio file of the same name in its directory")
