"""The convolution module of a Conformer block."""

import keras
import tensorflow as tf

from tf_rnnt.layers.base import PrebuiltLayer, prepend_cache
from tf_rnnt.layers.dense import Dense, swish
from tf_rnnt.layers.normalization import LayerNorm


class CausalConvolution(PrebuiltLayer):
    """Layer normalisation, a gated linear unit, a causal depthwise convolution, Swish and a projection."""

    def __init__(self, width: int, kernel_size: int) -> None:
        super().__init__(name="convolution")
        self.cache_shape = (kernel_size - 1, width)
        self.norm = LayerNorm(width, "input_norm")
        self.gated = Dense(width, 2 * width, "gated")
        self.depthwise = keras.layers.DepthwiseConv1D(kernel_size, name="depthwise")
        self.depthwise.build((None, None, width))
        self.depthwise_norm = LayerNorm(width, "depthwise_norm")
        self.projection = Dense(width, width, "projection")

    def call(self, x: tf.Tensor, cache: tf.Tensor, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """Convolve `x` `[B, T, width]` after `cache` `[B, kernel_size - 1, width]`; return both updated."""
        value, gate = tf.split(self.gated(self.norm(x)), 2, axis=-1)
        x, cache = prepend_cache(cache, value * tf.sigmoid(gate))
        x = self._convolve_as_column(x) if training else self.depthwise(x)
        return self.projection(swish(self.depthwise_norm(x))), cache

    def _convolve_as_column(self, x: tf.Tensor) -> tf.Tensor:
        """Equals `depthwise(x)`. Keras maps time to an image's width, where oneDNN has no fast gradient."""
        kernel = tf.expand_dims(self.depthwise.kernel, 1)
        column = tf.nn.depthwise_conv2d(tf.expand_dims(x, 2), kernel, [1] * 4, "VALID")
        return tf.nn.bias_add(tf.squeeze(column, 2), self.depthwise.bias)
