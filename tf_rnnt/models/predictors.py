"""Predictors (prediction networks), which encode the previously emitted tokens."""

import keras
import tensorflow as tf

from tf_rnnt.config import PredictorConfig
from tf_rnnt.layers.base import PrebuiltLayer, State, StateShapes, get_shape, prepend_cache
from tf_rnnt.layers.dense import Dense
from tf_rnnt.layers.lstm import create_lstm, get_lstm_state_shapes, run_lstm


class Predictor(PrebuiltLayer):
    """Maps tokens `[B, U]` and a state to `[B, U, width]` and the next state.

    A transcript starts from a zero state, with blank as its first token.
    """

    state_shapes: StateShapes

    def __init__(self, config: PredictorConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.width = config.width
        initializer = keras.initializers.RandomNormal(0, 1)
        self.embedding = self.add_weight((vocabulary_size, config.width), initializer, name="embedding")

    def embed_tokens(self, tokens: tf.Tensor) -> tf.Tensor:
        # Gathering from the value gives a dense gradient, which clipping and all-reduce need.
        return tf.gather(tf.convert_to_tensor(self.embedding), tokens)


class StatelessPredictor(Predictor):
    """Depends on only the last `context` tokens (Ghodsi et al. 2020), so it cannot memorise a corpus."""

    def __init__(self, config: PredictorConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size)
        self.context = config.context
        self.state_shapes = {"context": (config.context - 1, config.width)}
        self.mix = Dense(config.context * config.width, config.width, "mix")

    def call(self, tokens: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        length = get_shape(tokens)[1]
        embedded, context = prepend_cache(state["context"], self.embed_tokens(tokens))
        recent = tf.concat([embedded[:, start : start + length] for start in range(self.context)], axis=-1)
        return tf.nn.relu(self.mix(recent)), {"context": context}


class LstmPredictor(Predictor):
    """Depends on all previous tokens (Graves 2012)."""

    def __init__(self, config: PredictorConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size)
        self.lstms = [create_lstm(self.width, self.width, f"lstm_{index}") for index in range(config.layers)]
        self.state_shapes = get_lstm_state_shapes(self.lstms)

    def call(self, tokens: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        x = self.embed_tokens(tokens)
        next_state: State = {}
        for index, lstm in enumerate(self.lstms):
            x, lstm_state = run_lstm(lstm, x, state, index)
            next_state |= lstm_state
        return x, next_state


class NoPredictor(PrebuiltLayer):
    """The predictor of a CTC model, whose output is zero."""

    def __init__(self, config: PredictorConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.width = 1
        self.state_shapes: StateShapes = {}

    def call(self, tokens: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        # Zeros, but computed from the tokens, since a graph cannot be exported without using its input.
        return tf.cast(tokens[..., None] < 0, self.compute_dtype), {}


PREDICTORS = {"stateless": StatelessPredictor, "lstm": LstmPredictor, "none": NoPredictor}
