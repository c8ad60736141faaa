"""Augmentation of log-mel features: warping, equalisation and SpecAugment's masks."""

import math

import tensorflow as tf

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.config import AugmentConfig
from tf_rnnt.layers.base import get_shape
from tf_rnnt.layers.mel_filters import HOP_SAMPLES

FRAME_RATE = SAMPLE_RATE / HOP_SAMPLES
DECIBELS_PER_UNIT = 12.0  # about what one standard deviation of speech features spans
COSINE_COUNT = 4  # in an equalizer curve


def augment_features(
    features: tf.Tensor, audio_lengths: tf.Tensor, config: AugmentConfig, strength: tf.Tensor
) -> tf.Tensor:
    """Augment normalised `features` `[B, T, bins]`, given `audio_lengths` `[B]` in samples.

    `strength` ranges from 0, which changes nothing, to 1.
    """
    batch_size, frame_count, bin_count = get_shape(features)
    if config.warp:
        features @= _sample_warp_matrices(batch_size, bin_count, config.warp * strength)
    if config.equalizer_db:
        gain = config.equalizer_db / DECIBELS_PER_UNIT * strength
        features += _sample_equalizer_curves(batch_size, bin_count) * gain

    lengths = tf.cast(audio_lengths, tf.float32) / HOP_SAMPLES
    rate = config.time_masks_per_second / FRAME_RATE
    counts = tf.floor(lengths * rate + tf.random.uniform([batch_size]))
    max_count = tf.cast(tf.cast(frame_count, tf.float32) * rate, tf.int32) + 1  # static, for XLA
    max_width = config.time_mask_ms / 1000 * FRAME_RATE * strength
    time_mask = _sample_keep_mask(frame_count, lengths, counts, max_count, max_width)
    ones, count, max_width = tf.ones([batch_size]), config.frequency_masks, config.frequency_mask_bins
    bin_mask = _sample_keep_mask(bin_count, bin_count * ones, count * ones, count, max_width * strength)
    return features * time_mask[:, :, None] * bin_mask[:, None, :]


def _sample_keep_mask(
    size: tf.Tensor, lengths: tf.Tensor, counts: tf.Tensor, max_count: tf.Tensor, max_width: tf.Tensor
) -> tf.Tensor:
    """Return `[B, size]`: 0 in `counts` random spans within each row's first `lengths` indices, else 1."""
    shape = [tf.size(counts), max_count, 1]
    widths = tf.random.uniform(shape) * max_width * tf.sequence_mask(counts, max_count, tf.float32)[..., None]
    starts = tf.random.uniform(shape) * (lengths[:, None, None] - widths)
    indices = tf.cast(tf.range(size), tf.float32)
    return 1.0 - tf.cast(tf.reduce_any((indices >= starts) & (indices < starts + widths), 1), tf.float32)


def _sample_warp_matrices(batch_size: tf.Tensor | int, bin_count: int, amount: tf.Tensor) -> tf.Tensor:
    """Return matrices `[B, bin_count, bin_count]` for vocal tract length perturbation."""
    indices = tf.range(bin_count, dtype=tf.float32)
    sources = tf.minimum(indices * (1 + amount * tf.random.uniform([batch_size, 1, 1], -1, 1)), bin_count - 1)
    return tf.nn.relu(1 - tf.abs(sources - indices[:, None]))


def _sample_equalizer_curves(batch_size: tf.Tensor | int, bin_count: int) -> tf.Tensor:
    """Return smooth frequency responses `[B, 1, bin_count]` of about unit magnitude, as of microphones."""
    cosines = tf.cos(tf.range(1.0, COSINE_COUNT + 1)[:, None] * tf.linspace(0.0, math.pi, bin_count))
    return tf.random.normal([batch_size, 1, COSINE_COUNT], stddev=(2 / COSINE_COUNT) ** 0.5) @ cosines
