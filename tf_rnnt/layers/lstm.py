"""Keras's LSTM with its state in named tensors, for encoders and predictors alike."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_rnnt.layers.base import State, StateShapes, create_zero_state, get_shape

MAX_UNROLLED_FRAMES = 32
BLOCK_FRAMES = 64  # in one inner loop


def create_lstm(input_size: int, width: int, name: str) -> keras.layers.LSTM:
    """Return a built LSTM of `width` units that returns its sequence and its state."""
    lstm = keras.layers.LSTM(width, return_sequences=True, return_state=True, name=name)
    lstm.build((None, None, input_size))
    return lstm


def get_lstm_state_shapes(lstms: Sequence[keras.layers.LSTM]) -> StateShapes:
    """Return the shapes of the hidden and cell states of a stack of `lstms`."""
    return {name: (lstm.units,) for index, lstm in enumerate(lstms) for name in _get_state_names(index)}


def run_lstm(lstm: keras.layers.LSTM, x: tf.Tensor, state: State, index: int) -> tuple[tf.Tensor, State]:
    """Run layer `index` of a stack over `x` `[B, T, input_size]`. Return its outputs and next state."""
    lstm_state = [tf.cast(state[name], lstm.compute_dtype) for name in _get_state_names(index)]
    if x.shape[1] is not None and x.shape[1] <= MAX_UNROLLED_FRAMES:  # a streaming graph has no loop
        outputs = []
        for frame in tf.unstack(x, axis=1):
            output, lstm_state = lstm.cell(frame, lstm_state)
            outputs.append(output)
        x = tf.stack(outputs, axis=1)
    else:
        x, *lstm_state = lstm(x, initial_state=lstm_state)
    return x, dict(zip(_get_state_names(index), lstm_state, strict=True))


def run_lstm_in_blocks(lstm: keras.layers.LSTM, x: tf.Tensor) -> tf.Tensor:
    """Return `lstm(x)[0]`. A TFLite loop copies its entire output per iteration, so loops are kept short."""
    batch_size, frame_count, input_size = get_shape(x)
    padded = tf.pad(x, [[0, 0], [0, -frame_count % BLOCK_FRAMES], [0, 0]])
    blocks = tf.reshape(padded, [batch_size, -1, BLOCK_FRAMES, input_size])
    state = create_zero_state(get_lstm_state_shapes([lstm]), batch_size)
    initial = tf.zeros([batch_size, BLOCK_FRAMES, lstm.units]), state
    outputs, _ = tf.scan(
        lambda previous, block: run_lstm(lstm, block, previous[1], 0),
        tf.transpose(blocks, [1, 0, 2, 3]),
        tf.nest.map_structure(lambda zeros: tf.cast(zeros, lstm.compute_dtype), initial),
    )
    return tf.reshape(tf.transpose(outputs, [1, 0, 2, 3]), [batch_size, -1, lstm.units])[:, :frame_count]


def _get_state_names(index: int) -> tuple[str, str]:
    return f"hidden_{index}", f"cell_{index}"
