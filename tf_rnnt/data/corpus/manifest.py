"""JSON manifests: NeMo's, Hugging Face's `metadata.jsonl`, and Lhotse's."""

from collections.abc import Iterator
from pathlib import Path

from tf_rnnt.data.corpus.fields import Row, find_fields
from tf_rnnt.data.corpus.lhotse import LhotseReader
from tf_rnnt.data.corpus.listing import read_records
from tf_rnnt.data.corpus.rows import convert_rows
from tf_rnnt.data.corpus.utterance import Entry, InvalidUtteranceError


def read_manifest(file: Path) -> Iterator[Entry]:
    """Yield an entry for each utterance of the JSON or JSON Lines manifest `file`."""
    return convert_rows(file, _read_rows(file), is_table=False)


def _read_rows(file: Path) -> Iterator[Row | Entry]:
    lhotse = LhotseReader(file)
    for item in read_records(file):
        if isinstance(item, InvalidUtteranceError):
            yield item
            continue
        origin, record = item
        fields = find_fields(names := tuple(record))
        if "audio" not in fields and LhotseReader.is_lhotse_record(record):
            yield from lhotse.read(origin, record)
        else:
            yield Row(origin, names, list(record.values()), fields)
