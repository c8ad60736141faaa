"""Joiners, which map an encoder frame and a predictor output to the logits of every token."""

import keras
import tensorflow as tf

from tf_rnnt.config import JoinerConfig
from tf_rnnt.layers.base import PrebuiltLayer
from tf_rnnt.layers.dense import Dense


class Joiner(PrebuiltLayer):
    """A feed-forward joiner. Callers apply the two projections, so that each runs once per frame or token."""

    def __init__(self, config: JoinerConfig, encoder_width: int, predictor_width: int, units: int) -> None:
        super().__init__()
        self.width, self.activation = config.width, config.activation
        self.encoder_projection = Dense(encoder_width, config.width, "encoder_projection")
        self.predictor_projection = Dense(predictor_width, config.width, "predictor_projection")
        self.output_projection = Dense(config.width, units, "output")

    def call(self, encoded: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
        """Map projected `encoded` and `predicted` `[..., width]`, which broadcast, to logits `[..., V]`."""
        return self.output_projection(keras.activations.get(self.activation)(encoded + predicted))


class AdditiveJoiner(PrebuiltLayer):
    """Graves 2012: the encoder and the predictor each score every token, and the scores are added."""

    def __init__(self, config: JoinerConfig, encoder_width: int, predictor_width: int, units: int) -> None:
        super().__init__()
        self.width = units
        self.encoder_projection = Dense(encoder_width, units, "encoder_projection")
        self.predictor_projection = Dense(predictor_width, self.width, "predictor_projection", use_bias=False)

    def call(self, encoded: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
        return encoded + predicted


# Each takes its config, the two input widths, and `units`: the number of logits.
JOINERS = {"network": Joiner, "additive": AdditiveJoiner}
