"""The Conformer block and the Transformer block."""

import keras
import tensorflow as tf

from tf_rnnt.layers.attention import ChunkedAttentionWindow, RelativeAttention
from tf_rnnt.layers.base import PrebuiltLayer, State
from tf_rnnt.layers.convolution import CausalConvolution
from tf_rnnt.layers.dense import FeedForward
from tf_rnnt.layers.normalization import LayerNorm
from tf_rnnt.models.conformer.config import ConformerConfig, TransformerConfig


class TransformerBlock(PrebuiltLayer):
    """Self-attention, then a feed-forward module."""

    def __init__(self, config: TransformerConfig, window: ChunkedAttentionWindow, name: str) -> None:
        super().__init__(name=name)
        self.attention_norm = LayerNorm(config.width, "attention_norm")
        self.attention = RelativeAttention(config.width, config.heads, window)
        self.feed_forward = FeedForward(config.width, config.feed_forward, "feed_forward")
        self.norm = LayerNorm(config.width, "output_norm")
        self.dropout = keras.layers.Dropout(config.dropout, name="dropout")
        self.state_shapes = self.attention.state_shapes

    def call(self, x: tf.Tensor, mask: tf.Tensor, state: State, training: bool) -> tuple[tf.Tensor, State]:
        attended, next_state = self.attention(self.attention_norm(x), mask, state)
        x += self.dropout(attended, training=training)
        x += self.dropout(self.feed_forward(x), training=training)
        return self.norm(x), next_state


class ConformerBlock(PrebuiltLayer):
    """A half-step feed-forward module, self-attention, convolution, and another half-step feed-forward."""

    def __init__(self, config: ConformerConfig, window: ChunkedAttentionWindow, name: str) -> None:
        super().__init__(name=name)
        self.first_feed_forward = FeedForward(config.width, config.feed_forward, "first_feed_forward")
        self.attention_norm = LayerNorm(config.width, "attention_norm")
        self.attention = RelativeAttention(config.width, config.heads, window)
        self.convolution = CausalConvolution(config.width, config.kernel)
        self.last_feed_forward = FeedForward(config.width, config.feed_forward, "last_feed_forward")
        self.norm = LayerNorm(config.width, "output_norm")
        self.dropout = keras.layers.Dropout(config.dropout, name="dropout")
        self.state_shapes = {**self.attention.state_shapes, "convolution": self.convolution.cache_shape}

    def call(self, x: tf.Tensor, mask: tf.Tensor, state: State, training: bool) -> tuple[tf.Tensor, State]:
        x += 0.5 * self.dropout(self.first_feed_forward(x), training=training)
        attended, next_state = self.attention(self.attention_norm(x), mask, state)
        x += self.dropout(attended, training=training)
        convolved, cache = self.convolution(x, state["convolution"], training=training)
        x += self.dropout(convolved, training=training)
        x += 0.5 * self.dropout(self.last_feed_forward(x), training=training)
        return self.norm(x), {**next_state, "convolution": cache}
