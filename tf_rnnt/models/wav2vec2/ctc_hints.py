"""Append a trained CTC head's scores to the frames, so that a transducer head can start equivalent to it.

CTC merges a token with the same token in the previous frame. For a transducer that emits at most one token
per frame, and whose last token was `y`, that moves a fraction `r` of `p(y)` to blank, where `r` is the
probability that the previous frame was still `y` and not yet blank.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_rnnt.layers.base import PrebuiltLayer

RANGE = 16.0  # of every hint, in nats
PROBABILITY_FLOOR = float(np.exp(-RANGE))
INVERSE_TEMPERATURE = 8.0  # makes `r` nearly 0 or 1, as it is in greedy CTC
GATE_BIAS = 1.5 * RANGE  # large enough to zero any hint in a ReLU
HINTS_PER_TOKEN = 3


class CtcHints(PrebuiltLayer):
    """Appends for each token `RANGE + log p`, its penalty from merging, and the resulting bonus for blank."""

    def __init__(self, input_width: int, token_count: int) -> None:
        super().__init__(name="ctc_hints", dtype="float32")
        self.width = input_width + HINTS_PER_TOKEN * token_count
        self.state_shapes = {"last_token": (2, token_count)}

    def call(
        self, frames: tf.Tensor, logits: tf.Tensor, last_token: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `frames` `[B, T, input_width]` with the hints of `logits` `[B, T, V]`, and the next state.

        `last_token` `[B, 2, V]` is each token's probability of being active in the previous frame, and of
        having been followed only by blanks.
        """
        scores = tf.maximum(tf.nn.log_softmax(logits), -RANGE)
        sharpened = tf.maximum(tf.nn.log_softmax(INVERSE_TEMPERATURE * scores), -RANGE)
        active = tf.concat([last_token[:, :1], tf.exp(sharpened)], 1)
        # After frame t, a token is finished if it was active at some s < t, and only blanks followed.
        blanks = tf.pad(tf.cumsum(sharpened[..., :1], axis=1), [[0, 0], [1, 0], [0, 0]])
        all_blank = tf.exp(tf.minimum(blanks - tf.transpose(blanks, [0, 2, 1]), 0.0))
        causal_mask = np.tri(frames.shape[1] + 1, k=-1, dtype=np.float32)
        finished = (all_blank * causal_mask) @ active + tf.exp(blanks) * last_token[:, 1:]

        repeating, separated = active[:, :-1] + PROBABILITY_FLOOR, finished[:, :-1] + PROBABILITY_FLOOR
        repeat_penalty = tf.math.log(1.0 + repeating / separated)  # -log(1 - r)
        fraction = repeating / (repeating + separated)  # r
        blank_bonus = tf.math.log(1.0 + fraction * tf.exp(scores - scores[..., :1]))
        hints = tf.concat([frames, RANGE + scores, repeat_penalty, blank_bonus], -1)
        return hints, tf.concat([active[:, -1:], finished[:, -1:]], 1)


def imitate_ctc(model: Any) -> None:
    """Initialise a stateless predictor and a ReLU joiner to apply the hints.

    The output weights of the joiner's other units start at zero.
    """
    predictor, joiner, token_count = model.predictor, model.joiner, len(model.tokenizer)
    hint_count, identity = HINTS_PER_TOKEN * token_count, np.eye(token_count)

    # The predictor's first units are a one-hot of the last token. They are scaled up here, since a large
    # weight after them would amplify the noise of training.
    embedding, (mix, mix_bias) = predictor.embedding.numpy(), predictor.mix.get_weights()
    embedding[:, :token_count], mix[:, :token_count] = identity, 0
    mix[-predictor.width :][:token_count, :token_count] = GATE_BIAS * identity
    predictor.embedding.assign(embedding)
    predictor.mix.set_weights([mix, mix_bias])

    # The joiner's first units copy the hints, with the merge terms gated to that token.
    encoder_kernel, encoder_bias = joiner.encoder_projection.get_weights()
    encoder_kernel[-hint_count:] /= RANGE
    encoder_kernel[:, :hint_count] = 0
    encoder_kernel[-hint_count:, :hint_count] = np.eye(hint_count)
    predictor_kernel, predictor_bias = joiner.predictor_projection.get_weights()
    predictor_kernel[:token_count] /= GATE_BIAS
    predictor_kernel[:, :hint_count] = 0
    predictor_kernel[:token_count, token_count:hint_count] = np.tile(identity, 2)
    predictor_bias[token_count:hint_count] = -GATE_BIAS
    output_kernel = np.zeros(joiner.output_projection.kernel.shape)
    output_kernel[:token_count] = identity
    output_kernel[token_count + 1 : 2 * token_count] = -identity[1:]
    output_kernel[2 * token_count + 1 : hint_count, 0] = 1
    joiner.encoder_projection.set_weights([encoder_kernel, encoder_bias])
    joiner.predictor_projection.set_weights([predictor_kernel, predictor_bias])
    joiner.output_projection.kernel.assign(output_kernel)

    if model.config.loss.kind == "pruned":  # the CTC scores already locate the pruning band
        model.objective.encoder_head.kernel.assign(encoder_kernel[:, :token_count])
        model.objective.predictor_head.kernel.assign(0 * model.objective.predictor_head.kernel)
