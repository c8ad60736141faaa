"""Read, augment and pad one batch. All arguments are picklable, so that a worker process can do it."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tf_rnnt.config import AugmentConfig
from tf_rnnt.data.augment import Augmenter
from tf_rnnt.data.corpus import InvalidUtteranceError

Example = tuple[np.ndarray, list[int]]
Batch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

get_augmenter = lru_cache(1)(Augmenter)  # once in each process


class ExampleSpec(NamedTuple):
    """One utterance in one epoch. It has its own `seed`, so its augmentation is the same on any device."""

    read_samples: Callable[[], np.ndarray]
    tokens: list[int]
    seed: list[int]


def collate(
    rows: list[list[ExampleSpec]],
    frame_shape: tuple[int, ...],
    augment: AugmentConfig | None,
    strength: float,
) -> tuple[Batch, list[InvalidUtteranceError]]:
    """Concatenate the utterances of each row, and pad the rows into a batch.

    Returns `(audio [B, N, *frame_shape], audio_lengths [B], labels [B, U], label_lengths [B])`, and the
    errors of the unreadable utterances, which are omitted. `strength`, from 0 to 1, scales `augment`.
    """
    examples, errors = [], []
    for row in rows:
        parts = []
        for spec in row:
            try:
                parts.append(_load_example(spec, augment, strength))
            except InvalidUtteranceError as error:
                errors.append(error.drop_traceback())
        if parts:
            samples, texts = zip(*parts, strict=True)
            examples.append((np.concatenate(samples), [token for text in texts for token in text]))
    return _pad_examples(examples, frame_shape), errors


def _load_example(spec: ExampleSpec, augment: AugmentConfig | None, strength: float) -> Example:
    samples = spec.read_samples()
    if not augment:
        return samples, spec.tokens
    rng = np.random.default_rng(spec.seed)
    if rng.random() < augment.noise_only_probability * strength:
        return get_augmenter(augment).generate_noise_example(samples, rng), []
    return get_augmenter(augment).augment(samples, rng, strength), spec.tokens


def _pad_examples(examples: list[Example], frame_shape: tuple[int, ...]) -> Batch:
    audio_lengths = np.array([len(samples) for samples, _ in examples], np.int32)
    label_lengths = np.array([len(tokens) for _, tokens in examples], np.int32)
    audio = np.zeros((len(examples), audio_lengths.max(initial=1), *frame_shape), np.float32)
    labels = np.zeros((len(examples), label_lengths.max(initial=1)), np.int32)
    for row, (samples, tokens) in enumerate(examples):
        audio[row, : len(samples)], labels[row, : len(tokens)] = samples, tokens
    return audio, audio_lengths, labels, label_lengths
