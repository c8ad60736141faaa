"""Word error rate (WER) and character error rate (CER)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from tf_rnnt.text.normalization import normalize, remove_optional_spaces

EDIT_KINDS = {"replace": "substitutions", "delete": "deletions", "insert": "insertions"}


@dataclass
class ErrorCounts:
    """Errors summed over utterances, by kind. The rates are fractions, and characters include spaces."""

    keep_case_and_punctuation: bool = False
    utterances: int = 0
    words: int = 0
    characters: int = 0
    word_edits: Counter[str] = field(default_factory=Counter)
    character_edits: Counter[str] = field(default_factory=Counter)

    def add(self, reference: str, hypothesis: str) -> tuple[int, int]:
        """Score one utterance, and return its word error count and character error count."""
        reference, hypothesis = self.normalize_text(reference), self.normalize_text(hypothesis)
        self.utterances += 1
        self.words += len(reference.split())
        self.characters += len(characters := remove_optional_spaces(reference))
        self.character_edits += (char_edits := _count_edits(characters, remove_optional_spaces(hypothesis)))
        self.word_edits += (word_edits := _count_edits(reference.split(), hypothesis.split()))
        return word_edits.total(), char_edits.total()

    def normalize_text(self, text: str) -> str:
        """Return `text` in the form that is scored."""
        return normalize(text, self.keep_case_and_punctuation)

    @property
    def word_errors(self) -> int:
        return self.word_edits.total()

    @property
    def character_errors(self) -> int:
        return self.character_edits.total()

    @property
    def wer(self) -> float:
        return self.word_errors / max(self.words, 1)

    @property
    def cer(self) -> float:
        return self.character_errors / max(self.characters, 1)


def _count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> Counter[str]:
    return Counter(EDIT_KINDS[edit.tag] for edit in Levenshtein.editops(reference, hypothesis, score_hint=64))
