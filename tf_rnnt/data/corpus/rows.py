"""Convert the rows of a table, or the records of a manifest, to utterances."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from tf_rnnt.data.corpus.channels import ChannelParser
from tf_rnnt.data.corpus.fields import Row
from tf_rnnt.data.corpus.listing import AudioFinder, try_parse
from tf_rnnt.data.corpus.segments import SegmentParser
from tf_rnnt.data.corpus.utterance import Entry, Utterance
from tf_rnnt.errors import InputError

ROW_SAMPLE_SIZE = 1000  # the first rows, from which the conventions of a listing are inferred


def convert_rows(file: Path, items: Iterator[Row | Entry], is_table: bool) -> Iterator[Entry]:
    """Yield an entry for each `Row` of the listing `file`. Other `items` are yielded unchanged."""
    first_items = list(islice(items, ROW_SAMPLE_SIZE))
    sample = [item for item in first_items if isinstance(item, Row)]
    find_audio = AudioFinder(file)
    segments, channels = SegmentParser(sample, is_table), ChannelParser(sample, AudioFinder(file))

    def convert_row(origin: str, row: Row) -> Utterance:
        path, text = _get_string(row, "audio", "audio_filepath"), _get_string(row, "text", "text")
        audio, speaker = find_audio(path), row.get_field("speaker")
        offset, duration = segments.parse_segment(row, audio)
        speaker = None if speaker in (None, "") else sys.intern(str(speaker))
        return Utterance(audio, text, duration, offset, origin, speaker, channels.parse_channel(row, audio))

    for item in chain(first_items, items):
        yield try_parse(item.origin, convert_row, item) if isinstance(item, Row) else item


def _get_string(row: Row, field: str, display_name: str) -> str:
    if (value := row.get_field(field)) is None:
        raise InputError(f"there is no `{display_name}`")
    if not isinstance(value, str):
        raise InputError(f"`{display_name}` must be a string, not {type(value).__name__}")
    return value
