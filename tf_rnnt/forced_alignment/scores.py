"""Log-probabilities inside a band. The joiner dominates the cost, so its rows are deduplicated."""

from collections.abc import Iterator

import numpy as np

from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.trellis import Band
from tf_rnnt.decoding.emissions import log_softmax
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.text.tokens import BLANK

STEPS_PER_BLOCK = 512
JOINER_BATCH_SIZE = 1024


def score_band(
    model: InferenceModel, frames: np.ndarray, lattice: Lattice, band: Band
) -> Iterator[np.ndarray]:
    """Yield, for each step, the interleaved log-probabilities of blank and the next label at its nodes.

    Args:
        frames: The encoder's output, [T, J].
    """
    predictions, prediction_indices = _run_predictor(model, lattice)
    next_labels = np.array([*lattice.labels, BLANK])
    for start in range(0, lattice.step_count, STEPS_PER_BLOCK):
        min_positions, max_positions = (bound[start : start + STEPS_PER_BLOCK] for bound in band)
        widths = max_positions + 1 - min_positions
        ends = widths.cumsum()
        # The step and the label position of each node in the block, flattened.
        steps = np.arange(start, start + len(widths)).repeat(widths)
        positions = np.arange(ends[-1]) + (max_positions + 1 - ends).repeat(widths)
        # No complete path has an out-of-range frame index, so the clipped nodes do not affect the result.
        frame_indices = lattice.get_frames(steps, 2 * positions).clip(0, len(frames) - 1)
        # For hours of audio the keys would overflow int32.
        keys = frame_indices.astype(np.int64) * len(predictions) + prediction_indices[positions]
        scores = _run_joiner(model, frames, predictions, keys, next_labels[positions])
        yield from np.split(scores.ravel(), 2 * ends[:-1])


def _run_predictor(model: InferenceModel, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """Return the unique predictor outputs [N, J], and the index of each label position's output, [U+1].

    A predictor with a short context has many duplicate outputs.
    """
    state, indices, index_by_output = model.create_predictor_state(), [], dict[bytes, int]()
    for token in (BLANK, *(lattice.labels if lattice.topology.is_transducer else ())):
        output, state = model.predict(np.array([token]), state)
        indices.append(index_by_output.setdefault(output.tobytes(), len(index_by_output)))
    predictions = np.frombuffer(b"".join(index_by_output), output.dtype).reshape(len(index_by_output), -1)
    return predictions, np.broadcast_to(indices, len(lattice.labels) + 1)


def _run_joiner(
    model: InferenceModel, frames: np.ndarray, predictions: np.ndarray, keys: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return the log-probabilities [N, 2] of blank and of `labels` [N].

    Each of `keys` [N] is `frame_index * len(predictions) + prediction_index`.
    """
    order = keys.argsort()  # makes the nodes of one joiner batch contiguous
    unique_keys, offsets, rows = np.unique(keys[order], return_index=True, return_inverse=True)
    starts, scores = range(0, len(unique_keys), JOINER_BATCH_SIZE), np.empty((len(keys), 2))
    for start, first, end in zip(starts, offsets[starts], [*offsets[starts[1:]], len(keys)], strict=True):
        frame, prediction = np.divmod(unique_keys[start : start + JOINER_BATCH_SIZE], len(predictions))
        log_probs = log_softmax(model.join(frames[frame], predictions[prediction]))
        nodes, row = order[first:end], rows[first:end] - start
        scores[nodes, 0], scores[nodes, 1] = log_probs[row, BLANK], log_probs[row, labels[nodes]]
    return scores
