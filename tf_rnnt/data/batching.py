"""Bucket utterances by length into batches. Any batch of any epoch can be built independently."""

import logging
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Protocol

import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.config import Config
from tf_rnnt.data.collate import Batch, ExampleSpec, collate, get_augmenter
from tf_rnnt.data.corpus.utterance import MAX_AUDIO_SECONDS, Utterance
from tf_rnnt.data.texts import Encode
from tf_rnnt.data.worker_pool import WorkerPool

LENGTH_JITTER = 0.1  # lets utterances of similar length change batches between epochs

log = logging.getLogger(__name__)


class Examples(Protocol):
    """Each utterance's samples `[N]`, or a frozen encoder's frames `[T, width]`."""

    utterances: Sequence[Utterance]
    lengths: np.ndarray  # of the audio, in samples
    frame_shape: tuple[int, ...]  # the axes after the time axis

    def __getitem__(self, index: int) -> np.ndarray: ...


class Batches:
    """Every utterance once per epoch, in batches of about `config.training.batch_seconds`.

    With `training`, they are shuffled and augmented. Unreadable audio raises its `InvalidUtteranceError`.
    With `skip`, it is omitted instead, and its message is added to `skipped`.
    """

    def __init__(
        self,
        examples: Examples,
        encode: Encode,
        config: Config,
        training: bool = True,
        skip: bool = False,
        pool: WorkerPool | None = None,
    ) -> None:
        self._examples, self._encode, self._seed, self._skip = examples, encode, config.training.seed, skip
        self.skipped: set[str] = set()
        self.frame_shape = examples.frame_shape
        is_audio = not self.frame_shape
        self.pool = pool if pool and is_audio else WorkerPool()
        self._shuffle, self._augment = training, config.augment if training and is_audio else None
        if self._augment:
            get_augmenter(self._augment)  # reports an invalid noise file before training starts
        self._boundaries = _compute_boundaries(examples.lengths, config.training.batch_seconds)
        self._get_order = lru_cache(2)(self._compute_order)

    def __len__(self) -> int:
        return len(self._boundaries) - 1

    def read_batch(self, step: int, shard: int = 0, shard_count: int = 1) -> Batch:
        """Return one `shard`, which may be empty, of the batch of `step`, counted across epochs.

        The union of the shards is the same for every `shard_count`.
        """
        epoch, batch_index = divmod(step, len(self))
        strength = self._augment.get_strength(step) if self._augment else 1.0
        rows = self._select_rows(epoch, batch_index, strength)[shard::shard_count].tolist()
        specs = [[self._create_spec(epoch, index) for index in row] for row in rows]
        batch, errors = self.pool.run(collate, specs, self.frame_shape, self._augment, strength)
        for error in errors:
            if not self._skip:
                raise error
            if str(error) not in self.skipped:
                self.skipped.add(str(error))
                log.warning("Skipped %s", error)
        return batch

    def _select_rows(self, epoch: int, batch_index: int, strength: float) -> np.ndarray:
        """Return utterance indices `[B, 1]`, or `[B, 2]` if pairs are to be concatenated."""
        by_length, buckets = self._get_order(epoch)
        bucket = buckets[batch_index]
        indices = by_length[self._boundaries[bucket] : self._boundaries[bucket + 1]]
        is_short = 4 * self._examples.lengths[indices].max() < MAX_AUDIO_SECONDS * SAMPLE_RATE
        probability = self._augment.join_probability * strength if self._augment and is_short else 0
        # A stream continues after an utterance, often with another speaker, so training must cover that.
        is_joined = np.random.default_rng([self._seed, epoch, batch_index + 1]).random() < probability
        return indices.reshape(-1, 2 if is_joined and len(indices) % 2 == 0 else 1)

    def _compute_order(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the utterance indices sorted by length, and the order of the buckets."""
        rng = np.random.default_rng([self._seed, epoch])
        lengths, buckets = self._examples.lengths, np.arange(len(self))
        if self._shuffle:
            lengths = lengths * rng.uniform(1 - LENGTH_JITTER, 1 + LENGTH_JITTER, len(lengths))
        if self._shuffle and epoch > 0:  # the first epoch runs from short to long, which is easier to align
            rng.shuffle(buckets)
        return np.argsort(lengths, kind="stable"), buckets  # stable, so that it is the same on every machine

    def _create_spec(self, epoch: int, index: int) -> ExampleSpec:
        utterance = self._examples.utterances[index]
        read_samples = (
            utterance.read_samples if self.pool.size else partial(self._examples.__getitem__, index)
        )
        # Tokenised on demand, since a million texts would take a minute and gigabytes.
        return ExampleSpec(read_samples, self._encode(utterance.text), [self._seed, epoch, 0, index + 1])


def _compute_boundaries(lengths: np.ndarray, batch_seconds: float) -> list[int]:
    """Return the bucket boundaries in the sorted `lengths`. Sizes are even where possible, for pairing."""
    boundaries = [0]
    for index, length in enumerate(np.sort(lengths).tolist()):
        size = index - boundaries[-1]
        if size and (size + 1) * length > batch_seconds * SAMPLE_RATE and (size % 2 == 0 or size < 4):
            boundaries.append(index)
    return [*boundaries, len(lengths)]
