"""The transducer loss from a full tensor of logits."""

import tensorflow as tf

from tf_rnnt.loss.lattice import Targets, build_lattice, compute_loss, ensure_rank
from tf_rnnt.loss.nodes import score_nodes


def rnnt_loss(
    logits: tf.Tensor,
    labels: tf.Tensor,
    logit_lengths: tf.Tensor,
    label_lengths: tf.Tensor,
    blank: int = 0,
    *,
    fastemit: float = 0.0,
    delay_penalty: float = 0.0,
    topology: str = "rnnt",
) -> tf.Tensor:
    """Return -log P(labels | logits) for each utterance, [B] float32 (Graves 2012).

    >>> loss = rnnt_loss(tf.zeros([1, 10, 3, 4]), [[1, 2]], logit_lengths=[10], label_lengths=[2])
    >>> round(float(loss[0]), 3)
    12.628

    Args:
        logits: Unnormalised scores, [B, T, U+1, V], of any float type. Padding is never read.
        labels: [B, U], padded with any value.
        logit_lengths: The number of frames in each utterance, [B].
        label_lengths: The number of labels in each utterance, [B].
        blank: Index of the blank symbol. A negative index counts from the end.
        fastemit: Scales the gradient of label arcs by 1 + `fastemit`. The loss's value is unchanged.
        delay_penalty: Adds `delay_penalty` * ((T - 1) / 2 - t) to the score of a label emitted at frame t.
        topology: "rnnt", or "monotonic" for one symbol per frame. An utterance with no alignment (under
            "monotonic", one with more labels than frames) has loss 0 and no gradient.

    Raises:
        tf.errors.InvalidArgumentError: A label or a length is out of range. Inside a caller's
            `jit_compile=True`, where XLA drops assertions, that utterance's loss is NaN.
    """
    logits = ensure_rank(logits, "logits", "B, T, U+1, V")
    lattice = build_lattice(logits, logits, logits, Targets(labels, logit_lengths, label_lengths, blank))
    scores = score_nodes(lattice, lattice.node_mask, tf.identity, [logits])
    return compute_loss(lattice, scores, topology, fastemit, delay_penalty)[0]
