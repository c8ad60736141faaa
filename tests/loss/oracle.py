"""Reference implementations in float64 for one utterance. They share no code with the package."""

from itertools import combinations

import numpy as np


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def sum_over_alignments(
    logits: np.ndarray, labels: np.ndarray, blank: int = 0, delay_penalty: float = 0.0, topology: str = "rnnt"
) -> float:
    """Compute the loss by its definition: the sum of the probabilities of all alignments."""
    scores, frame_count = log_softmax(logits), len(logits)
    monotonic = topology == "monotonic"
    step_count = frame_count if monotonic else frame_count + len(labels)
    path_scores = []
    for label_steps in combinations(range(step_count if monotonic else step_count - 1), len(labels)):
        t, u, score = 0, 0, 0.0
        for step in range(step_count):
            if step in label_steps:
                score += scores[t, u, labels[u]] + delay_penalty * ((frame_count - 1) / 2 - t)
                t, u = t + monotonic, u + 1
            else:
                score += scores[t, u, blank]
                t += 1
        path_scores.append(score)
    return -np.logaddexp.reduce(path_scores)


def compute_loss_and_gradient(
    logits: np.ndarray,
    labels: np.ndarray,
    blank: int = 0,
    fastemit: float = 0.0,
    delay_penalty: float = 0.0,
    topology: str = "rnnt",
    allowed: np.ndarray | None = None,
) -> tuple[float, np.ndarray]:
    """Run Graves's recursion, node by node, on logits [T, U+1, V]. Paths use only the `allowed` nodes."""
    scores = log_softmax(logits)
    frame_count, position_count, _ = logits.shape
    arcs = []  # (source, symbol, destination, log-weight), in topological order
    for t, u in np.ndindex(frame_count, position_count):
        if allowed is None or allowed[t, u]:
            arcs.append(((t, u), blank, (t + 1, u), scores[t, u, blank]))
            if u < len(labels):
                weight = scores[t, u, labels[u]] + delay_penalty * ((frame_count - 1) / 2 - t)
                arcs.append(((t, u), labels[u], (t + (topology == "monotonic"), u + 1), weight))

    alpha, beta = np.full((2, frame_count + 1, position_count), -np.inf)
    alpha[0, 0] = beta[-1, -1] = 0
    for source, _, destination, weight in arcs:
        alpha[destination] = np.logaddexp(alpha[destination], alpha[source] + weight)
    for source, _, destination, weight in reversed(arcs):
        beta[source] = np.logaddexp(beta[source], weight + beta[destination])

    counts = np.zeros_like(scores)
    for source, symbol, destination, weight in arcs:
        posterior = np.exp(alpha[source] + weight + beta[destination] - beta[0, 0])
        counts[source][symbol] = posterior * (1 if symbol == blank else 1 + fastemit)
    return -beta[0, 0], counts.sum(-1, keepdims=True) * np.exp(scores) - counts
