"""Estimate a model's memory from its config, so that an oversized one is refused before it is built.

This module does not import TensorFlow.
"""

from tf_rnnt.config import Config
from tf_rnnt.errors import InputError

MIN_STEP_VALUE_LIMIT = 2**26  # float32 values in a stream's state, or in one activation of a step
STEP_VALUES_PER_WEIGHT = 4  # the limit for a model with more weights


def check_step_size(config: Config) -> None:
    """Raise `InputError` if a streaming step needs memory that is disproportionate to the weight count."""
    limit = max(MIN_STEP_VALUE_LIMIT, STEP_VALUES_PER_WEIGHT * config.encoder.count_weights())
    for name, value_count in config.encoder.count_step_values().items():
        if value_count > limit:
            raise InputError(
                f"one encoder step needs {value_count:,} values for its {name}, and the limit is {limit:,}; "
                "reduce encoder.chunk_ms, encoder.left_context_ms or encoder.heads"
            )


def count_weights(config: Config, vocabulary_size: int, has_custom_encoder: bool = False) -> int:
    """Return a lower bound on the weight count: the matrices, without biases, norms or a custom encoder."""
    encoder, predictor, joiner = config.encoder, config.predictor, config.joiner
    encoder_count, encoder_width = (0, 1) if has_custom_encoder else (encoder.count_weights(), encoder.width)
    predictor_width = 0 if predictor.kind == "none" else predictor.width
    square_count = 8 * predictor.layers if predictor.kind == "lstm" else predictor.context
    predictor_count = predictor_width * (vocabulary_size + square_count * predictor_width)
    input_width = encoder_width + predictor_width
    if joiner.kind == "additive":
        joiner_count = input_width * vocabulary_size
    else:
        joiner_count = (input_width + vocabulary_size) * joiner.width
    has_ctc_head = bool(config.loss.ctc_weight) and config.loss.get_topology().is_transducer
    auxiliary_width = has_ctc_head * encoder_width + (config.loss.kind == "pruned") * input_width
    return encoder_count + predictor_count + joiner_count + auxiliary_width * vocabulary_size
