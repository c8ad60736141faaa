"""Error rates, in percent."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path

import av
import numpy as np

from benchmarks.report import Comparison
from benchmarks.search.evaluator import SearchEvaluator
from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio, resample
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.graves import GravesSearch
from tf_rnnt.decoding.hotwords import Hotwords
from tf_rnnt.lm.ngrams import NgramModel
from tf_rnnt.recognizer import Recognizer

MIN_PHRASE_LENGTH = 5
DISTRACTOR_COUNT = 1000


class CountComparison(Comparison):
    """A comparison of counts. Either may be 0, so the ratio uses add-one smoothing."""

    def __post_init__(self, is_rate: bool) -> None:
        self.ratio = (self.theirs + 1) / (self.ours + 1)


def compare_searches(evaluator: SearchEvaluator, lm: Path | None) -> Iterator[Comparison]:
    """Compare the WER of greedy search, both beam searches, shallow fusion with `lm`, and hotwords."""
    greedy, beam = map(evaluator.decode_corpus, evaluator.search_factories.values())
    greedy_wer, beam_wer = evaluator.compute_wer(greedy), evaluator.compute_wer(beam)
    title = f"WER on {evaluator.count_errors(evaluator.references, beam).words} words"
    yield Comparison(f"{title}, beam 4", "greedy", beam_wer, greedy_wer, target=1)
    graves = evaluator.decode_corpus(partial(GravesSearch, evaluator.inference_model, 4))
    yield Comparison(f"{title}, Graves's beam 4", "greedy", evaluator.compute_wer(graves), greedy_wer)
    if lm:
        fused = evaluator.decode_corpus(Recognizer(evaluator.model, lm=lm).create_search)
        yield Comparison(
            f"{title}, language model", "beam 4", evaluator.compute_wer(fused), beam_wer, target=1
        )
    yield from _compare_hotwords(evaluator, beam, NgramModel(lm).vocabulary if lm else [])


def _compare_hotwords(
    evaluator: SearchEvaluator, unbiased: list[str], vocabulary: list[str]
) -> Iterator[Comparison]:
    """Take a hotword from every second utterance. Count misses, and the WER on utterances with none."""
    counts = Counter(word for text in evaluator.references for word in text.split())
    phrases = {
        phrase for text in evaluator.references[::2] if (phrase := _find_rare_phrase(text.split(), counts))
    }
    occurrences = [
        (index, phrase)
        for index, text in enumerate(evaluator.references)
        for phrase in phrases
        if _contains_phrase(text, phrase)
    ]
    other_indices = sorted({*range(len(unbiased))} - {index for index, _ in occurrences})
    biased = _decode_with_hotwords(evaluator, phrases)
    misses, unbiased_misses = (
        sum(not _contains_phrase(texts[index], phrase) for index, phrase in occurrences)
        for texts in (biased, unbiased)
    )
    title = f"{len(phrases)} hotwords"
    yield CountComparison(
        f"{title}: missed, of {len(occurrences)} said", "beam 4", misses, unbiased_misses, target=1
    )
    biased_wer, unbiased_wer = (evaluator.compute_wer(texts, other_indices) for texts in (biased, unbiased))
    yield Comparison(f"{title}: WER on other speech", "beam 4", biased_wer, unbiased_wer)
    absent_words = [word for word in vocabulary if len(word) >= MIN_PHRASE_LENGTH and word not in counts]
    if len(absent_words) >= DISTRACTOR_COUNT:
        distractors = random.Random(0).sample(absent_words, DISTRACTOR_COUNT)
        wer = evaluator.compute_wer(_decode_with_hotwords(evaluator, distractors))
        title = f"{DISTRACTOR_COUNT} hotwords that are never said"
        yield Comparison(f"{title}: WER", "beam 4", wer, evaluator.compute_wer(unbiased))


def _decode_with_hotwords(evaluator: SearchEvaluator, phrases: Iterable[str]) -> list[str]:
    hotwords = Hotwords(phrases, evaluator.inference_model.tokens)
    return evaluator.decode_corpus(partial(BeamSearch, evaluator.inference_model, 4, hotwords=hotwords))


def _find_rare_phrase(words: list[str], counts: Counter[str]) -> str | None:
    """Return the shortest span of `MIN_PHRASE_LENGTH` letters from the rarest (then longest) word on."""
    first = min(range(len(words)), key=lambda index: (counts[words[index]], -len(words[index])), default=0)
    spans = (words[first:end] for end in range(first + 1, len(words) + 1))
    return next((" ".join(span) for span in spans if len("".join(span)) >= MIN_PHRASE_LENGTH), None)


def _contains_phrase(text: str, phrase: str) -> bool:
    return f" {phrase} " in f" {text} "


def compare_signal_conditions(evaluator: SearchEvaluator) -> Iterator[Comparison]:
    """Compare the greedy WER of attenuated, amplified and 8 kHz audio with that of the original."""
    greedy = evaluator.search_factories["greedy"]
    baseline_wer = evaluator.compute_wer(evaluator.decode_corpus(greedy))
    gain = np.mean([20 * np.log10(_get_max_gain(samples)) for samples in evaluator.recordings])
    transforms: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "20 dB quieter, in 16 bits": lambda samples: np.round(samples * 3276.8) / 32768,
        f"up to 20 dB louder ({gain:.0f} on average, short of clipping)": lambda samples: (
            samples * _get_max_gain(samples)
        ),
        "at 8 kHz": _resample_via_8_khz,
    }
    for name, transform in transforms.items():
        hypotheses = [
            evaluator.decode_frames(greedy(), evaluator.encode_audio([transform(samples)]))
            for samples in evaluator.recordings
        ]
        yield Comparison(
            f"WER {name}", "as recorded", evaluator.compute_wer(hypotheses), baseline_wer, target=0.5
        )


def _get_max_gain(samples: np.ndarray) -> float:
    """Return the largest linear gain, up to 20 dB, that does not clip `samples`."""
    return min(10, 0.999 / float(np.abs(samples).max()))


def _resample_via_8_khz(samples: np.ndarray) -> np.ndarray:
    frame, resampler = av.AudioFrame.from_ndarray(samples[None], "flt", "mono"), av.AudioResampler(rate=8000)
    frame.sample_rate = SAMPLE_RATE
    frames = [*resampler.resample(frame), *resampler.resample(None)]
    return resample(np.concatenate([frame.to_ndarray()[0] for frame in frames]), 8000)


def compare_long_stream(evaluator: SearchEvaluator) -> Iterator[Comparison]:
    """Compare the WER of an hour of concatenated utterances with that of the same ones decoded separately."""
    indices = list(evaluator.cycle_indices(3600))
    frames = evaluator.encode_audio(evaluator.recordings[index] for index in indices)
    reference = " ".join(evaluator.references[index] for index in indices)
    for name, create_search in evaluator.search_factories.items():
        hypothesis = evaluator.decode_frames(create_search(), frames)
        joined_wer = 100 * evaluator.count_errors([reference], [hypothesis]).wer
        separate_wer = evaluator.compute_wer(evaluator.decode_corpus(create_search), indices)
        target = separate_wer / (separate_wer + 2)
        yield Comparison(f"WER of an hour joined, {name}", "each alone", joined_wer, separate_wer, target)


def count_non_speech_words(evaluator: SearchEvaluator, noises: Sequence[Path]) -> Iterator[Comparison]:
    """Count the words emitted in ten minutes of silence, and of each recording in `noises`."""
    signals = {
        "silence": np.zeros(SAMPLE_RATE, np.float32),
        **{path.stem: read_audio(path) for path in noises},
    }
    for signal_name, samples in signals.items():
        frames = evaluator.encode_audio(repeat(samples, -(-600 * SAMPLE_RATE // len(samples))))
        for name, create_search in evaluator.search_factories.items():
            words = len(evaluator.decode_frames(create_search(), frames).split())
            yield CountComparison(
                f"Words in ten minutes of {signal_name}, {name}", "no text", words, 0, target=1
            )
