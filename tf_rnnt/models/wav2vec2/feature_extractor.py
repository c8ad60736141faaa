"""wav2vec 2.0's front end: seven convolutions from raw samples to a frame every 20 ms."""

import tensorflow as tf

from tf_rnnt.layers.base import FRONT_END_SCOPE, PrebuiltLayer, State, get_shape, prepend_cache
from tf_rnnt.layers.dense import Dense
from tf_rnnt.layers.normalization import LayerNorm
from tf_rnnt.layers.smooth_quant import SmoothedDense
from tf_rnnt.models.wav2vec2.config import KERNEL_SIZES, STRIDES, Wav2Vec2Config

FRAME_SAMPLES = 320
OVERLAP = 80  # a frame reads 400 samples
INPUT_EPSILON = 1e-7


class FeatureExtractor(PrebuiltLayer):
    """Maps one chunk of samples `[B, N]` to features `[B, N / FRAME_SAMPLES, channels]`.

    The published models normalise by the statistics of the entire utterance. A stream uses those of its last
    few seconds instead, so that it recovers from a speaker change or a loud noise.
    """

    def __init__(self, config: Wav2Vec2Config) -> None:
        super().__init__(name="feature_extractor", autocast=False)
        self.normalizes_input, self.has_group_norm = config.normalize_input, config.feature_norm == "group"
        channels = config.convolution_channels
        self.convolutions = [Dense(KERNEL_SIZES[0], channels, "convolution_0", dtype="float32")]
        self.convolutions += [
            SmoothedDense(kernel * channels, channels, f"convolution_{index}")
            for index, kernel in enumerate(KERNEL_SIZES[1:], 1)
        ]
        norm_count = 1 if self.has_group_norm else len(KERNEL_SIZES)
        self.norms = [LayerNorm(channels, f"norm_{index}") for index in range(norm_count)]
        cached_chunks = max(config.statistics_ms // config.chunk_ms - 1, 1)
        signal_count = 1 + channels if self.has_group_norm else 1  # the input and first layer's outputs
        self.state_shapes = {"overlap": (OVERLAP,), "moments": (cached_chunks, 1 + 2 * signal_count)}

    def call(self, samples: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        signal, overlap = prepend_cache(state["overlap"], samples)
        with tf.name_scope(FRONT_END_SCOPE):
            first_layer = self._run_group_norm if self.has_group_norm else self._run_layer_norm
            x, moments = first_layer(signal[..., None], state["moments"])
        for index in range(1, len(KERNEL_SIZES)):
            x = self.convolutions[index](_unfold(tf.nn.gelu(x), index))
            x = x if self.has_group_norm else self.norms[index](x)
        return tf.nn.gelu(x), {"overlap": overlap, "moments": moments}

    def _run_layer_norm(self, signal: tf.Tensor, moments: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mean, variance, moments = _update_moments([signal], moments)
        if self.normalizes_input:
            signal = (signal - mean) * tf.math.rsqrt(variance + INPUT_EPSILON)
        return self.norms[0](self.convolutions[0](_unfold(signal, 0))), moments

    def _run_group_norm(self, signal: tf.Tensor, moments: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Run the first layer. Per-channel normalisation cancels the input's scale, apart from epsilon."""
        x, norm = self.convolutions[0](_unfold(signal, 0)), self.norms[0]
        mean, variance, moments = _update_moments([signal, x], moments)
        input_variance = variance[..., :1] + INPUT_EPSILON if self.normalizes_input else 1.0
        scale = tf.math.rsqrt(variance[..., 1:] + norm.epsilon * input_variance) * norm.gamma
        return x * scale + (norm.beta - mean[..., 1:] * scale), moments


def _update_moments(signals: list[tf.Tensor], moments: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Return each channel's mean and variance over this chunk and the cached ones, and the next `moments`.

    Each chunk adds one row to `moments`: a count of 1, its means, and its mean squares.
    """
    means = [tf.reduce_mean(signal, 1, keepdims=True) for signal in signals]
    squares = [tf.reduce_mean(tf.square(signal), 1, keepdims=True) for signal in signals]
    rows, moments = prepend_cache(moments, tf.concat([tf.ones_like(means[0]), *means, *squares], -1))
    sums = tf.reduce_sum(rows, 1, keepdims=True)
    mean, square = tf.split(sums[..., 1:] / sums[..., :1], 2, axis=-1)
    return mean, tf.nn.relu(square - tf.square(mean)), moments


def _unfold(x: tf.Tensor, index: int) -> tf.Tensor:
    """Concatenate each window of convolution `index` (im2col). It is then a dense layer, fast in int8."""
    kernel, stride = KERNEL_SIZES[index], STRIDES[index]
    batch_size, length, channels = get_shape(x)
    count = (length - kernel) // stride + 1
    hops = tf.reshape(x[:, : count * stride], [batch_size, count, stride * channels])
    if kernel == stride:
        return hops
    overlap_size = (kernel - stride) * channels
    last = tf.reshape(x[:, count * stride :], [batch_size, 1, overlap_size])
    return tf.concat([hops, tf.concat([hops[:, 1:, :overlap_size], last], 1)], 2)
