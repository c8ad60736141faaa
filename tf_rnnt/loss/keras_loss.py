"""The transducer loss for `model.compile`."""

from typing import Any

import keras
import tensorflow as tf

from tf_rnnt.loss.from_logits import rnnt_loss


@keras.saving.register_keras_serializable(package="tf_rnnt")
class RNNTLoss(keras.losses.Loss):
    """`rnnt_loss` for a model that outputs logits [B, T, U+1, V].

    Keras passes a loss one target tensor: the labels, [B, U], padded with blank or with a negative number.
    To pass the lengths too, build it with `RNNTLoss.targets`; otherwise every utterance has T frames.

    >>> logits = tf.zeros([1, 12, 3, 4])
    >>> round(float(RNNTLoss()(RNNTLoss.targets([[1, 2]], logit_lengths=[10], label_lengths=[2]), logits)), 3)
    12.628

    `reduction` and `name` are those of `keras.losses.Loss`, and the other arguments those of `rnnt_loss`.
    """

    def __init__(
        self,
        blank: int = 0,
        *,
        fastemit: float = 0.0,
        delay_penalty: float = 0.0,
        topology: str = "rnnt",
        reduction: str | None = "sum_over_batch_size",
        name: str = "rnnt_loss",
    ) -> None:
        super().__init__(name=name, reduction=reduction, dtype="float32")
        self.blank = blank
        self.options: dict = {"fastemit": fastemit, "delay_penalty": delay_penalty, "topology": topology}

    @staticmethod
    def targets(labels: tf.Tensor, logit_lengths: tf.Tensor, label_lengths: tf.Tensor) -> tf.Tensor:
        """Pack labels [B, U] and both lengths [B] into one target, [B, U+2]."""
        lengths = tf.stack([tf.cast(logit_lengths, tf.int32), tf.cast(label_lengths, tf.int32)], 1)
        return tf.concat([tf.cast(labels, tf.int32), lengths], 1)

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        batch_size, frame_count, position_count, vocab_size = tf.unstack(tf.shape(y_pred), 4)
        targets = tf.cast(y_true, tf.int32)
        labels = targets[:, : position_count - 1]
        is_label = (labels >= 0) & (labels != self.blank % vocab_size)
        label_lengths = tf.reduce_max(tf.where(is_label, tf.range(tf.shape(labels)[1]) + 1, 0), 1)
        default_lengths = tf.stack([tf.fill([batch_size], frame_count), tf.maximum(label_lengths, 0)], 1)
        # Packed lengths, if present, come first and so take precedence over the default ones.
        lengths = tf.concat([targets[:, position_count - 1 :], default_lengths], 1)
        message = "RNNTLoss needs targets [B, U], or [B, U+2] from RNNTLoss.targets,"
        packed_count = tf.shape(lengths)[1] - 2
        details = [message, "for logits [B, T, U+1, V]; got", tf.shape(targets), tf.shape(y_pred)]
        with tf.control_dependencies([tf.Assert((packed_count == 0) | (packed_count == 2), details, 4)]):
            return rnnt_loss(y_pred, labels, lengths[:, 0], lengths[:, 1], self.blank, **self.options)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "reduction": self.reduction, "blank": self.blank, **self.options}
