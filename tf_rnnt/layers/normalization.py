"""Layer normalisation."""

import keras
import tensorflow as tf


class LayerNorm(keras.layers.LayerNormalization):
    """Normalises the last axis in fewer operators than Keras. A streaming step has a hundred of these."""

    def __init__(self, width: int, name: str) -> None:
        super().__init__(epsilon=1e-5, name=name)
        self.build((None, None, width))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.cast(x, tf.float32)
        centered = x - tf.reduce_mean(x, -1, keepdims=True)
        scale = tf.math.rsqrt(tf.reduce_mean(tf.square(centered), -1, keepdims=True) + self.epsilon)
        return tf.cast(centered * scale * self.gamma + self.beta, self.compute_dtype)
