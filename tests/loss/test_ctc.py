import numpy as np
import pytest
import tensorflow as tf

from tf_rnnt.loss.ctc import ctc_loss


def test_uniform_logits_give_the_alignment_count():
    labels = tf.constant([[1, 2, 3], [1, 2, 2], [0, 0, 0], [1, 1, 1]])
    losses = ctc_loss(tf.zeros([4, 6, 4]), labels, [6, 6, 6, 4], [3, 3, 0, 3])
    np.testing.assert_allclose(losses, [*(6 * np.log(4) - np.log([84, 28, 1])), 0], 1e-5)


def test_labels_of_width_zero():
    losses = ctc_loss(tf.zeros([1, 6, 4]), tf.zeros([1, 0], tf.int32), [5], [0])
    np.testing.assert_allclose(losses, [5 * np.log(4)], 1e-5)


def compute_loss_and_gradients(compute_loss, logits):
    logits = tf.constant(logits)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = compute_loss(logits)
    return loss, tape.gradient(loss, logits)


@pytest.mark.parametrize("seed", range(8))
def test_matches_tensorflow_ctc_loss_with_invalid_padding(seed):
    rng = np.random.default_rng(seed)
    logits, labels = rng.normal(0, 3, (4, 14, 4)).astype(np.float32), rng.integers(1, 4, (4, 6), np.int32)
    label_lengths = rng.integers(1, 7, 4, np.int32)
    is_label = np.arange(6) < label_lengths[:, None]
    min_lengths = label_lengths + (is_label[:, 1:] & (np.diff(labels) == 0)).sum(1)
    lengths = np.int32([min_lengths[0], *rng.integers(min_lengths[1:], 15)])
    sparse = tf.sparse.from_dense(labels * is_label)
    expected = compute_loss_and_gradients(
        lambda x: tf.nn.ctc_loss(sparse, x, None, lengths, False, blank_index=0), logits
    )

    logits[np.arange(14) >= lengths[:, None]], labels[~is_label] = np.nan, -7
    actual = compute_loss_and_gradients(lambda x: ctc_loss(x, labels, lengths, label_lengths), logits)
    for actual_value, expected_value in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_value, expected_value, 1e-4, 1e-4)
