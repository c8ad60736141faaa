"""Score selected lattice nodes one block at a time, so that no [B, T, U+1, V] tensor is allocated.

The selected nodes are packed into blocks of a fixed size. XLA therefore compiles one forward and one
backward kernel for all batch shapes, and padded nodes cost nothing. The backward pass recomputes the logits,
and only for the nodes that receive a gradient.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from tf_rnnt.loss.lattice import ArcValues, Lattice
from tf_rnnt.loss.node_list import NodeList, gather_rows, get_row_indices
from tf_rnnt.loss.recursion import LOG_ZERO
from tf_rnnt.loss.tracing import compile_with_xla, detach_tensors, is_on_gpu, trace_once

Tensors = Sequence[tf.Tensor]
Joiner = Callable[..., tf.Tensor]


class _Operands(NamedTuple):
    """What scoring needs, either for a lattice or, with N rows in place of its three axes, for one block."""

    joiner: Joiner
    inputs: Tensors  # each [B, T or 1, U+1 or 1, features]
    weights: Tensors
    next_labels: tf.Tensor  # [B, 1, U+1]
    blank: tf.Tensor  # []

    def gather_block(self, coordinates: tf.Tensor) -> "_Operands":
        rows = [gather_rows(tensor, coordinates) for tensor in self.inputs]
        return self._replace(inputs=rows, next_labels=gather_rows(self.next_labels, coordinates))


def score_nodes(
    lattice: Lattice, mask: tf.Tensor, joiner: Joiner, inputs: Tensors, weights: Tensors = ()
) -> ArcValues:
    """Return the log-probabilities of blank and of the next label at each node, each [B, T, U+1].

    Args:
        mask: [B, T, U+1], the nodes to score. The others get `LOG_ZERO`.
        joiner: Takes a block of rows from each of `inputs`, then `weights`, and returns the block's logits.
            It is part of the trace cache's key, so it must be long-lived.
        inputs: Each of shape [B, T or 1, U+1 or 1, features].
    """
    block_size, input_count = _choose_block_size([*inputs, *weights]), len(inputs)

    @tf.custom_gradient
    def run_forward(*tensors: tf.Tensor) -> tuple:
        tensors, next_labels = detach_tensors(tensors), lattice.next_labels[:, None]
        operands = _Operands(joiner, tensors[:input_count], tensors[input_count:], next_labels, lattice.blank)

        def run_backward(upstream: tf.Tensor) -> list[tf.Tensor]:
            gradients = _compute_gradients(operands, detach_tensors(upstream), block_size)
            return list(map(tf.ensure_shape, gradients, [tensor.shape for tensor in tensors]))

        return _compute_scores(operands, mask, block_size), run_backward

    return tuple(tf.unstack(run_forward(*inputs, *weights), 2, axis=3))


def _choose_block_size(tensors: Tensors) -> int:
    """Return the number of nodes per block: small enough for a CPU's cache, or enough to saturate a GPU."""
    max_width = max(tensor.shape[-1] or 512 for tensor in tensors)
    element_count, min_size, max_size = (2**25, 2048, 65536) if is_on_gpu() else (2**19, 256, 2048)
    return min(max(element_count >> (max_width - 1).bit_length(), min_size), max_size)


@trace_once
def _compute_scores(operands: _Operands, mask: tf.Tensor, block_size: int) -> tf.Tensor:
    nodes = NodeList(mask, block_size)

    def score_block(block: tf.Tensor) -> tf.Tensor:
        return _compute_block_scores(operands.gather_block(nodes.get_coordinates(block)))

    return nodes.map_blocks(score_block, tf.fill([2], LOG_ZERO))


@trace_once
def _compute_gradients(operands: _Operands, upstream: tf.Tensor, block_size: int) -> list[tf.Tensor]:
    inputs, weights = operands.inputs, operands.weights
    nodes = NodeList((upstream[..., 0] != 0) | (upstream[..., 1] != 0), block_size)

    def differentiate_block(block: tf.Tensor, coordinates: tf.Tensor) -> tuple[Tensors, Tensors]:
        block_upstream = tf.where(nodes.get_block_mask(block), tf.gather_nd(upstream, coordinates), 0.0)
        return _compute_block_gradients(operands.gather_block(coordinates), block_upstream)

    def differentiate_logits(block: tf.Tensor) -> tf.Tensor:
        (row_gradients,), _ = differentiate_block(block, nodes.get_coordinates(block))
        return row_gradients

    def accumulate_gradients(block: tf.Tensor, sums: Tensors) -> Tensors:
        coordinates = nodes.get_coordinates(block)
        row_gradients, weight_gradients = differentiate_block(block, coordinates)
        indices = [get_row_indices(tensor, coordinates) for tensor in inputs]
        input_sums = map(tf.tensor_scatter_nd_add, sums, indices, row_gradients)
        return [*input_sums, *map(tf.add, sums[len(inputs) :], weight_gradients)]

    if len(inputs) == 1 and not weights:
        # The input is the full tensor of logits. On a CPU, each scatter would copy all of it.
        return [nodes.map_blocks(differentiate_logits, tf.zeros(tf.shape(inputs[0])[3:], inputs[0].dtype))]
    return nodes.fold_blocks(accumulate_gradients, [tf.zeros_like(tensor) for tensor in (*inputs, *weights)])


@compile_with_xla
def _compute_block_scores(operands: _Operands) -> tf.Tensor:
    joiner, rows, weights, labels, blank = operands
    logits = tf.cast(joiner(*rows, *weights), tf.float32)
    arc_logits = tf.stack([tf.gather(logits, blank, axis=1), tf.gather(logits, labels, batch_dims=1)], 1)
    max_logit = tf.reduce_max(logits, 1, keepdims=True)
    return arc_logits - max_logit - tf.math.log(tf.reduce_sum(tf.exp(logits - max_logit), 1, keepdims=True))


@compile_with_xla
def _compute_block_gradients(operands: _Operands, upstream: tf.Tensor) -> tuple[Tensors, Tensors]:
    joiner, rows, weights, labels, blank = operands
    with tf.GradientTape() as tape:
        tape.watch([rows, weights])
        logits = tf.cast(joiner(*rows, *weights), tf.float32)
    blank_upstream, label_upstream = upstream[:, :1], upstream[:, 1:]
    symbols = tf.range(tf.shape(logits)[1])
    logit_gradient = (
        tf.where(symbols == blank, blank_upstream, 0.0)
        + tf.where(symbols == labels[:, None], label_upstream, 0.0)
        - (blank_upstream + label_upstream) * tf.nn.softmax(logits)
    )
    return tape.gradient(logits, (list(rows), list(weights)), logit_gradient)
