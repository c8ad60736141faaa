"""The front end: samples to normalised log-mel features, computed as NeMo computes them."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_rnnt.audio.samples import concatenate_blocks, convert_to_mono
from tf_rnnt.errors import InputError
from tf_rnnt.layers import mel_filters
from tf_rnnt.layers.base import FRONT_END_SCOPE, PrebuiltLayer, State, get_shape, prepend_cache
from tf_rnnt.layers.mel_filters import FFT_SIZE, HOP_SAMPLES, LOG_EPSILON, PRE_EMPHASIS, WINDOW_SAMPLES


class LogMel(PrebuiltLayer):
    """Computes one frame of `bin_count` features every 10 ms.

    The frames are delayed by one hop, so that no window extends past the available samples. The first frame
    therefore precedes the audio, and is zero: it serves as padding for the convolution that follows.
    """

    def __init__(self, bin_count: int) -> None:
        super().__init__(name="log_mel", dtype="float32")
        self.state_shapes = {"history": (HOP_SAMPLES + WINDOW_SAMPLES // 2 + 1,), "started": (1,)}
        self.mean = self.add_weight(shape=(bin_count,), initializer="zeros", trainable=False, name="mean")
        self.stddev = self.add_weight(shape=(bin_count,), initializer="ones", trainable=False, name="stddev")
        self._filters = mel_filters.create_slaney_filters(bin_count)

    def call(self, samples: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """Map 16 kHz `samples` `[B, N]` to features `[B, N / HOP_SAMPLES, bin_count]` and the next state."""
        with tf.name_scope(FRONT_END_SCOPE):
            log_mel, history = self._compute_log_mel(samples, state["history"])
            features = (log_mel - self.mean) / self.stddev
            first_frame = features[:, 0] * state["started"]
            features = tf.concat([first_frame[:, None], features[:, 1:]], axis=1)
            return features, {"history": history, "started": tf.maximum(state["started"], 1.0)}

    def adapt(self, recordings: Iterable[np.ndarray]) -> None:
        """Set the feature statistics from 16 kHz recordings, int16 or float."""
        samples = concatenate_blocks(map(convert_to_mono, recordings))
        if not len(samples):
            raise InputError("there is no audio to compute the feature statistics from")
        samples = np.pad(samples, (0, HOP_SAMPLES - len(samples) % HOP_SAMPLES))
        history = tf.zeros([1, *self.state_shapes["history"]])
        log_mel = self._compute_log_mel(tf.constant(samples[None]), history)[0].numpy()[0]
        self.mean.assign(log_mel.mean(axis=0))
        # A band that is empty in training, as in telephone speech, must not be amplified later.
        self.stddev.assign(np.maximum(log_mel.std(axis=0), 1.0))

    def _compute_log_mel(self, samples: tf.Tensor, history: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        batch_size, hop_count = get_shape(samples)[0], get_shape(samples)[1] // HOP_SAMPLES + 2
        signal, history = prepend_cache(history, samples)
        signal = signal[:, 1:] - PRE_EMPHASIS * signal[:, :-1]
        # A window spans at most three hops, so slices frame the signal far more cheaply than a gather.
        hops = tf.reshape(signal[:, : hop_count * HOP_SAMPLES], [batch_size, hop_count, HOP_SAMPLES])
        windows = tf.concat([hops[:, :-2], hops[:, 1:-1], hops[:, 2:, : WINDOW_SAMPLES - 2 * HOP_SAMPLES]], 2)
        windows = tf.reshape(windows, [-1, WINDOW_SAMPLES]) * np.hanning(WINDOW_SAMPLES).astype(np.float32)
        spectrum = tf.signal.rfft(tf.pad(windows, [[0, 0], [0, FFT_SIZE - WINDOW_SAMPLES]]), [FFT_SIZE])
        power = tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum))
        log_mel = tf.math.log(tf.matmul(power, self._filters) + LOG_EPSILON)
        return tf.reshape(log_mel, [batch_size, hop_count - 2, self._filters.shape[1]]), history
