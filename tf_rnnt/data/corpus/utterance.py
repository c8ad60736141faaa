"""The `Utterance` type, the validation of its audio, and its errors."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tf_rnnt.audio.reading import SAMPLE_RATE, read_blocks
from tf_rnnt.errors import InputError
from tf_rnnt.text.normalization import normalize

MAX_AUDIO_SECONDS = 60  # the cost of attention in training is quadratic in the length
MIN_AUDIO_SECONDS = 0.025  # one analysis window
DURATION_TOLERANCE = 0.5  # seconds of error allowed in a stated duration, in addition to 10% of it
MAX_SILENT_AMPLITUDE = 2e-4  # peak to peak: the dither of 16-bit audio, at -80 dBFS
MAX_REPORTED_ERRORS = 20

log = logging.getLogger(__name__)


class InvalidUtteranceError(InputError):
    """One utterance is unusable, but the rest of its corpus may be valid. `args` is `(origin, cause)`."""

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)

    @property
    def line(self) -> int | None:
        """The line number in the listing, if the origin has one."""
        number = self.args[0].rpartition(", line ")[2]
        return int(number) if number.isdecimal() else None

    def drop_traceback(self) -> "InvalidUtteranceError":
        """Return a copy to store. A traceback would keep the audio of every stack frame in memory."""
        return type(self)(*self.args)


class TooLongError(InvalidUtteranceError):
    """The utterance exceeds `MAX_AUDIO_SECONDS`. It can be recognised and scored, but not trained on."""


@dataclass(frozen=True, slots=True)
class Utterance:
    """An audio file and its transcript. With `offset`, the segment of `duration` from there, in seconds."""

    audio: Path
    text: str
    duration: float | None = None
    offset: float | None = None
    origin: str = ""  # the listing and line, for error messages
    speaker: str | None = None
    channel: int | None = None  # counted from 1; None mixes all channels

    @property
    def identity(self) -> str:
        """A non-unique key that survives moving the corpus or repairing a file. `run.json` has its hash."""
        return f"{self.audio.name} {self.offset} {self.text}"

    def read_sample_blocks(self) -> Iterator[np.ndarray]:
        """Yield blocks `[N]` of 16 kHz samples. Raise `InvalidUtteranceError` for invalid audio or times."""
        is_segment = self.offset is not None and self.duration is not None
        expected, count = round((self.duration or 0) * SAMPLE_RATE), 0
        if is_segment and not expected:
            raise self.create_error("the duration is 0")
        try:
            for block in read_blocks(self.audio, self.offset or 0.0, channel=self.channel):
                yield block[: expected - count] if is_segment else block
                count += len(block)
                if is_segment and count >= expected:
                    return
        except InputError as error:
            raise self.create_error(error) from error
        if self.offset is not None and not count:
            raise self.create_error(f"{self.audio} ends before the offset of {self.offset:g} s")
        if (
            self.duration is not None
            and abs(count - expected) > DURATION_TOLERANCE * SAMPLE_RATE + expected / 10
        ):
            raise self.create_error(
                f"the duration is given as {self.duration:g} s, "
                f"but {self.audio} has {count / SAMPLE_RATE:.2f} s"
                + (" from the offset on" if is_segment else '; to use part of a file, give an "offset" too')
            )

    def read_samples(self) -> np.ndarray:
        """Return all 16 kHz samples `[N]`. Raise `InvalidUtteranceError` if they are invalid for training."""
        blocks, count = [], 0
        for block in self.read_sample_blocks():
            blocks.append(block)
            count += len(block)
            if count > MAX_AUDIO_SECONDS * SAMPLE_RATE:
                cause = f"a training utterance may last at most {MAX_AUDIO_SECONDS} s"
                advice = 'list parts of the file with "offset" and "duration"'
                raise self.create_error(f"{cause}; {advice}", TooLongError)
        if count < MIN_AUDIO_SECONDS * SAMPLE_RATE:
            raise self.create_error(f"{count / SAMPLE_RATE:.3f} s of audio is too short for one frame")
        samples = np.concatenate(blocks)
        if np.ptp(samples) <= MAX_SILENT_AMPLITUDE and normalize(self.text):
            part = "" if self.offset is None and self.channel is None else "the listed part of "
            raise self.create_error(f"{part}{self.audio} is silent, but has a transcript")
        return samples

    def create_error(
        self, cause: object, error_type: type[InvalidUtteranceError] = InvalidUtteranceError
    ) -> InvalidUtteranceError:
        """Return an `error_type` that names this utterance's origin and `cause`."""
        return error_type(self.origin or str(self.audio), str(cause))


Entry = Utterance | InvalidUtteranceError


def serialize_error(error: InputError) -> dict[str, Any]:
    """Return the JSON object with which `check` and `evaluate` report `error`."""
    return {"line": error.line if isinstance(error, InvalidUtteranceError) else None, "message": str(error)}


def raise_errors(errors: Sequence[InputError], skip: bool = False) -> None:
    """Raise one `InputError` that lists `errors`, if any. With `skip`, log them as a warning instead."""
    if not errors:
        return
    suffix = ["and more, which `tf-rnnt check` lists"] if len(errors) > MAX_REPORTED_ERRORS else []
    message = "\n".join([*dict.fromkeys(map(str, errors[:MAX_REPORTED_ERRORS])), *suffix])
    if not skip:
        raise InputError(message)
    log.warning("Utterances skipped: %d\n%s", len(errors), message)
