"""Pack selected lattice nodes into fixed-size blocks, and unpack per-block results onto the lattice."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


class NodeList:
    """The nodes selected by `mask` [B, T, U+1], in blocks. The last block is padded with node (0, 0, 0).

    The number of blocks depends on the data but no shape does, so this also compiles inside a caller's XLA.
    """

    def __init__(self, mask: tf.Tensor, block_size: int) -> None:
        self._block_size = block_size
        self._shape = tf.shape(mask, tf.int64)
        self._strides = tf.stack([self._shape[1] * self._shape[2], self._shape[2], 1])
        self._max_blocks = tf.size(mask) // block_size + 1
        flags = tf.cast(tf.reshape(mask, [-1]), tf.int64)
        self._node_count = tf.cast(tf.reduce_sum(flags), tf.int32)
        self._list_indices = tf.cumsum(flags) * flags - 1  # -1 for an unselected node
        nodes = tf.math.unsorted_segment_sum(
            tf.range(tf.size(flags, tf.int64)), self._list_indices, self._max_blocks * block_size
        )
        self._nodes = tf.reshape(nodes, [-1, block_size, 1])

    def fold_blocks(self, update: Callable[[tf.Tensor, Any], Any], state: Any) -> Any:
        """Run `state = update(block_index, state)` for every block, and return the final state."""
        return tf.while_loop(
            lambda block, _: block * self._block_size < self._node_count,
            lambda block, state: (block + 1, update(block, state)),
            (0, state),
            parallel_iterations=4,
        )[1]

    def map_blocks(self, compute_rows: Callable[[tf.Tensor], tf.Tensor], default_row: tf.Tensor) -> tf.Tensor:
        """Compute a row for each selected node, and return them on the lattice, [B, T, U+1, features].

        Args:
            compute_rows: Maps a block index to the block's rows, [block_size, features].
            default_row: The row of the unselected nodes, [features].
        """

        def append_block(results: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            return tf.raw_ops.TensorListPushBack(input_handle=results, tensor=rows)

        defaults, dtype = tf.tile(default_row[None], [self._block_size, 1]), default_row.dtype
        # Unlike a TensorArray, this list has the size bound that XLA needs, yet stores only appended blocks.
        results = tf.raw_ops.EmptyTensorList(
            element_shape=tf.shape(defaults), max_num_elements=self._max_blocks + 1, element_dtype=dtype
        )
        results = append_block(results, defaults)
        results = self.fold_blocks(lambda block, results: append_block(results, compute_rows(block)), results)
        blocks = tf.raw_ops.TensorListStack(input_handle=results, element_shape=-1, element_dtype=dtype)
        rows = tf.reshape(blocks, [-1, tf.shape(blocks)[2]])
        return tf.gather(rows, tf.reshape(self._list_indices + self._block_size, self._shape))

    def get_coordinates(self, block: tf.Tensor) -> tf.Tensor:
        """Return (utterance, frame, label position) of each node in a block, [block_size, 3]."""
        return tf.gather(self._nodes, block) // self._strides % self._shape

    def get_block_mask(self, block: tf.Tensor) -> tf.Tensor:
        """Return which rows of a block are not padding, [block_size, 1]."""
        return tf.range(self._block_size)[:, None] < self._node_count - block * self._block_size


def get_row_indices(tensor: tf.Tensor, coordinates: tf.Tensor) -> tf.Tensor:
    """Map node `coordinates` [N, 3] to indices into a broadcast `tensor` [B, T or 1, U+1 or 1, ...]."""
    return tf.minimum(coordinates, tf.shape(tensor, tf.int64)[:3] - 1)


def gather_rows(tensor: tf.Tensor, coordinates: tf.Tensor) -> tf.Tensor:
    """Return the rows at node `coordinates` [N, 3] of a broadcast `tensor` [B, T or 1, U+1 or 1, ...]."""
    return tf.gather_nd(tensor, get_row_indices(tensor, coordinates))
