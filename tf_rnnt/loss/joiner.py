"""Losses fused with the joiner, on the full lattice or on a band of it."""

from functools import cache

import tensorflow as tf

from tf_rnnt.errors import InputError
from tf_rnnt.loss.band import build_band_mask
from tf_rnnt.loss.lattice import ArcValues, Lattice, Targets, build_lattice, compute_loss, ensure_rank
from tf_rnnt.loss.nodes import Joiner, Tensors, score_nodes

ACTIVATIONS = {"relu": tf.nn.relu, "tanh": tf.tanh, "sigmoid": tf.sigmoid, "linear": tf.identity}


def fused_rnnt_loss(
    encoder: tf.Tensor,
    predictor: tf.Tensor,
    kernel: tf.Tensor,
    bias: tf.Tensor,
    labels: tf.Tensor,
    logit_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    blank: int = 0,
    activation: str = "relu",
    *,
    fastemit: float = 0.0,
    delay_penalty: float = 0.0,
    topology: str = "rnnt",
) -> tf.Tensor:
    """Return `rnnt_loss` of `activation(encoder + predictor) @ kernel + bias`, without storing the logits.

    >>> encoder, predictor = tf.ones([1, 10, 8]), tf.ones([1, 3, 8])
    >>> loss = fused_rnnt_loss(encoder, predictor, tf.ones([8, 4]), tf.zeros([4]), [[1, 2]], [10], [2])
    >>> round(float(loss[0]), 3)
    12.628

    Args:
        encoder: [B, T, J]. The matrix product runs in its dtype, and the softmax in float32.
        predictor: [B, U+1, J].
        kernel: [J, V].
        bias: [V].
        activation: "relu", "tanh", "sigmoid" or "linear".

    The other arguments are those of `rnnt_loss`.
    """
    targets = Targets(labels, logit_lengths, label_lengths, blank)
    lattice, scores = _score_arcs((encoder, predictor, kernel, bias), activation, targets)
    return compute_loss(lattice, scores, topology, fastemit, delay_penalty)[0]


def pruned_rnnt_loss(
    encoder: tf.Tensor,
    predictor: tf.Tensor,
    kernel: tf.Tensor,
    bias: tf.Tensor,
    labels: tf.Tensor,
    logit_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    band: tf.Tensor,
    blank: int = 0,
    activation: str = "relu",
    *,
    fastemit: float = 0.0,
    delay_penalty: float = 0.0,
    topology: str = "rnnt",
) -> tf.Tensor:
    """Return `fused_rnnt_loss` over only the alignments that stay within `band` (Kuang et al. 2022).

    >>> from tf_rnnt.loss import additive_loss_and_band
    >>> targets = [[1, 2]], [10], [2]
    >>> _, band = additive_loss_and_band(tf.zeros([1, 10, 4]), tf.zeros([1, 3, 4]), *targets)
    >>> encoder, predictor = tf.ones([1, 10, 8]), tf.ones([1, 3, 8])
    >>> loss = pruned_rnnt_loss(encoder, predictor, tf.ones([8, 4]), tf.zeros([4]), *targets, band)
    >>> round(float(loss[0]), 3)
    12.628

    Args:
        band: [B, T, S] consecutive label positions for each frame, from `additive_loss_and_band`. A frame's
            range is extended if it does not reach the start of the next frame's.

    The other arguments are those of `fused_rnnt_loss`.
    """
    band = tf.cast(ensure_rank(band, "band", "B, T, S"), tf.int32)
    targets = Targets(labels, logit_lengths, label_lengths, blank)
    lattice, scores = _score_arcs((encoder, predictor, kernel, bias), activation, targets, band)
    return compute_loss(lattice, scores, topology, fastemit, delay_penalty)[0]


def _score_arcs(
    tensors: Tensors, activation: str, targets: Targets, band: tf.Tensor | None = None
) -> tuple[Lattice, ArcValues]:
    names, shapes = ("encoder", "predictor", "kernel", "bias"), ("B, T, J", "B, U+1, J", "J, V", "V")
    encoder, predictor, kernel, bias = map(ensure_rank, tensors, names, shapes)
    lattice = build_lattice(encoder, predictor, kernel, targets)
    mask = lattice.node_mask if band is None else build_band_mask(lattice, band)
    joiner = _get_joiner(activation, encoder.dtype)
    # Gradients are summed over many blocks, which would be inaccurate in half precision.
    encoder, predictor, *weights = (tf.cast(x, tf.float32) for x in (encoder, predictor, kernel, bias))
    inputs = [tf.expand_dims(encoder, 2), tf.expand_dims(predictor, 1)]
    return lattice, score_nodes(lattice, mask, joiner, inputs, weights)


@cache
def _get_joiner(activation: str, dtype: tf.DType) -> Joiner:
    if activation not in ACTIVATIONS:
        raise InputError(f"activation must be one of {', '.join(ACTIVATIONS)}; got {activation!r}")

    def run_joiner(encoder: tf.Tensor, predictor: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        hidden = ACTIVATIONS[activation](encoder + predictor)
        return tf.cast(tf.cast(hidden, dtype) @ tf.cast(kernel, dtype), tf.float32) + bias

    return run_joiner
