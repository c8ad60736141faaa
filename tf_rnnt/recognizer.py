"""The entry point for recognition."""

import logging
import math
import threading
from collections.abc import Callable, Iterable
from itertools import count
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from tf_rnnt.audio.reading import EACH_CHANNEL, SAMPLE_RATE, AudioPath, Recording
from tf_rnnt.decoding.beam import MAX_BEAM_SIZE, BeamSearch
from tf_rnnt.decoding.endpoints import DEFAULT_PAUSE
from tf_rnnt.decoding.graves import GravesSearch
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.decoding.hotword_list import read_phrases
from tf_rnnt.decoding.hotwords import DEFAULT_WEIGHT, Hotwords
from tf_rnnt.decoding.shallow_fusion import DEFAULT_LM_WEIGHT, ShallowFusionScorer
from tf_rnnt.errors import InputError
from tf_rnnt.loading import load_inference_model
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.result import Result
from tf_rnnt.runtime.stream import Stream

SEARCHES = {"batched": BeamSearch, "graves": GravesSearch}
DEFAULT_BEAM_SIZE = 4

Phrases = str | PathLike[str] | Iterable[str]  # a text file, or the phrases themselves

log = logging.getLogger(__name__)


class Recognizer:
    """Speech to text with a bundle, a `.keras` file, a Hugging Face name, `"english"` or `"an4"`.

    ```python
    recognizer = Recognizer("an4")
    print(recognizer.transcribe("numbers.m4a").text)

    stream = recognizer.stream(hotwords=["rubout"])
    for samples in microphone:
        print(stream.accept(samples, 48_000).text)
    print(stream.finish().words)
    ```

    Streams on any threads can share a recognizer. A lock serialises their steps on each copy of the model.

    Args:
        model: a path or a model name.
        beam: the beam size. The default is greedy search, or 4 with `search`, `hotwords` or `lm`.
        search: the beam search algorithm, "batched" (the default) or "graves".
        hotwords: phrases to boost, or the path of a text file of them.
        hotword_weight: the log-probability bonus per letter of a phrase that specifies no weight.
        lm: the path of an n-gram model in ARPA format, for shallow fusion.
        lm_weight: the weight of that model's log-probability.
        pause: the seconds without a token that end a segment.
        threads: the encoder's thread count, in each copy.
        copies: the maximum number of model copies, which run in parallel. Each is loaded on first use.
    """

    def __init__(
        self,
        model: str | PathLike[str],
        *,
        beam: int | None = None,
        search: str | None = None,
        hotwords: Phrases | None = None,
        hotword_weight: float = DEFAULT_WEIGHT,
        lm: str | PathLike[str] | None = None,
        lm_weight: float = DEFAULT_LM_WEIGHT,
        pause: float = DEFAULT_PAUSE,
        threads: int = 1,
        copies: int = 1,
    ) -> None:
        _check_range("threads", threads, 1, math.inf)
        _check_range("beam", 1 if beam is None else beam, 1, MAX_BEAM_SIZE)
        _check_range("hotword_weight", hotword_weight, 0, 100)
        _check_range("copies", copies, 1, math.inf)
        _check_range("lm_weight", lm_weight, 0, 100)
        _check_range("pause", pause, 0.1, 3600)
        if search is not None and search not in SEARCHES:
            raise InputError(f"search must be {' or '.join(SEARCHES)}, not {search!r}")
        self._beam, self._search, self._pause, self._hotword_weight = beam, search, pause, hotword_weight
        self.steps = load_inference_model(model, threads)
        self._pool = ModelPool(self.steps, copies, lambda: load_inference_model(model, threads))
        self._fusion = None
        if lm is not None:
            from tf_rnnt.lm.ngrams import NgramModel

            self._fusion = ShallowFusionScorer(NgramModel(Path(lm)), self.steps.tokens, lm_weight)
        self._hotwords = None if hotwords is None else self._compile_hotwords(hotwords)
        self._get_beam_size(self._hotwords)  # conflicting settings fail now, not at the first stream

    def stream(self, *, live: bool = True, hotwords: Phrases | None = None, name: str = "samples") -> Stream:
        """Open a stream for incremental recognition.

        Args:
            live: if false, the encoder takes larger steps: several times as fast, with seconds of latency.
            hotwords: replace the recognizer's hotwords, for this stream only.
            name: the recording's name, for error messages.
        """
        return Stream(self._pool.get_thread_model(), self.create_search(hotwords), live, self._pause, name)

    def transcribe(
        self,
        audio: AudioPath | ArrayLike,
        sample_rate: int = SAMPLE_RATE,
        *,
        hotwords: Phrases | None = None,
        audio_track: int | None = None,
        channel: int | None = None,
    ) -> Result:
        """Recognise a file of any common format, or an array of samples at `sample_rate`.

        `audio_track` and `channel` count from 1. Without them, the default track's channels are mixed.
        A damaged file gives the text of all that can be read, with a warning and `result.damage`.
        """
        if channel == EACH_CHANNEL:
            raise InputError("channel must be a number from 1, not 'each'; call transcribe per channel")
        recording = Recording(audio, sample_rate, audio_track, channel)
        stream = self.stream(live=False, hotwords=hotwords, name=recording.name)
        for block in recording.blocks:
            stream.accept(block)
        result = stream.finish()
        if recording.damage:
            log.warning("%s", recording.describe_damage())
            result.damage = recording.damage
        return result

    def create_search(self, hotwords: Phrases | None = None) -> GreedySearch | BeamSearch:
        """Create a search without a stream, for a caller that already has encoder frames."""
        matcher = self._hotwords if hotwords is None else self._compile_hotwords(hotwords)
        model = self._pool.get_thread_model()
        if (beam_size := self._get_beam_size(matcher)) == 1:
            return GreedySearch(model)
        search_class = SEARCHES[self._search or "batched"]
        return search_class(model, beam_size, hotwords=matcher, fusion=self._fusion, pause=self._pause)

    def _get_beam_size(self, hotwords: Hotwords | None) -> int:
        needs_beam = hotwords or self._fusion or self._search
        if needs_beam and self._beam == 1:
            raise InputError("hotwords, lm and search need a beam of 2 or more, not beam=1")
        return self._beam or (DEFAULT_BEAM_SIZE if needs_beam else 1)

    def _compile_hotwords(self, hotwords: Phrases) -> Hotwords | None:
        phrases = read_phrases(Path(hotwords)) if isinstance(hotwords, str | PathLike) else list(hotwords)
        return Hotwords(phrases, self.steps.tokens, self._hotword_weight) if phrases else None


class ModelPool:
    """Assigns up to `max_count` copies of a model to threads, round-robin. `load` loads one more."""

    def __init__(self, first: InferenceModel, max_count: int, load: Callable[[], InferenceModel]) -> None:
        self._models, self._max_count, self._load = [first], max_count, load
        self._counter, self._lock, self._thread = count(), threading.Lock(), threading.local()

    def get_thread_model(self) -> InferenceModel:
        if not hasattr(self._thread, "model"):
            with self._lock:
                index = next(self._counter) % self._max_count
                while index >= len(self._models):
                    self._models.append(self._load())
                self._thread.model = self._models[index]
        return self._thread.model


def _check_range(name: str, value: float, minimum: float, maximum: float) -> None:
    if not minimum <= value <= maximum:
        allowed = f"at least {minimum}" if maximum == math.inf else f"{minimum} to {maximum}"
        raise InputError(f"{name} must be {allowed}, not {value}")
