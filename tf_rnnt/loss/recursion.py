"""Graves's forward-backward recursion: the one `tf.while_loop` that every loss uses.

The label positions of all utterances are concatenated into one vector, whose elements are *lanes*. At each
step a path stays in its lane (a blank arc) or advances to the next lane (a label arc). If a label arc takes
no frame, as in RNN-T, lane u lags u frames behind, so a step is an anti-diagonal of the lattice. If it takes
one frame, there is no lag and a step is a frame.
"""

import tensorflow as tf

from tf_rnnt.alignment.topology import TOPOLOGIES, Topology
from tf_rnnt.loss.tracing import compile_with_xla, is_on_gpu, round_up_to_bucket

LOG_ZERO = -1e30  # finite, so that the difference of two such scores is not NaN

# Those whose nodes have a blank arc of one frame, a label arc of at most one frame, and no other arc.
SUPPORTED_TOPOLOGIES = {
    name: topology
    for name, topology in TOPOLOGIES.items()
    if topology.blank_frames == 1 and topology.label_frames in (0, 1) and topology.repeat_frames is None
}


def run_forward_backward(
    blank: tf.Tensor, label: tf.Tensor, label_lengths: tf.Tensor, topology: Topology
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Return log P(y|x) [B], and the posterior probabilities of the blank and label arcs, each [B, T, U+1].

    Args:
        blank: The blank arcs' log-probabilities, [B, T, U+1]. They must be 0 after an utterance's last
            frame, so that all paths end at the same step.
        label: The label arcs' log-probabilities, [B, T, U+1]. Absent arcs of either kind must be `LOG_ZERO`.
        label_lengths: [B].
        topology: One of `SUPPORTED_TOPOLOGIES`.
    """
    batch_size, frame_count, position_count = tf.unstack(tf.shape(blank))
    step_count = topology.count_steps(frame_count, position_count - 1)
    lane_count = batch_size * position_count
    row_padding = round_up_to_bucket(step_count) - frame_count
    lane_padding = round_up_to_bucket(lane_count) - lane_count
    positions = tf.range(lane_count + lane_padding) % position_count
    first_lanes = tf.range(batch_size) * position_count
    last_lanes = tf.reshape(tf.tile((first_lanes + label_lengths)[:, None], [1, position_count]), [-1])
    last_lanes = tf.concat([last_lanes, lane_count + tf.range(lane_padding)], 0)  # of each lane's utterance
    lags = topology.count_steps(0, positions)

    def pack_lanes(arcs: tf.Tensor, padding_value: float) -> tf.Tensor:
        arcs = tf.reshape(tf.transpose(arcs, [1, 0, 2]), [frame_count, lane_count])
        return tf.pad(arcs, [[0, row_padding], [0, lane_padding]], constant_values=padding_value)

    def unpack_lanes(arcs: tf.Tensor) -> tf.Tensor:
        arcs = tf.reshape(arcs[:frame_count, :lane_count], [frame_count, batch_size, position_count])
        return tf.transpose(arcs, [1, 0, 2])

    scores = pack_lanes(blank, 0.0), pack_lanes(label, LOG_ZERO)
    unroll = 16 if is_on_gpu() else 1  # on a GPU, a loop iteration costs more than a step's arithmetic
    total, posteriors = _compute_posteriors(scores, lags, positions == 0, last_lanes, step_count, unroll)
    return tf.gather(total, first_lanes), *map(unpack_lanes, posteriors)


@compile_with_xla
def _compute_posteriors(
    scores: tuple[tf.Tensor, tf.Tensor],
    lags: tf.Tensor,
    is_first_lane: tf.Tensor,
    last_lanes: tf.Tensor,
    step_count: tf.Tensor,
    unroll: int,
) -> tuple[tf.Tensor, tuple[tf.Tensor, tf.Tensor]]:
    """Return each lane's log-likelihood, and the posteriors of the blank and label arcs [rows, lanes]."""
    blank, label = (_shift_rows(arcs, lags) for arcs in scores)
    row_count, lane_count = tf.unstack(tf.shape(blank))
    iteration_count = (step_count + unroll - 1) // unroll

    def mirror(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, tf.maximum(iteration_count * unroll - 1 - tf.range(row_count), 0))[:, ::-1]

    # Beta is alpha on the mirrored lattice, so one loop over twice the lanes computes both.
    history, final_scores = _compute_alphas(
        tf.concat([is_first_lane, (last_lanes == tf.range(lane_count))[::-1]], 0),
        tf.concat([blank, mirror(blank)], 1),
        tf.concat([_shift_lanes(label), mirror(label)], 1),
        iteration_count,
        unroll,
    )
    total = tf.gather(final_scores, last_lanes)
    alpha, beta = history[:, :lane_count] - total, history[:, lane_count:]

    def compute_posterior(arcs: tf.Tensor, destination_beta: tf.Tensor) -> tf.Tensor:
        log_posterior = alpha + tf.cast(arcs, tf.float64) + mirror(destination_beta)
        return _shift_rows(tf.exp(tf.cast(log_posterior, tf.float32)), -lags)

    posteriors = compute_posterior(blank, beta), compute_posterior(label, _shift_lanes(beta))
    return tf.cast(total, tf.float32), posteriors


def _compute_alphas(
    is_initial: tf.Tensor, blank: tf.Tensor, label: tf.Tensor, iteration_count: tf.Tensor, unroll: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return each lane's forward log-probability before every step [rows, lanes], and after the last [lanes].

    `blank` and `label` are the scores of the arcs that enter each lane, [rows, lanes].
    """
    row_count, lane_count = tf.unstack(tf.shape(blank))
    blank, label = (tf.reshape(arcs, [-1, unroll, lane_count]) for arcs in (blank, label))

    def run_iteration(index: tf.Tensor, alpha: tf.Tensor, history: tf.TensorArray) -> tuple:
        blank_rows, label_rows = (tf.cast(tf.gather(arcs, index), tf.float64) for arcs in (blank, label))
        alphas = []
        for step in range(unroll):
            alphas.append(alpha)
            alpha = _log_add_exp(alpha + blank_rows[step], _shift_lanes(alpha) + label_rows[step])
        return index + 1, alpha, history.write(index, tf.stack(alphas))

    alpha = tf.cast(tf.where(is_initial, 0.0, LOG_ZERO), tf.float64)
    initial_state = 0, alpha, tf.TensorArray(tf.float64, row_count // unroll)
    _, alpha, history = tf.while_loop(lambda index, *_: index < iteration_count, run_iteration, initial_state)
    return tf.reshape(history.stack(), [row_count, lane_count]), alpha


def _shift_rows(arcs: tf.Tensor, lags: tf.Tensor) -> tf.Tensor:
    """Shift each lane of `arcs` [rows, lanes] down by its lag. No path reaches the edge-padded rows."""
    row_count, lane_count = tf.unstack(tf.shape(arcs))
    source_rows = tf.clip_by_value(tf.range(row_count)[:, None] - lags, 0, row_count - 1)
    return tf.gather(tf.reshape(arcs, [-1]), source_rows * lane_count + tf.range(lane_count))


def _shift_lanes(scores: tf.Tensor) -> tf.Tensor:
    """Give each lane, on the last axis, the score of the previous lane."""
    paddings = [[0, 0]] * (scores.shape.rank - 1) + [[1, 0]]
    return tf.pad(scores[..., :-1], paddings, constant_values=LOG_ZERO)


def _log_add_exp(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    # Scores reach the thousands, where float32 would lose three digits of the gradient. The correction
    # is below 1, so the expensive exp and log can run in float32.
    correction = tf.math.log(1 + tf.exp(tf.cast(-tf.abs(a - b), tf.float32)))
    return tf.maximum(a, b) + tf.cast(correction, tf.float64)
