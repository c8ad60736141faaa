"""The base class of the tf-rnnt and TensorFlowASR backends."""

import keras
import numpy as np
import tensorflow as tf

from benchmarks.training.backend import Backend


class KerasBackend(Backend):
    model: keras.Model
    dataset: tf.data.Dataset

    def train_steps(self, step_count: int) -> float:
        options = tf.data.Options()
        # With autotuning, `fit` may end by waiting for the tuner's sleep, which can double a measurement.
        options.autotune.enabled = False
        batches = self.dataset.repeat(step_count).with_options(options)
        return self.model.fit(batches, shuffle=False, verbose=0).history["loss"][0]

    def copy_weights(self) -> list[np.ndarray]:
        return [weight.numpy() for weight in self.model.trainable_weights]
