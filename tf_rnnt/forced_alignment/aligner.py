"""Forced alignment of a transcript to a recording, by Viterbi search in a band of the lattice."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from rapidfuzz.distance import Levenshtein

from tf_rnnt import alignment
from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.trellis import find_viterbi_path
from tf_rnnt.audio.reading import SAMPLE_RATE, AudioPath, Recording, read_stated_duration
from tf_rnnt.audio.timeline import Damage
from tf_rnnt.decoding.emissions import Emission
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.errors import InputError
from tf_rnnt.forced_alignment.band import build_band
from tf_rnnt.forced_alignment.scores import score_band
from tf_rnnt.forced_alignment.transcript import Transcript
from tf_rnnt.loading import load_inference_model
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.result import Result, Word

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# RNN-T can emit any text in one frame, so the limit is a speaking rate: about 600 words per minute.
MAX_TOKENS_PER_SECOND = 60
MAX_CHARACTERS_PER_SECOND = 1000  # a looser limit, which is checked before any text is tokenised
DURATION_ALLOWANCE_SECONDS = 10  # added to the duration in that check
MIN_SIMILARITY = 0.5  # of the transcript's tokens and the recognised ones; a lower value logs a warning

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AlignedText:
    """The transcript's original words with their timestamps in seconds, and the Viterbi path."""

    words: list[Word]
    duration: float
    pieces: list[str] = field(repr=False)
    emitted_at: list[int] = field(repr=False)  # the frame index of each piece
    frames: int
    frame_seconds: float
    topology: str
    damage: Sequence[Damage] = ()

    def draw(self) -> Figure:
        """Plot the Viterbi path, and return the figure."""
        return alignment.draw(
            self.pieces,
            self.frames,
            self.topology,
            emitted_at=self.emitted_at,
            frame_seconds=self.frame_seconds,
        )


def align(
    model: str | PathLike[str] | InferenceModel,
    audio: AudioPath | ArrayLike,
    text: str,
    sample_rate: int = SAMPLE_RATE,
    *,
    audio_track: int | None = None,
    channel: int | None = None,
) -> AlignedText:
    """Return the timestamps of each word of `text` in `audio`.

    Args:
        model: Any model that `Recognizer` accepts or, to load it once for many recordings, a recognizer's
            `steps`.
        audio: A file path, or an array of samples.
        text: The transcript. Whitespace delimits its words.
        sample_rate: The rate in Hz of an array of samples.

    `audio_track`, `channel` and a damaged file are handled as by `Recognizer.transcribe`.
    """
    model = model if isinstance(model, InferenceModel) else load_inference_model(model)
    manifest = model.manifest
    recording, transcript = Recording(audio, sample_rate, audio_track, channel), None
    name = recording.name
    min_duration = len(text) / MAX_CHARACTERS_PER_SECOND - DURATION_ALLOWANCE_SECONDS
    # Report unknown characters before the audio is encoded, unless `text` may exceed the character limit.
    if min_duration <= 0 or (
        isinstance(audio, str | PathLike) and min_duration <= (read_stated_duration(Path(audio)) or 0)
    ):
        transcript = Transcript(text, model.tokens, manifest.keep_case_and_punctuation)
    stream = FrameStream(model, live=False, name=name)
    frames, duration = stream.encode_all(recording.blocks), stream.sample_count / SAMPLE_RATE
    if recording.damage:
        log.warning("%s", recording.describe_damage())
    if duration < min_duration:
        raise InputError(
            f"{name}: the transcript's {len(text):,} characters cannot fit in {duration:.2f} s of audio"
        )
    transcript = transcript or Transcript(text, model.tokens, manifest.keep_case_and_punctuation)

    tokens = transcript.tokens
    lattice = Lattice(tokens, len(frames), manifest.topology)
    if lattice.is_empty or len(tokens) > MAX_TOKENS_PER_SECOND * duration:
        raise InputError(
            f"{name}: the transcript's {len(tokens)} tokens cannot fit in {duration:.2f} s of audio"
        )
    search = GreedySearch(model)
    search.advance(frames)
    recognized_tokens = [emission.token for emission in search.emissions]
    similarity = Levenshtein.normalized_similarity(recognized_tokens, tokens, score_hint=1)
    if similarity < MIN_SIMILARITY:
        message = "%s: the transcript matches only %d%% of the recognised tokens; timestamps may be wrong"
        log.warning(message, name, 100 * similarity)

    band = build_band(search.emissions[:], lattice)
    path, _ = find_viterbi_path(lattice, score_band(model, frames, lattice, band), band)
    emitted_at = lattice.get_emission_frames(path)
    frame_seconds = manifest.frame_samples / SAMPLE_RATE
    emissions = list(map(Emission, tokens, emitted_at))
    result = Result(emissions, (), model.tokens, frame_seconds, duration, skips=stream.skips)
    return AlignedText(
        words=transcript.restore_words(result.words),
        duration=duration,
        pieces=[model.tokens[token] for token in tokens],
        emitted_at=emitted_at,
        frames=len(frames),
        frame_seconds=frame_seconds,
        topology=manifest.topology,
        damage=recording.damage,
    )
