"""Chunked self-attention with relative positions, and stacks of blocks that cache keys and values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_rnnt.layers.base import PrebuiltLayer, State, StateShapes, get_shape, prepend_cache
from tf_rnnt.layers.dense import Dense

MASK_VALUE = -10_000.0  # added to a masked score; finite even in float16


class ChunkedAttentionWindow:
    """The attention mask: a frame attends to its chunk and to the `left_frames` before that chunk."""

    def __init__(self, chunk_frames: int, left_frames: int, width: int) -> None:
        self.chunk, self.left = chunk_frames, left_frames
        # Every relative position of a visible key, in descending order of distance.
        distances = np.arange(left_frames + chunk_frames - 1, -chunk_frames, -1)[:, None]
        angles = distances * 10_000.0 ** (-np.arange(0, width, 2) / width)
        self.sinusoids = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, width).astype(np.float32)

    def create_mask(self, filled: tf.Tensor, frame_count: int | tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the additive mask `[B, 1, T, left + T]` and the next `filled`.

        `filled` `[B, left]` is 1 where the cache holds a valid frame. Unlike a counter, it cannot overflow.
        """
        is_valid, filled = prepend_cache(filled, tf.ones([get_shape(filled)[0], frame_count]))
        chunk_start = tf.range(frame_count)[:, None] // self.chunk * self.chunk
        keys = tf.range(self.left + frame_count)
        is_visible = (keys >= chunk_start) & (keys < chunk_start + self.left + self.chunk)
        return (1.0 - tf.cast(is_visible, tf.float32) * is_valid[:, None, None]) * MASK_VALUE, filled

    def shift_relative(self, distance_scores: tf.Tensor) -> tf.Tensor:
        """Re-index scores `[B, H, T, left + T + chunk]` from distances to the `left + T` keys."""
        batch_size, heads, frame_count, distance_count = get_shape(distance_scores)
        # Reshaping to rows that are one element shorter shifts each row by one more than the previous.
        # tf.slice on matrices has a far cheaper gradient than indexing has.
        flat = tf.reshape(distance_scores, [batch_size * heads, frame_count * distance_count])
        flat = tf.slice(flat, [0, self.chunk - 1], [-1, frame_count * (distance_count - 1)])
        key_count = self.left + frame_count
        rows = tf.slice(tf.reshape(flat, [-1, distance_count - 1]), [0, 0], [-1, key_count])
        return tf.reshape(rows, [batch_size, heads, frame_count, key_count])


def split_heads(projected: tf.Tensor, head_count: int) -> list[tf.Tensor]:
    """Split `projected` `[B, T, 3 * width]` into queries, keys and values `[B, H, T, width / H]`."""
    batch_size, frame_count, size = get_shape(projected)
    heads = tf.reshape(projected, [batch_size, frame_count, 3 * head_count, size // (3 * head_count)])
    return tf.split(tf.transpose(heads, [0, 2, 1, 3]), 3, axis=1)


def merge_heads(attended: tf.Tensor) -> tf.Tensor:
    """Concatenate the heads of `attended` `[B, H, T, head_size]` into `[B, T, H * head_size]`."""
    batch_size, head_count, frame_count, head_size = get_shape(attended)
    return tf.reshape(tf.transpose(attended, [0, 2, 1, 3]), [batch_size, frame_count, head_count * head_size])


class RelativeAttention(PrebuiltLayer):
    """Transformer-XL attention. The cache holds projected keys and values, so no frame is projected twice."""

    def __init__(self, width: int, heads: int, window: ChunkedAttentionWindow) -> None:
        super().__init__(name="attention")
        self.heads, self.head_size, self.window = heads, width // heads, window
        self.state_shapes = dict.fromkeys(("keys", "values"), (heads, window.left, self.head_size))
        self.query_key_value = Dense(width, 3 * width, "query_key_value")
        self.position = Dense(width, width, "position", use_bias=False, has_constant_input=True)
        bias_shape = (heads, 1, self.head_size)
        self.content_bias = self.add_weight(bias_shape, "zeros", name="content_bias")
        self.position_bias = self.add_weight(bias_shape, "zeros", name="position_bias")
        self.projection = Dense(width, width, "projection")

    def call(self, x: tf.Tensor, mask: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """Attend over `x` `[B, T, width]` and the caches `[B, H, left, head_size]`. Return the state too."""
        queries, keys, values = split_heads(self.query_key_value(x), self.heads)
        keys, key_cache = prepend_cache(state["keys"], keys, axis=2)
        values, value_cache = prepend_cache(state["values"], values, axis=2)

        content_scores = tf.matmul(queries + self.content_bias, keys, transpose_b=True)
        distance_scores = tf.matmul(queries + self.position_bias, self._project_positions(get_shape(x)[1]))
        scores = (content_scores + self.window.shift_relative(distance_scores)) * self.head_size**-0.5
        attended = tf.matmul(tf.nn.softmax(scores + tf.cast(mask, x.dtype)), values)
        return self.projection(merge_heads(attended)), {"keys": key_cache, "values": value_cache}

    def _project_positions(self, frame_count: int | tf.Tensor) -> tf.Tensor:
        """Return `[1, H, head_size, left + T + chunk]`. It has no input, so export folds it to a constant."""
        projected = self.position(tf.constant(self.window.sinusoids))
        projected = tf.reshape(projected, [1, -1, self.heads, self.head_size])
        masked_count = frame_count - self.window.chunk + 1
        return tf.pad(tf.transpose(projected, [0, 2, 3, 1]), [[0, 0], [0, 0], [0, 0], [0, masked_count]])


def get_block_state_shapes(blocks: Sequence[Any]) -> StateShapes:
    """Return the shape of every block's caches, each name suffixed with the block's index."""
    return {
        f"{name}_{index}": shape
        for index, block in enumerate(blocks)
        for name, shape in block.state_shapes.items()
    }


def run_blocks(
    blocks: Sequence[Any], x: tf.Tensor, mask: tf.Tensor, state: State, training: bool
) -> tuple[tf.Tensor, State]:
    """Run `x` `[B, T, width]` under the additive attention `mask`. Return the output and the next caches."""
    next_state: State = {}
    for index, block in enumerate(blocks):
        cache = {name: state[f"{name}_{index}"] for name in block.state_shapes}
        x, cache = block(x, mask, cache, training=training)
        next_state |= {f"{name}_{index}": value for name, value in cache.items()}
    return x, next_state
