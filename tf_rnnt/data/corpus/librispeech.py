"""A LibriSpeech chapter: `SPEAKER-CHAPTER.trans.txt`, with lines of `SPEAKER-CHAPTER-NUMBER TEXT`."""

from collections.abc import Iterator
from pathlib import Path

from tf_rnnt.data.corpus.listing import find_audio_by_stem, read_lines, split_key, try_parse
from tf_rnnt.data.corpus.utterance import Entry, Utterance


def read_librispeech(file: Path) -> Iterator[Entry]:
    """Yield an entry for each line of a chapter's transcript `file`."""
    for origin, line in read_lines(file):
        yield try_parse(origin, _parse_utterance, file.parent, *split_key(line))


def _parse_utterance(origin: str, directory: Path, name: str, text: str) -> Utterance:
    audio = find_audio_by_stem(directory, name, ".flac")
    return Utterance(audio, text, origin=origin, speaker=name.partition("-")[0])
