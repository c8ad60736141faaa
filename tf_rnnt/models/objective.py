"""The training objective of a transducer, with the auxiliary heads that only training uses."""

from typing import Any

import tensorflow as tf

from tf_rnnt.config import LossConfig
from tf_rnnt.layers.base import PrebuiltLayer
from tf_rnnt.layers.dense import Dense
from tf_rnnt.loss import additive_loss_and_band, additive_rnnt_loss, fused_rnnt_loss, pruned_rnnt_loss
from tf_rnnt.loss.ctc import ctc_loss
from tf_rnnt.models.joiners import AdditiveJoiner, Joiner

Targets = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


class Objective(PrebuiltLayer):
    """The transducer loss, plus an auxiliary CTC loss, plus the additive loss that selects a pruning band."""

    def __init__(
        self, config: LossConfig, encoder_width: int, predictor_width: int, vocabulary_size: int
    ) -> None:
        super().__init__()
        self.settings = config
        if config.ctc_weight and config.get_topology().is_transducer:
            self.ctc_head = Dense(encoder_width, vocabulary_size, "ctc_head")
        if config.kind == "pruned":
            self.encoder_head = Dense(encoder_width, vocabulary_size, "encoder_head")
            self.predictor_head = Dense(predictor_width, vocabulary_size, "predictor_head")

    def get_heads(self) -> dict[str, Dense]:
        names = ("ctc_head", "encoder_head", "predictor_head")
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def compute_losses(
        self, joiner: Joiner | AdditiveJoiner, frames: tf.Tensor, predictions: tf.Tensor, targets: Targets
    ) -> tf.Tensor:
        """Return the loss `[B]` of each utterance.

        `frames` is `[B, T, encoder_width]` and `predictions` is `[B, U + 1, predictor_width]`. `targets` are
        the labels `[B, U]`, the frame lengths `[B]` and the label lengths `[B]`.
        """
        config = self.settings
        projected = joiner.encoder_projection(frames), joiner.predictor_projection(predictions)
        if not config.get_topology().is_transducer:
            return ctc_loss(projected[0], *targets)

        options: dict[str, Any] = {
            "topology": config.topology,
            "fastemit": config.fastemit,
            "delay_penalty": config.delay_penalty,
        }
        if isinstance(joiner, AdditiveJoiner):
            losses = additive_rnnt_loss(*projected, *targets, **options)
        else:
            output = joiner.output_projection
            kernel, bias = map(tf.convert_to_tensor, (output.kernel, output.bias))
            joiner_inputs = *projected, kernel, bias, *targets
            if config.kind == "pruned":
                heads = self.encoder_head(frames), self.predictor_head(predictions)
                width = config.band_width
                additive_loss, band = additive_loss_and_band(*heads, *targets, width=width, **options)
                losses = pruned_rnnt_loss(*joiner_inputs, band, activation=joiner.activation, **options)
                losses += config.additive_weight * additive_loss
            else:
                losses = fused_rnnt_loss(*joiner_inputs, activation=joiner.activation, **options)
        if config.ctc_weight:
            losses += config.ctc_weight * ctc_loss(self.ctc_head(frames), *targets)
        return losses
