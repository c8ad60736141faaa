"""wav2vec 2.0's Transformer block and position convolution, over a chunk and its look-ahead."""

import keras
import tensorflow as tf

from tf_rnnt.layers.attention import merge_heads, split_heads
from tf_rnnt.layers.base import PrebuiltLayer, State
from tf_rnnt.layers.dense import Dense
from tf_rnnt.layers.normalization import LayerNorm
from tf_rnnt.layers.smooth_quant import SmoothedDense
from tf_rnnt.models.wav2vec2.config import Wav2Vec2Config


class PositionConvolution(PrebuiltLayer):
    """The convolutional position embedding: a wide grouped convolution, the only source of frame order."""

    def __init__(self, config: Wav2Vec2Config) -> None:
        super().__init__(name="position_convolution")
        self.groups, self.left_frames = config.position_groups, config.position_kernel // 2
        shape = (config.position_kernel, config.width // self.groups, config.width)
        self.kernel = self.add_weight(shape=shape, initializer="glorot_uniform", name="kernel")
        self.bias = self.add_weight(shape=(config.width,), initializer="zeros", name="bias")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        """Map `[B, left_frames + T, width]` to `[B, T, width]`, with zero padding after the last frame."""
        padded = tf.pad(x, [[0, 0], [0, self.kernel.shape[0] - 1 - self.left_frames], [0, 0]])
        # Group by group, since TensorFlow has no gradient for a grouped convolution on a CPU.
        groups = zip(tf.split(padded, self.groups, -1), tf.split(self.kernel, self.groups, -1), strict=True)
        mixed = tf.concat([tf.nn.conv1d(part, kernel, 1, "VALID") for part, kernel in groups], -1)
        return x[:, self.left_frames :] + tf.nn.gelu(mixed + self.bias)


class Wav2Vec2Block(PrebuiltLayer):
    """Only the chunk's keys and values are cached. The next step encodes the look-ahead again."""

    def __init__(self, config: Wav2Vec2Config, chunk_frames: int, left_frames: int, name: str) -> None:
        super().__init__(name=name)
        self.heads, self.head_size = config.heads, config.width // config.heads
        self.norm_first = config.norm_first
        self.cached_slice = slice(chunk_frames, chunk_frames + left_frames)
        self.query_key_value = SmoothedDense(config.width, 3 * config.width, "query_key_value")
        self.projection = Dense(config.width, config.width, "projection")
        self.attention_norm = LayerNorm(config.width, "attention_norm")
        self.expand = SmoothedDense(config.width, config.feed_forward, "expand")
        self.contract = SmoothedDense(config.feed_forward, config.width, "contract")
        self.feed_forward_norm = LayerNorm(config.width, "feed_forward_norm")
        self.dropout = keras.layers.Dropout(config.dropout, name="dropout")
        self.state_shapes = dict.fromkeys(("keys", "values"), (self.heads, left_frames, self.head_size))

    def call(self, x: tf.Tensor, mask: tf.Tensor, state: State, training: bool) -> tuple[tf.Tensor, State]:
        attended, state = self._attend(self.attention_norm(x) if self.norm_first else x, mask, state)
        x += self.dropout(attended, training=training)
        x = x if self.norm_first else self.attention_norm(x)
        hidden = tf.nn.gelu(self.expand(self.feed_forward_norm(x) if self.norm_first else x))
        x += self.dropout(self.contract(hidden), training=training)
        return x if self.norm_first else self.feed_forward_norm(x), state

    def _attend(self, x: tf.Tensor, mask: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        queries, keys, values = split_heads(self.query_key_value(x), self.heads)
        keys, values = tf.concat([state["keys"], keys], 2), tf.concat([state["values"], values], 2)
        # Published weights give scores too large for half precision to distinguish.
        queries = tf.cast(queries, tf.float32) * self.head_size**-0.5
        scores = tf.matmul(queries, tf.cast(keys, tf.float32), transpose_b=True) + tf.cast(mask, tf.float32)
        output = self.projection(merge_heads(tf.matmul(tf.cast(tf.nn.softmax(scores), values.dtype), values)))
        return output, {"keys": keys[:, :, self.cached_slice], "values": values[:, :, self.cached_slice]}
