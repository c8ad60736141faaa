"""The dense layer of every model family, and the feed-forward module."""

from typing import Any

import keras
import tensorflow as tf

from tf_rnnt.layers.base import PrebuiltLayer, get_shape
from tf_rnnt.layers.normalization import LayerNorm


class Dense(keras.layers.Dense):
    """Keras's `Dense`, with its LoRA, as one matrix product over all rows, and so one for each gradient.

    With `has_constant_input`, export stores the layer's output instead of its weights.
    """

    def __init__(
        self, input_size: int, units: int, name: str, has_constant_input: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(units, name=name, **kwargs)
        self.input_size, self.has_constant_input = input_size, has_constant_input
        self.build((None, input_size))
        self.input_spec = None  # checking it on each call would slow tracing

    def call(self, x: tf.Tensor) -> tf.Tensor:
        rows = tf.reshape(x, [-1, self.input_size]) @ self.kernel
        if self.bias is not None:
            rows = tf.nn.bias_add(rows, self.bias)
        return tf.reshape(rows, [*get_shape(x)[:-1], self.units])


class FeedForward(PrebuiltLayer):
    """Layer normalisation, a dense layer of `hidden_size` units, Swish, and a projection to `width`."""

    def __init__(self, width: int, hidden_size: int, name: str) -> None:
        super().__init__(name=name)
        self.norm = LayerNorm(width, "input_norm")
        self.expand = Dense(width, hidden_size, "expand")
        self.contract = Dense(hidden_size, width, "contract")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.contract(swish(self.expand(self.norm(x))))


def swish(x: tf.Tensor) -> tf.Tensor:
    return x * tf.sigmoid(x)  # tf.nn.silu saves memory by computing the sigmoid twice
