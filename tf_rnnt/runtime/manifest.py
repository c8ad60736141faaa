"""A bundle's `manifest.json`: all that a runtime knows about a model."""

from typing import Annotated, Literal, Self

import msgspec

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.errors import InputError
from tf_rnnt.text.tokens import BLANK

MAX_FORMAT_VERSION = 2
REQUIRED_GRAPHS = ("encoder", "predictor", "joiner")
MAIN_SIGNATURE = "serving_default"
FILE_SIGNATURE = "whole_files"  # the converter sorts signatures, and the main one must come first

SampleCount = Annotated[int, msgspec.Meta(ge=1, le=60 * SAMPLE_RATE)]


class Manifest(msgspec.Struct, kw_only=True, frozen=True):
    """The contents of `manifest.json`. `export/README.md` describes each field."""

    format_version: int = 1  # `to_json` derives it from the other fields
    graphs: tuple[str, ...] = REQUIRED_GRAPHS
    streaming: bool
    sample_rate: Literal[16_000] = 16_000
    blank: Literal[0] = BLANK
    topology: Literal["rnnt", "monotonic", "ctc"]
    quantization: str = "none"
    step_samples: SampleCount
    file_step_samples: SampleCount | None = None
    frame_samples: SampleCount
    tail_samples: SampleCount
    takes_length: bool = False
    look_ahead_frames: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 0
    max_symbols_per_frame: Annotated[int, msgspec.Meta(ge=1, le=100)]
    keep_case_and_punctuation: bool
    encoder_state: dict[str, str]
    predictor_state: dict[str, str]
    source: str = ""
    licence: str = ""

    def __post_init__(self) -> None:
        names = {name for name in self.graphs if name.isascii() and name.isidentifier()} - {"file_encoder"}
        if len(names) < len(self.graphs) or not names.issuperset(REQUIRED_GRAPHS):
            expected = (
                f"distinct ASCII identifiers, with {', '.join(REQUIRED_GRAPHS)} and without file_encoder"
            )
            raise InputError(f"graphs must be {expected}; received {list(self.graphs)}")
        if self.takes_length and self.streaming:
            raise InputError("takes_length is true, so streaming must be false")

    def to_json(self) -> bytes:
        """Serialise with the lowest `format_version` whose runtimes can run the bundle."""
        manifest = msgspec.structs.replace(self, format_version=2 if self.takes_length else 1)
        return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        """Parse and validate `content`. The version is checked first, since newer fields may not parse."""
        try:
            version = msgspec.json.decode(content, type=_VersionHeader).format_version
            require_known_version(version, MAX_FORMAT_VERSION)
            return msgspec.json.decode(content, type=cls)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"manifest.json: {error}") from error


class _VersionHeader(msgspec.Struct):
    format_version: int


def require_known_version(version: int, supported: int) -> None:
    """Raise `InputError` if a file's format `version` is newer than the `supported` one."""
    if version > supported:
        raise InputError(f"its format version is {version}, but tf-rnnt reads up to {supported}; upgrade it")
