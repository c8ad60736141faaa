"""Collect the statistics and errors of a corpus, for `tf-rnnt check`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from tqdm import tqdm

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.data.corpus import InvalidUtteranceError, Utterance, scan_with_errors
from tf_rnnt.data.corpus.utterance import serialize_error
from tf_rnnt.data.identity import normalize_speaker
from tf_rnnt.errors import InputError
from tf_rnnt.text.normalization import VocabularyNormalizer, normalize
from tf_rnnt.text.subwords import SubwordEncoder


class CorpusStatistics:
    """Decodes all audio as training would. With a model's `tokens`, also checks that they cover the text."""

    def __init__(self, tokens: Sequence[str] | None = None, keep_case_and_punctuation: bool = False) -> None:
        self._subwords = SubwordEncoder(tokens) if tokens else None
        self._normalizer = VocabularyNormalizer(tokens or (), keep_case_and_punctuation)
        self._keep_case_and_punctuation = keep_case_and_punctuation
        self._lengths: list[int] = []
        self._word_count = self._empty_text_count = 0
        self._speakers: set[str | None] = set()
        self._characters: Counter[str] = Counter()
        self._corpora: list[str] = []
        self._has_text = False
        self._errors: list[InputError] = []

    def add_corpus(self, corpus: str | Path) -> None:
        """Add the utterances and errors of the corpus at the path `corpus`."""
        self._corpora.append(str(corpus))
        for entry in tqdm(scan_with_errors(corpus), "Checking", leave=False, disable=None):
            if isinstance(entry, InputError):
                self._errors.append(entry)
            else:
                self._add_utterance(entry)

    def get_report(self) -> dict[str, Any]:
        """Return the JSON report. Its statistics cover only the utterances with valid audio."""
        seconds = [length / SAMPLE_RATE for length in self._lengths] or [0.0]
        errors = list(self._errors)
        if self._lengths and not self._has_text:  # a noise-only corpus among others is valid
            cause = "no utterance has any text, so a model would only learn to emit nothing"
            errors.append(InputError(f"{', '.join(self._corpora)}: {cause}"))
        return {
            "utterances": len(self._lengths),
            "seconds": round(sum(seconds), 3),
            "words": self._word_count,
            "speakers": len(self._speakers - {None}),
            "without_text": self._empty_text_count,
            "shortest": round(min(seconds), 3),
            "median": round(median(seconds), 3),
            "longest": round(max(seconds), 3),
            "characters": {key: count for key, count in self._characters.most_common() if key != " "},
            "problems": list(map(serialize_error, errors)),
        }

    def _add_utterance(self, utterance: Utterance) -> None:
        text = normalize(utterance.text, self._keep_case_and_punctuation)
        letters = self._normalizer.normalize(utterance.text).replace(" ", "") if self._subwords else ""
        if self._subwords and letters and (unknown := self._subwords.find_unknown_characters(letters)):
            cause = f"the vocabulary cannot spell {', '.join(map(repr, sorted(unknown)))}"
            self._errors.append(utterance.create_error(cause))
        self._has_text |= bool(text)
        try:
            self._lengths.append(len(utterance.read_samples()))
        except InvalidUtteranceError as error:
            self._errors.append(error.drop_traceback())
            return
        self._word_count += len(text.split())
        self._empty_text_count += not text
        self._speakers.add(normalize_speaker(utterance.speaker))
        self._characters.update(text)
