"""The loss for Graves's additive joiner, whose softmax normaliser is a matrix product."""

import tensorflow as tf

from tf_rnnt.errors import InputError
from tf_rnnt.loss.band import choose_band
from tf_rnnt.loss.lattice import ArcValues, Lattice, Targets, build_lattice, compute_loss, ensure_rank
from tf_rnnt.loss.nodes import score_nodes

# Far enough above float32's minimum that underflowed terms are negligible and 1 / product is finite.
_MIN_PRODUCT = 1e-20


def additive_rnnt_loss(
    encoder_logits: tf.Tensor,
    predictor_logits: tf.Tensor,
    labels: tf.Tensor,
    logit_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    blank: int = 0,
    *,
    fastemit: float = 0.0,
    delay_penalty: float = 0.0,
    topology: str = "rnnt",
) -> tf.Tensor:
    """Return `rnnt_loss` of `encoder_logits + predictor_logits`, without allocating that sum.

    >>> loss = additive_rnnt_loss(tf.zeros([1, 10, 4]), tf.zeros([1, 3, 4]), [[1, 2]], [10], [2])
    >>> round(float(loss[0]), 3)
    12.628

    Args:
        encoder_logits: [B, T, V].
        predictor_logits: [B, U+1, V].

    The other arguments are those of `rnnt_loss`.
    """
    targets = Targets(labels, logit_lengths, label_lengths, blank)
    lattice, scores = _score_arcs(encoder_logits, predictor_logits, targets)
    return compute_loss(lattice, scores, topology, fastemit, delay_penalty)[0]


def additive_loss_and_band(
    encoder_logits: tf.Tensor,
    predictor_logits: tf.Tensor,
    labels: tf.Tensor,
    logit_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    blank: int = 0,
    *,
    width: int = 5,
    fastemit: float = 0.0,
    delay_penalty: float = 0.0,
    topology: str = "rnnt",
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return `additive_rnnt_loss`, and the band for `pruned_rnnt_loss`, from one run of the recursion.

    >>> logits = tf.zeros([1, 4, 5])
    >>> loss, band = additive_loss_and_band(logits, logits, [[1, 2, 3]], [4], [3], width=2)
    >>> band[0].numpy().tolist()
    [[0, 1], [1, 2], [2, 3], [2, 3]]

    Args:
        width: The number of label positions per frame in the band, at least 2.

    The other arguments are those of `additive_rnnt_loss`.

    Returns:
        The loss [B], and the band, int32 [B, T, min(width, U+1)]: consecutive label positions for each frame.
    """
    if width < 2:
        raise InputError(f"width must be at least 2; got {width}")
    targets = Targets(labels, logit_lengths, label_lengths, blank)
    lattice, scores = _score_arcs(encoder_logits, predictor_logits, targets)
    loss, label_posteriors = compute_loss(lattice, scores, topology, fastemit, delay_penalty)
    return loss, choose_band(lattice, label_posteriors, width)


def _score_arcs(encoder: tf.Tensor, predictor: tf.Tensor, targets: Targets) -> tuple[Lattice, ArcValues]:
    encoder = tf.cast(ensure_rank(encoder, "encoder_logits", "B, T, V"), tf.float32)
    predictor = tf.cast(ensure_rank(predictor, "predictor_logits", "B, U+1, V"), tf.float32)
    lattice = build_lattice(encoder, predictor, encoder, targets)
    encoder = _subtract_row_max(encoder, lattice.node_mask[:, :, 0])
    predictor = _subtract_row_max(predictor, lattice.node_mask[:, 0, :])

    product = tf.matmul(tf.exp(encoder), tf.exp(predictor), transpose_b=True)
    log_normalizer = tf.math.log(tf.maximum(product, _MIN_PRODUCT))
    blank_logits = tf.gather(encoder, lattice.blank, axis=2)[:, :, None]
    blank_logits += tf.gather(predictor, lattice.blank, axis=2)[:, None]
    label_logits = tf.gather(encoder, lattice.next_labels, axis=2, batch_dims=1)
    label_logits += tf.gather(predictor, lattice.next_labels, batch_dims=2)[:, None]

    # Where the encoder and predictor disagree so much that the product underflows, use a per-node softmax.
    underflows = lattice.node_mask & (product < _MIN_PRODUCT)
    inputs = [tf.expand_dims(encoder, 2), tf.expand_dims(predictor, 1)]
    exact_blank_scores, exact_label_scores = score_nodes(lattice, underflows, tf.add, inputs)
    blank_scores = tf.where(underflows, exact_blank_scores, blank_logits - log_normalizer)
    label_scores = tf.where(underflows, exact_label_scores, label_logits - log_normalizer)
    return lattice, (blank_scores, label_scores)


def _subtract_row_max(logits: tf.Tensor, row_mask: tf.Tensor) -> tf.Tensor:
    """Zero the rows outside `row_mask`, and shift each row so that its maximum is 0."""
    logits = tf.where(row_mask[:, :, None], logits, 0.0)
    return logits - tf.stop_gradient(tf.reduce_max(logits, 2, keepdims=True))
