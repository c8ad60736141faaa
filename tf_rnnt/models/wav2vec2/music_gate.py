"""Suppress the letters that a CTC head trained only on speech emits for instrumental music and tones.

Neither of the two conditions is enough alone. An unclear word has no confident letter, but its pitch moves;
speech over music is tonal, but has confident letters.
"""

import numpy as np
import tensorflow as tf

from tf_rnnt.layers.base import FRONT_END_SCOPE, State, StateShapes, get_shape, prepend_cache
from tf_rnnt.models.wav2vec2.feature_extractor import FRAME_SAMPLES

WINDOW_FRAMES = 3  # of one spectrum, and also the lag between the two that are compared
FFT_SIZE = 1024
BIN_COUNT = 256  # up to 4 kHz
TONALITY_FRAMES = 100
CONFIDENCE_FRAMES = 150
MIN_MUSIC_TONALITY = 0.6
MIN_SPEECH_CONFIDENCE = 0.95
LETTER_PENALTY = 8.0  # in nats; finite, so that forced alignment can still rank the letters


class MusicGate:
    """Lowers the letters' logits in a chunk where the recent audio is tonal and no letter is confident."""

    def __init__(self, token_count: int, separator_index: int, chunk: int, look_ahead: int) -> None:
        self.chunk = chunk
        self.is_letter = np.ones(token_count, np.float32)
        self.is_letter[[0, separator_index]] = 0
        self.state_shapes: StateShapes = {
            "gate_samples": ((2 * WINDOW_FRAMES - 1) * FRAME_SAMPLES,),
            "gate_products": (max(TONALITY_FRAMES - chunk, look_ahead, 1), 2),
            "gate_confidences": (max(CONFIDENCE_FRAMES - chunk - look_ahead, 1),),
        }

    def __call__(self, samples: tf.Tensor, logits: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """Gate a step's `logits` `[B, chunk + look_ahead, V]` by its `samples` `[B, N]`; return the state
        too.
        """
        with tf.name_scope(FRONT_END_SCOPE):
            signal, next_samples = prepend_cache(state["gate_samples"], samples)
            products, next_products = prepend_cache(state["gate_products"], _correlate_peaks(signal))
            correlation, norm = tf.unstack(tf.reduce_sum(products, 1), axis=-1)
        confidences = tf.reduce_max(tf.nn.softmax(logits) * self.is_letter, -1)
        _, next_confidences = prepend_cache(state["gate_confidences"], confidences[:, : self.chunk])
        confidence = tf.reduce_max(tf.concat([state["gate_confidences"], confidences], 1), 1)
        is_music = (correlation > MIN_MUSIC_TONALITY * norm) & (confidence < MIN_SPEECH_CONFIDENCE)
        penalty = tf.cast(is_music, tf.float32)[:, None, None] * (LETTER_PENALTY * self.is_letter)
        return logits - penalty, {
            "gate_samples": next_samples,
            "gate_products": next_products,
            "gate_confidences": next_confidences,
        }


def _correlate_peaks(signal: tf.Tensor) -> tf.Tensor:
    """Return `[B, T, 2]`: the dot product of a frame's spectral peaks and those 60 ms before, and its bound.

    The ratio of their sums is the tonality: near 1 for held notes, and lower for speech and noise.
    """
    batch_size, sample_count = get_shape(signal)
    hops = tf.reshape(signal, [batch_size, sample_count // FRAME_SAMPLES, FRAME_SAMPLES])
    count, size = hops.shape[1] - WINDOW_FRAMES + 1, WINDOW_FRAMES * FRAME_SAMPLES
    windows = tf.concat([hops[:, start : start + count] for start in range(WINDOW_FRAMES)], -1)
    windows = tf.reshape(windows, [-1, size]) * np.hanning(size).astype(np.float32)
    spectrum = tf.signal.rfft(tf.pad(windows, [[0, 0], [0, FFT_SIZE - size]]), [FFT_SIZE])
    magnitudes = tf.reshape(tf.abs(spectrum)[:, :BIN_COUNT], [batch_size, count, BIN_COUNT])
    peaks = tf.nn.relu(magnitudes[..., 2:-2] - 0.5 * (magnitudes[..., :-4] + magnitudes[..., 4:]))
    norms = tf.sqrt(tf.reduce_sum(tf.square(peaks), -1))
    dot_products = tf.reduce_sum(peaks[:, WINDOW_FRAMES:] * peaks[:, :-WINDOW_FRAMES], -1)
    return tf.stack([dot_products, norms[:, WINDOW_FRAMES:] * norms[:, :-WINDOW_FRAMES]], -1)
