"""Streaming recognition of one recording or live source."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from tf_rnnt.audio.samples import SAMPLE_RATE, Gap, MonoResampler, convert_to_channels
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.endpoints import DEFAULT_PAUSE, MAX_SEGMENT_SECONDS, EndpointDetector
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.errors import InputError
from tf_rnnt.runtime.frames import MAX_ENCODED_GAP, FrameStream
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.result import Result, TextCache


class Stream:
    """Created by `Recognizer.stream`. The result does not depend on the sizes of the audio blocks."""

    def __init__(
        self,
        model: InferenceModel,
        search: GreedySearch | BeamSearch,
        live: bool = True,
        pause: float = DEFAULT_PAUSE,
        name: str = "samples",
    ) -> None:
        self._model, self._search, self._resampler = model, search, MonoResampler()
        self._frames = FrameStream(model, live, name, max(MAX_ENCODED_GAP, pause + 1))
        pause_frames, max_frames = model.count_frames(pause), model.count_frames(MAX_SEGMENT_SECONDS)
        self._endpoints = EndpointDetector(model.tokens, pause_frames, max_frames)
        self._text_cache, self._reported_segments, self._is_finished = TextCache(), 0, False

    def accept(self, samples: ArrayLike, sample_rate: int = SAMPLE_RATE) -> Result:
        """Decode the next block of audio, and return the partial result.

        Args:
            samples: int16, or floats from -1 to 1; `[time]` or `[time, channels]`, of any length.
            sample_rate: in Hz.
        """
        if self._is_finished:
            raise InputError("this stream is finished; open another with recognizer.stream()")
        if not isinstance(samples, Gap):
            samples = self._resampler.convert(convert_to_channels(samples), sample_rate)
        self._decode_chunks(self._frames.accept(samples))
        return self._create_result()

    def finish(self) -> Result:
        """End the stream and return the final result. No silence needs to be appended first."""
        if not self._is_finished:
            self._is_finished = True
            self._decode_chunks(self._frames.accept(self._resampler.flush()))
            self._decode_chunks(self._frames.finish())
            self._search.finish()
            self._endpoints.update(self._search.emissions, math.inf)
        return self._create_result()

    def _decode_chunks(self, chunks: Iterable[np.ndarray]) -> None:
        for frames in chunks:
            self._search.advance(frames)
            self._endpoints.update(self._search.emissions, self._search.committed_frames)

    def _create_result(self) -> Result:
        search, bounds = self._search, self._endpoints.bounds
        first_new_segment, self._reported_segments = self._reported_segments, len(bounds) - 1
        alternatives = search.iterate_alternatives if isinstance(search, BeamSearch) else None
        return Result(
            search.emissions,
            search.pending,
            self._model.tokens,
            frame_seconds=self._model.manifest.frame_samples / SAMPLE_RATE,
            duration=self._frames.sample_count / SAMPLE_RATE,
            text_cache=self._text_cache,
            skips=self._frames.skips,
            bounds=bounds,
            first_new_segment=first_new_segment,
            alternatives=alternatives if self._is_finished else None,
        )
