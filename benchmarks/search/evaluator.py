"""One model and one corpus. The encoder runs once, and every search decodes its cached frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import cycle
from pathlib import Path

import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.recognizer import Recognizer
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.result import Result
from tf_rnnt.text.error_rates import ErrorCounts

SearchFactory = Callable[[], GreedySearch | BeamSearch]


class SearchEvaluator:
    """Holds the samples, normalised references and encoder frames of every `stride`-th utterance."""

    def __init__(self, model: str, data: Sequence[Path], stride: int) -> None:
        self.model, self.inference_model = model, Recognizer(model).steps
        self.search_factories: dict[str, SearchFactory] = {
            "greedy": partial(GreedySearch, self.inference_model),
            "beam 4": partial(BeamSearch, self.inference_model, 4),
        }
        utterances = read_corpus(*data)[stride - 1 :: stride]
        self.recordings = [np.concatenate(list(utterance.read_sample_blocks())) for utterance in utterances]
        self.references = [
            self.count_errors([], []).normalize_text(utterance.text) for utterance in utterances
        ]

    @cached_property
    def frames(self) -> list[np.ndarray]:
        return [self.encode_audio([samples]) for samples in self.recordings]

    def encode_audio(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Return the encoder frames `[T, width]` of consecutive blocks of 16 kHz samples."""
        return FrameStream(self.inference_model, live=False).encode_all(blocks)

    def decode_frames(self, search: GreedySearch | BeamSearch, frames: np.ndarray) -> str:
        """Run a new `search` over `frames` `[T, width]`, and return the transcript."""
        search.advance(frames)
        search.finish()
        return Result(search.emissions, (), self.inference_model.tokens, 0, 0).text

    def decode_corpus(self, create_search: SearchFactory) -> list[str]:
        """Return every utterance's transcript, each from a new search."""
        return [self.decode_frames(create_search(), frames) for frames in self.frames]

    def compute_wer(self, hypotheses: Sequence[str], indices: Sequence[int] | None = None) -> float:
        """Return the WER in percent of one hypothesis per utterance, over `indices` (default: all)."""
        indices = range(len(hypotheses)) if indices is None else indices
        references = (self.references[index] for index in indices)
        return 100 * self.count_errors(references, (hypotheses[index] for index in indices)).wer

    def count_errors(self, references: Iterable[str], hypotheses: Iterable[str]) -> ErrorCounts:
        """Return the word and character errors, summed over the pairs of transcripts."""
        counts = ErrorCounts(self.inference_model.manifest.keep_case_and_punctuation)
        for pair in zip(references, hypotheses, strict=True):
            counts.add(*pair)
        return counts

    def cycle_indices(self, seconds: float) -> Iterator[int]:
        """Yield utterance indices cyclically until their audio totals `seconds`."""
        for index, samples in cycle(enumerate(self.recordings)):
            if seconds <= 0:
                return
            seconds -= len(samples) / SAMPLE_RATE
            yield index
