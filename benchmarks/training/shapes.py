"""The model dimensions that every backend uses, and the seeded training batch."""

from typing import NamedTuple

import numpy as np

SAMPLE_RATE = 16_000
LEARNING_RATE, WEIGHT_DECAY, CLIP_NORM = 1e-4, 0.01, 5.0
FREQUENCY_MASK_COUNT, MAX_MASK_BINS, MAX_MASK_FRAMES = 2, 15, 12  # SpecAugment; one time mask per second


class ModelShape(NamedTuple):
    """A streaming Conformer with a one-layer LSTM predictor, which all three toolkits support."""

    blocks: int
    width: int
    expansion: int
    kernel: int
    subsampling: int
    channels: int
    decoder_width: int  # of the predictor and the joiner
    vocabulary: int  # including blank
    batch: int
    seconds: int
    labels: int
    heads: int = 4
    chunk: int = 8  # frames
    left_context: int = 32


SHAPES = {
    "small": ModelShape(3, 144, 2, 15, 4, 32, 96, vocabulary=29, batch=8, seconds=4, labels=30),
    "larger": ModelShape(8, 256, 4, 9, 8, 256, 320, vocabulary=1025, batch=4, seconds=12, labels=40),
}

# Batches of the GPU step: (utterance count, maximum seconds, maximum label count).
STEP_BATCHES = {"full": (32, 12, 150), "trial": (2, 3, 20)}
STEP_VOCABULARY = 29


def create_batch(
    batch_size: int, seconds: int, label_count: int, vocabulary_size: int
) -> tuple[np.ndarray, ...]:
    """Return noise `[B, N]`, its lengths `[B]`, random labels `[B, U]` and their lengths `[B]`.

    Lengths decrease linearly to 80% of the longest, as in a length bucket.
    """
    rng, fractions = np.random.default_rng(0), np.linspace(1, 0.8, batch_size)
    audio = rng.normal(0, 0.1, (batch_size, seconds * SAMPLE_RATE)).astype(np.float32)
    # A toolkit's blank is either the first or the last id.
    tokens = rng.integers(1, vocabulary_size - 1, (batch_size, label_count), np.int32)
    audio_lengths, label_lengths = (np.ceil(fractions * x.shape[1]).astype(np.int32) for x in (audio, tokens))
    return audio, audio_lengths, tokens, label_lengths
