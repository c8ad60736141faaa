"""Sample the texts on which a run trains its tokenizer."""

from collections.abc import Sequence

from tf_rnnt.config import TextConfig
from tf_rnnt.data.corpus import Utterance
from tf_rnnt.models.tokenizer import MAX_SAMPLE_CHARACTERS
from tf_rnnt.text.normalization import normalize


def sample_vocabulary_texts(
    utterances: Sequence[Utterance], words: set[str], config: TextConfig
) -> list[str]:
    """Return an evenly spaced sample of the texts, plus one of `words` for each character that it lacks."""
    texts = [utterance.text for utterance in utterances]
    # The 10% margin keeps the tokenizer from subsampling it again.
    sample = texts[:: 1 + int(1.1 * sum(map(len, texts))) // MAX_SAMPLE_CHARACTERS]
    known = {*normalize(" ".join(sample), config.keep_case_and_punctuation)}
    for word in sorted(words):
        if not known.issuperset(characters := normalize(word, config.keep_case_and_punctuation)):
            known.update(characters)
            sample.append(word)
    return sample
