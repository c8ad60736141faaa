"""The column names and JSON keys of an utterance's fields. `time_columns` has those of its times."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tf_rnnt.data.corpus.time_columns import normalize_name

# As `normalize_name` returns them. If a listing has several names of one field, the first takes precedence.
FIELD_NAMES = {
    "audio": (
        *("audiofilepath", "filename", "path", "audio", "audiopath", "audiofile", "filepath", "file"),
        *("wav", "wavfilename", "wavpath"),
    ),
    "text": ("text", "transcript", "transcription", "sentence"),
    "speaker": ("speaker", "speakerid", "clientid", "speakername", "speakerlabel", "spk", "spkid"),
    "channel_selector": ("channelselector",),
    "channel": (
        *("channel", "channelid", "channelindex", "channelidx", "channelnumber", "channelno"),
        *("audiochannel", "chan", "ch"),
    ),
}


class Row(NamedTuple):
    """A table row or a manifest record, with one value for each name."""

    origin: str
    names: tuple[str, ...]
    values: Sequence[Any]
    fields: Mapping[str, int]  # `find_fields(names)`

    def get_field(self, field: str) -> Any:
        index = self.fields.get(field)
        return None if index is None else self.values[index]


@lru_cache(256)
def find_fields(names: tuple[str, ...]) -> dict[str, int]:
    """Map each field that `names` contains to its index."""
    keys = [normalize_name(name) for name in names]
    return {
        field: keys.index(matches[0])
        for field, aliases in FIELD_NAMES.items()
        if (matches := [name for name in aliases if name in keys])
    }
