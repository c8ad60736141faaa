"""LSTM encoders over stacked log-mel frames: one that streams, and Graves's bidirectional one."""

import keras
import tensorflow as tf

from tf_rnnt.layers.base import Augment, State, create_zero_state, get_shape
from tf_rnnt.layers.dense import Dense
from tf_rnnt.layers.lstm import create_lstm, get_lstm_state_shapes, run_lstm, run_lstm_in_blocks
from tf_rnnt.layers.normalization import LayerNorm
from tf_rnnt.models.lstm.config import LstmConfig
from tf_rnnt.models.mel_encoder import MelEncoder


class _FrameStackingEncoder(MelEncoder):
    def __init__(self, config: LstmConfig) -> None:
        super().__init__(config)
        self.stacked_width = config.subsampling * config.mel_bins
        self.projection = Dense(self.stacked_width, config.width, "projection")
        self.dropout = keras.layers.Dropout(config.dropout, name="dropout")

    def _embed(self, samples: tf.Tensor, state: State, augment: Augment) -> tuple[tf.Tensor, State]:
        features, state = self.front_end(samples, state)
        batch_size, sample_count = get_shape(samples)
        features = augment(features) if augment else features
        stacked = tf.reshape(features, [batch_size, sample_count // self.frame_samples, self.stacked_width])
        return tf.nn.relu(self.projection(stacked)), state


class LstmEncoder(_FrameStackingEncoder):
    """Forward LSTMs with residual connections. A frame depends on no later audio."""

    def __init__(self, config: LstmConfig) -> None:
        super().__init__(config)
        width, indices = config.width, range(config.layers)
        self.lstms = [create_lstm(width, width, f"lstm_{index}") for index in indices]
        self.norms = [LayerNorm(width, f"norm_{index}") for index in indices]
        self.state_shapes = self.front_end.state_shapes | get_lstm_state_shapes(self.lstms)

    def step(
        self, samples: tf.Tensor, state: State, training: bool = False, augment: Augment = None
    ) -> tuple[tf.Tensor, State]:
        x, next_state = self._embed(samples, state, augment)
        for index, (lstm, norm) in enumerate(zip(self.lstms, self.norms, strict=True)):
            outputs, lstm_state = run_lstm(lstm, x, state, index)
            x = norm(x + self.dropout(outputs, training=training))
            next_state |= lstm_state
        return x, next_state


class BidirectionalEncoder(_FrameStackingEncoder):
    """Each layer has a forward and a backward LSTM of `width` units (Graves 2012 and 2013)."""

    streaming = False

    def __init__(self, config: LstmConfig) -> None:
        super().__init__(config)
        self.width, self.state_shapes = 2 * config.width, {}
        layers = [*enumerate([config.width] + [self.width] * (config.layers - 1))]  # with their input sizes
        # The converter fails on a nested loop whose layer name sorts before "body", such as "backward".
        self.forwards = [create_lstm(size, config.width, f"forward_{index}") for index, size in layers]
        self.backwards = [create_lstm(size, config.width, f"reverse_{index}") for index, size in layers]

    def whole(
        self, samples: tf.Tensor, frame_lengths: tf.Tensor, training: bool = False, augment: Augment = None
    ) -> tf.Tensor:
        def reverse_time(x: tf.Tensor) -> tf.Tensor:  # the padding stays at the end
            return tf.reverse_sequence(x, frame_lengths, seq_axis=1, batch_axis=0)

        def run_layer(lstm: keras.layers.LSTM, x: tf.Tensor) -> tf.Tensor:
            return lstm(x)[0] if training else run_lstm_in_blocks(lstm, x)

        state = create_zero_state(self.front_end.state_shapes, get_shape(samples)[0])
        x, _ = self._embed(samples, state, augment)
        for forward, backward in zip(self.forwards, self.backwards, strict=True):
            outputs = [run_layer(forward, x), reverse_time(run_layer(backward, reverse_time(x)))]
            x = self.dropout(tf.concat(outputs, axis=-1), training=training)
        return x
