"""The lattices of a batch: validation of labels and lengths, and the loss as a function of arc scores."""

from typing import NamedTuple

import tensorflow as tf

from tf_rnnt.alignment.topology import Topology
from tf_rnnt.errors import InputError
from tf_rnnt.loss.recursion import LOG_ZERO, SUPPORTED_TOPOLOGIES, run_forward_backward
from tf_rnnt.loss.tracing import detach_tensors, trace_once

# A posterior below float32's resolution is set to 0, so that backward passes can skip most of the lattice.
_MIN_POSTERIOR = 1e-7

ArcValues = tuple[tf.Tensor, tf.Tensor]  # for the blank arc and the label arc of each node, each [B, T, U+1]


class Targets(NamedTuple):
    """The arguments of `rnnt_loss` that define the lattice, before validation."""

    labels: tf.Tensor
    logit_lengths: tf.Tensor
    label_lengths: tf.Tensor
    blank: int | tf.Tensor


class Lattice(NamedTuple):
    """The nodes (utterance, frame, label position) of a batch, and the symbols on their outgoing arcs."""

    node_mask: tf.Tensor  # [B, T, U+1] bool: the node is within its utterance's lengths
    next_labels: tf.Tensor  # [B, U+1]: blank after the last label
    blank: tf.Tensor  # []
    logit_lengths: tf.Tensor  # [B]
    label_lengths: tf.Tensor  # [B]
    is_valid: tf.Tensor  # [B] bool: the utterance passed validation


def build_lattice(
    by_frame: tf.Tensor, by_position: tf.Tensor, by_symbol: tf.Tensor, targets: Targets
) -> Lattice:
    """Validate `targets`, and return their lattice. Only the shapes of the other arguments are read.

    Args:
        by_frame: [B, T, ...].
        by_position: [B, ..., U+1, _].
        by_symbol: [..., V].
    """
    frame_shape, position_shape = tf.shape(by_frame), tf.shape(by_position)
    return _build_lattice(
        tf.stack([frame_shape[0], frame_shape[1], position_shape[-2], tf.shape(by_symbol)[-1]]),
        position_shape[0],
        tf.cast(ensure_rank(targets.labels, "labels", "B, U"), tf.int32),
        tf.cast(ensure_rank(targets.logit_lengths, "logit_lengths", "B"), tf.int32),
        tf.cast(ensure_rank(targets.label_lengths, "label_lengths", "B"), tf.int32),
        tf.cast(targets.blank, tf.int32),
    )


def ensure_rank(value: tf.Tensor, name: str, axes: str) -> tf.Tensor:
    """Convert `value` to a tensor with one dimension for each of the comma-separated `axes`."""
    tensor, rank = tf.convert_to_tensor(value), len(axes.split(","))
    if tensor.shape.rank not in (None, rank):
        raise InputError(f"{name} must have shape [{axes}]; got {tensor.shape}")
    return tensor if tensor.shape.rank else tf.ensure_shape(tensor, [None] * rank)


@trace_once
def _build_lattice(shape: tf.Tensor, predictor_batch_size: tf.Tensor, *targets: tf.Tensor) -> Lattice:
    batch_size, frame_count, position_count, vocab_size = tf.unstack(shape, 4)
    sizes = tf.stack([predictor_batch_size, *(tf.shape(tensor)[0] for tensor in targets[:3])])
    message = "predictor, labels, logit_lengths and label_lengths must each have the batch size"
    is_consistent = tf.reduce_all(sizes == batch_size)
    with tf.control_dependencies([tf.Assert(is_consistent, [message, batch_size, "but have", sizes])]):
        labels, logit_lengths, label_lengths, blank = tf.identity_n(targets)

    max_labels = tf.minimum(tf.shape(labels)[1], position_count - 1)
    labels = tf.pad(labels[:, :max_labels], [[0, 0], [0, position_count - max_labels]])
    is_label = tf.range(position_count) < tf.minimum(label_lengths, max_labels)[:, None]
    blank_id = tf.where(blank < 0, blank + vocab_size, blank)
    checks = [  # (failure condition, message)
        (
            (blank_id < 0) | (blank_id >= vocab_size),
            ["blank is outside the vocabulary:", blank, "of", vocab_size],
        ),
        (
            (logit_lengths < 1) | (logit_lengths > frame_count),
            ["logit_lengths must be between 1 and", frame_count, "but are", logit_lengths],
        ),
        (
            (label_lengths < 0) | (label_lengths > max_labels),
            ["label_lengths must be between 0 and", max_labels, "but are", label_lengths],
        ),
        (
            tf.reduce_any(is_label & ((labels < 0) | (labels >= vocab_size)), 1),
            ["labels must lie within the vocabulary of size", vocab_size, "but are", labels],
        ),
        (
            tf.reduce_any(is_label & (labels == blank_id), 1),
            ["labels must not contain blank,", blank_id, "but are", labels],
        ),
    ]
    # XLA drops assertions. Under it, `is_valid` makes the loss of an invalid utterance NaN instead.
    is_valid = ~tf.reduce_any([tf.broadcast_to(failed, [batch_size]) for failed, _ in checks], 0)
    with tf.control_dependencies([tf.Assert(~tf.reduce_any(failed), data, 256) for failed, data in checks]):
        logit_lengths = tf.clip_by_value(logit_lengths, 1, frame_count)
        label_lengths = tf.clip_by_value(label_lengths, 0, max_labels)
        node_mask = build_node_mask(logit_lengths, label_lengths, frame_count, position_count)
        next_labels = tf.where(is_label, labels, blank_id)
        return Lattice(node_mask, next_labels, blank_id, logit_lengths, label_lengths, is_valid)


def build_node_mask(
    logit_lengths: tf.Tensor, label_lengths: tf.Tensor, frame_count: tf.Tensor, position_count: tf.Tensor
) -> tf.Tensor:
    """Return the mask [B, frame_count, position_count] of the nodes within the lengths [B]."""
    frame_mask = tf.range(frame_count) < logit_lengths[:, None]
    return frame_mask[:, :, None] & (tf.range(position_count) <= label_lengths[:, None])[:, None]


def compute_loss(
    lattice: Lattice, scores: ArcValues, topology: str, fastemit: float = 0.0, delay_penalty: float = 0.0
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the loss [B] and the label arcs' posteriors [B, T, U+1], from the arcs' log-probabilities."""
    if not isinstance(topology, str) or topology not in SUPPORTED_TOPOLOGIES:
        raise InputError(f"topology must be one of {', '.join(SUPPORTED_TOPOLOGIES)}; got {topology!r}")
    label_weight, penalty = 1 + tf.cast(fastemit, tf.float32), tf.cast(delay_penalty, tf.float32)

    @tf.custom_gradient
    def run_forward(*scores: tf.Tensor) -> tuple:
        loss, (blank_posteriors, label_posteriors) = _compute_loss_and_posteriors(
            lattice, *detach_tensors((scores, penalty)), SUPPORTED_TOPOLOGIES[topology]
        )

        def run_backward(upstream: tf.Tensor, _: tf.Tensor) -> ArcValues:
            scale = -tf.convert_to_tensor(upstream)[:, None, None]
            return scale * blank_posteriors, scale * label_weight * label_posteriors

        return (loss, label_posteriors), run_backward

    loss, label_posteriors = run_forward(*scores)
    return tf.ensure_shape(loss, [None]), tf.stop_gradient(label_posteriors)


@trace_once
def _compute_loss_and_posteriors(
    lattice: Lattice, scores: ArcValues, delay_penalty: tf.Tensor, topology: Topology
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    (blank, label), node_mask = scores, lattice.node_mask
    _, frame_count, position_count = tf.unstack(tf.shape(blank))
    frame, lengths = tf.range(frame_count)[:, None], lattice.logit_lengths[:, None, None]
    label += delay_penalty * tf.cast(lengths - 1 - 2 * frame, tf.float32) / 2
    is_invalid = ~lattice.is_valid | tf.reduce_any(node_mask & tf.math.is_nan(blank + label), [1, 2])

    # The comparisons also replace NaN, which the recursion would propagate to other utterances.
    has_label = node_mask & (tf.range(position_count) < lattice.label_lengths[:, None, None])
    blank = tf.where(node_mask & (blank > LOG_ZERO), blank, tf.where(frame < lengths, LOG_ZERO, 0.0))
    label = tf.where(has_label & (label > LOG_ZERO), label, LOG_ZERO)
    log_likelihood, *posteriors = run_forward_backward(blank, label, lattice.label_lengths, topology)

    has_no_path = log_likelihood < LOG_ZERO / 2
    is_rounding_error = (log_likelihood > 0) & (delay_penalty == 0)  # a probability above 1
    loss = tf.where(has_no_path | is_rounding_error, 0.0, -log_likelihood)
    has_gradient = node_mask & ~(has_no_path | is_invalid)[:, None, None]
    posteriors = [tf.where(has_gradient & (arcs > _MIN_POSTERIOR), arcs, 0.0) for arcs in posteriors]
    return tf.where(is_invalid, float("nan"), loss), posteriors
