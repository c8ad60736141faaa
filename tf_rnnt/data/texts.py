"""Validate a corpus's transcripts through their distinct words, which are few even in a million lines."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from tf_rnnt import alignment
from tf_rnnt.alignment.topology import RNNT, Topology
from tf_rnnt.data.corpus import InvalidUtteranceError, Utterance
from tf_rnnt.errors import InputError

Encode = Callable[[str], list[int]]


class TranscriptValidator:
    """Normalisation and tokenisation never cross a space, so a transcript is valid if its words are."""

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self.words: set[str] = set()
        for utterance in utterances:
            self.words.update(utterance.text.split())

    def find_errors(
        self,
        utterances: Sequence[Utterance],
        encode: Encode,
        topology: Topology = RNNT,
        frame_counts: np.ndarray | None = None,
        advice: str = "",
    ) -> dict[int, InvalidUtteranceError]:
        """Return errors by index for the `utterances` that cannot be tokenised or aligned.

        `utterances` is a subset of the constructor's. `frame_counts` has the encoder frames of each.
        `advice` is appended to tokenisation errors.
        """
        bounds = {word: _get_frame_bound(word, encode) for word in self.words}
        # If labels take no frame, any transcript aligns to any number of frames.
        limits = frame_counts.tolist() if topology.label_takes_frame and frame_counts is not None else []
        if not limits and np.inf not in bounds.values():
            return {}
        errors = {}
        for index, utterance in enumerate(utterances):
            if sum(map(bounds.__getitem__, utterance.text.split())) < (limits[index] if limits else np.inf):
                continue
            try:
                tokens = encode(utterance.text)
            except InputError as error:
                errors[index] = utterance.create_error(f"{error}{advice}")
                continue
            # A transcript with no alignment has zero loss and no gradient, so it would go unnoticed.
            if limits and not alignment.count(tokens, limits[index], topology.name):
                cause = f"{len(tokens)} tokens do not fit {limits[index]} frames under {topology.name} rules"
                cause += "; use sentencepiece units or less subsampling"
                errors[index] = utterance.create_error(cause)
        return errors


def _get_frame_bound(word: str, encode: Encode) -> float:
    """Return an upper bound on the frames that `word` needs, or infinity if it cannot be tokenised.

    Each token takes a frame, as does a blank between equal tokens, one of which may start the next word.
    """
    try:
        tokens = encode(word)
    except InputError:
        return np.inf
    return len(tokens) + sum(left == right for left, right in pairwise(tokens)) + 1
