"""Causal strided convolutions that turn 4 or 8 feature frames into one encoder frame."""

import keras
import tensorflow as tf

from tf_rnnt.layers.base import PrebuiltLayer, State, StateShapes, get_shape, prepend_cache
from tf_rnnt.layers.dense import Dense
from tf_rnnt.loss.tracing import is_on_gpu


def _create_stage(index: int, channels: int) -> keras.layers.Layer:
    dtype = None if is_on_gpu() else "float32"  # oneDNN's bfloat16 gradient of these is far slower
    options = {"strides": 2, "activation": "relu", "name": f"stage_{index}", "dtype": dtype}
    # Keras's default initialisers would shrink the features many times over, and slow convergence.
    if index == 0:
        return keras.layers.Conv2D(channels, 3, kernel_initializer="he_uniform", **options)
    options["depthwise_initializer"] = keras.initializers.RandomNormal(0, 1 / 3)
    return keras.layers.SeparableConv2D(channels, 3, pointwise_initializer="he_uniform", **options)


class Subsampling(PrebuiltLayer):
    """A 2D convolution and then separable ones, each halving time and frequency, and a projection."""

    def __init__(self, bin_count: int, factor: int, channels: int, width: int) -> None:
        super().__init__(name="subsampling")
        self.state_shapes: StateShapes = {}
        self.stages = []
        for stage in range(factor.bit_length() - 1):
            input_channels = channels if stage else 1
            self.stages.append(_create_stage(stage, channels))
            self.stages[-1].build((None, None, None, input_channels))
            # The front end delays its frames by one, so the first stage caches one frame less.
            self.state_shapes[f"subsampling_{stage}"] = (2 if stage else 1, bin_count, input_channels)
            bin_count = bin_count // 2 + 1
        self.projection = Dense(bin_count * channels, width, "projection")

    def call(self, features: tf.Tensor, state: State, training: bool = False) -> tuple[tf.Tensor, State]:
        """Map `features` `[B, T, bin_count]` to frames `[B, T / factor, width]` and the next state."""
        x, next_state = features[..., None], {}
        if training:  # equivalent and faster: training starts from a zero state, and needs no next state
            x = self.stages[1](_convolve_and_pad(self.stages[0], _pad_input(x, 1)))
            for stage in self.stages[2:]:
                x = stage(_pad_input(x, 2))
        else:
            for name, stage in zip(self.state_shapes, self.stages, strict=True):
                x, next_state[name] = prepend_cache(state[name], x)
                x = stage(_pad_input(x, 0))
        batch_size, frame_count, bin_count, channels = get_shape(x)
        return self.projection(tf.reshape(x, [batch_size, frame_count, bin_count * channels])), next_state


def _pad_input(x: tf.Tensor, frame_count: int) -> tf.Tensor:
    """Prepend `frame_count` frames of zeros, and pad the frequency axis as NeMo does."""
    return tf.pad(x, [[0, 0], [frame_count, 0], [2, 1], [0, 0]])


def _convolve_and_pad(convolution: keras.layers.Conv2D, x: tf.Tensor) -> tf.Tensor:
    """Return `_pad_input(convolution(x), 2)` as one product: this largest tensor is slow to copy."""
    # Each patch's nine values, and a 1 that multiplies the bias. Many times faster than `extract_patches`.
    selector = tf.reshape(tf.eye(9, 10, dtype=x.dtype), [3, 3, 1, 10])
    patches = tf.nn.bias_add(tf.nn.conv2d(x, selector, 2, "VALID"), tf.one_hot(9, 10, dtype=x.dtype))
    patches, dtype = _pad_input(patches, 2), convolution.compute_dtype
    weights = tf.concat([tf.reshape(convolution.kernel, [9, -1]), convolution.bias[None]], 0)
    rows = tf.cast(tf.reshape(patches, [-1, 10]), dtype) @ tf.cast(weights, dtype)
    return tf.reshape(tf.nn.relu(rows), [*get_shape(patches)[:3], convolution.filters])
