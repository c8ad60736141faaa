"""The output of a search: tokens, each with its frame and confidence."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Emission(NamedTuple):
    """A token id, the index of the encoder frame that emitted it, and its confidence from 0 to 1."""

    token: int
    frame: int
    confidence: float = 1.0


class EmissionLog(Sequence[Emission]):
    """An append-only sequence, in a sixth of a list's memory and untracked by the garbage collector."""

    _RECORD = struct.Struct("<iqd")

    def __init__(self) -> None:
        self._records = bytearray()

    def extend(self, emissions: Iterable[Emission]) -> None:
        for emission in emissions:
            self._records += self._RECORD.pack(*emission)

    def __len__(self) -> int:
        return len(self._records) // self._RECORD.size

    def __getitem__(self, index: int | slice) -> Any:
        indices = range(len(self))[index]
        return self._read_record(indices) if isinstance(indices, int) else [*map(self._read_record, indices)]

    def _read_record(self, index: int) -> Emission:
        return Emission(*self._RECORD.unpack_from(self._records, index * self._RECORD.size))


def get_tokens(emissions: Iterable[Emission]) -> list[int]:
    """Return the token ids of `emissions`."""
    return [emission.token for emission in emissions]


def compute_confidence(token_score: float, blank_score: float) -> float:
    """Return P(token | not blank) from log-probabilities. Blank mostly reflects uncertain timing."""
    return math.exp(token_score) / max(1 - math.exp(blank_score), math.exp(token_score), 1e-300)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Normalise the last axis in float64, so that platform rounding never reorders two hypotheses."""
    shifted = np.subtract(logits, logits.max(axis=-1, keepdims=True), dtype=np.float64)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted
