"""SmoothQuant (Xiao et al. 2023): attenuate a dense layer's outlier input channels to reduce int8 error.

A row of activations shares one int8 scale, and a few of wav2vec 2.0's channels are tens of times as large as
the rest. Moving half of that ratio, in decibels, into the weights changes nothing in float.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf

from tf_rnnt.layers.dense import Dense


class SmoothedDense(Dense):
    """Multiplies each input channel by a `gain`. `peaks` holds the input maxima during calibration."""

    peaks: np.ndarray | None = None

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.gain = self.add_weight(shape=input_shape[-1:], initializer="ones", trainable=False, name="gain")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        if self.peaks is not None:
            self.peaks = np.maximum(self.peaks, np.abs(x).max(axis=(0, 1)))
        return super().call(x * self.gain)


@contextmanager
def calibrate_smoothing(model: keras.layers.Layer) -> Iterator[None]:
    """Calibrate each `SmoothedDense` of `model` on the inputs that it gets, eagerly, in this block."""
    layers = [layer for layer in model._flatten_layers() if isinstance(layer, SmoothedDense)]
    for layer in layers:
        layer.peaks = np.full(layer.gain.shape, 1e-6, np.float32)
    yield
    for layer in layers:
        peaks, layer.peaks = np.asarray(layer.peaks), None
        gain = np.maximum(peaks / np.median(peaks), 0.5) ** -0.5  # other audio may excite a weak channel
        layer.kernel.assign(layer.kernel * (layer.gain / gain)[:, None])
        layer.gain.assign(gain)
