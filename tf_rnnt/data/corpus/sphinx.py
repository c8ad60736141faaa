"""A CMU Sphinx database: `etc/NAME.fileids` and `etc/NAME.transcription`, with the audio under `wav/`."""

import re
from collections.abc import Iterator
from os.path import normpath
from pathlib import Path, PurePosixPath

from tf_rnnt.data.corpus.listing import find_audio_by_stem, read_lines, try_parse
from tf_rnnt.data.corpus.utterance import Entry, Utterance
from tf_rnnt.errors import InputError

_FILLER = re.compile(r"</?s>|<sil>|\+\+.+\+\+", re.IGNORECASE)
_PRONUNCIATION = re.compile(r"\(\d+\)$")  # as in THE(2)


def read_sphinx(file: Path) -> Iterator[Entry]:
    """Yield an entry for each line of the `.fileids` or `.transcription` `file` and its counterpart."""
    fileids, transcription = file.with_suffix(".fileids"), file.with_suffix(".transcription")
    names, lines = list(read_lines(fileids)), list(read_lines(transcription))
    if len(names) != len(lines):
        raise InputError(f"{transcription}: has {len(lines)} lines, but {fileids.name} has {len(names)}")
    # Adaptation data has no `etc`, and its audio is in the same directory as these files.
    root = Path(normpath(file.parent / "..")) if file.absolute().parent.name == "etc" else file.parent
    directory = root / "wav" if (root / "wav").is_dir() else file.parent
    for (_, name), (origin, line) in zip(names, lines, strict=True):
        yield try_parse(
            origin, _parse_utterance, directory, PurePosixPath(name.strip().replace("\\", "/")), line
        )


def _parse_utterance(origin: str, directory: Path, name: PurePosixPath, line: str) -> Utterance:
    words = line.split()
    if words[-1].startswith("(") and words[-1].endswith(")"):
        label = words.pop()[1:-1]
        if PurePosixPath(label).name.lower() != name.name.lower():
            raise InputError(f"this is the text of {label}, but the same line of the fileids has {name}")
    text = " ".join(_PRONUNCIATION.sub("", word) for word in words if not _FILLER.fullmatch(word))
    audio = find_audio_by_stem(directory, str(name), ".wav")
    return Utterance(audio, text, origin=origin, speaker=name.parent.name or None)
