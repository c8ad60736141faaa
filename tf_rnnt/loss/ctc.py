"""The CTC loss, computed by the transducer's recursion so that it runs on any device and under XLA.

Positions alternate: blank, the first label, blank, and so on to a final blank. CTC allows a transition from
one label directly to the next, two positions ahead, so each frame takes two steps of a monotonic lattice.
The first emits the frame's symbol. The second may take an epsilon arc from a label to the following blank.
"""

import tensorflow as tf

from tf_rnnt.alignment.topology import MONOTONIC
from tf_rnnt.loss.lattice import Lattice, Targets, build_lattice, build_node_mask, compute_loss, ensure_rank
from tf_rnnt.loss.recursion import LOG_ZERO


def ctc_loss(
    logits: tf.Tensor, labels: tf.Tensor, logit_lengths: tf.Tensor, label_lengths: tf.Tensor, blank: int = 0
) -> tf.Tensor:
    """Return -log P(labels | logits) for each utterance, [B] float32, and 0 if it has too few frames.

    `logits` is [B, T, V]. The other arguments are those of `rnnt_loss`.
    """
    logits = tf.cast(ensure_rank(logits, "logits", "B, T, V"), tf.float32)
    by_position = tf.pad(ensure_rank(labels, "labels", "B, U"), [[0, 0], [0, 1]])[..., None]
    lattice = build_lattice(logits, by_position, logits, Targets(labels, logit_lengths, label_lengths, blank))
    log_probs = tf.nn.log_softmax(tf.where(lattice.node_mask[:, :, :1], logits, 0.0))

    symbols = _interleave(tf.fill(tf.shape(lattice.next_labels), lattice.blank), lattice.next_labels)
    # An emitted blank must separate two equal labels, so there is no epsilon arc between them.
    is_repeated = lattice.next_labels == tf.roll(lattice.next_labels, -1, 1)
    is_epsilon = _interleave(tf.zeros_like(is_repeated), ~is_repeated)[:, None]

    scores = tf.gather(log_probs, symbols, axis=2, batch_dims=1)
    zeros, next_scores = tf.zeros_like(scores), tf.roll(scores, -1, 2)
    stay = _interleave(scores, zeros)
    advance = _interleave(tf.where(is_epsilon, LOG_ZERO, next_scores), tf.where(is_epsilon, zeros, LOG_ZERO))

    lengths = 2 * lattice.logit_lengths, 2 * lattice.label_lengths
    node_mask = build_node_mask(*lengths, tf.shape(stay)[1], tf.shape(stay)[2])
    expanded_lattice = Lattice(node_mask, symbols, lattice.blank, *lengths, lattice.is_valid)
    return compute_loss(expanded_lattice, (stay, advance), MONOTONIC.name)[0]


def _interleave(even: tf.Tensor, odd: tf.Tensor) -> tf.Tensor:
    """Interleave two tensors of the same shape along axis 1."""
    shape = tf.unstack(tf.shape(even))
    return tf.reshape(tf.stack([even, odd], 2), [shape[0], 2 * shape[1], *shape[2:]])
