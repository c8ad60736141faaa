"""Run a model identically whatever accelerators the machine has."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import keras
import tensorflow as tf


@contextmanager
def use_cpu_kernels(model: keras.layers.Layer) -> Iterator[None]:
    """Run and trace `model` on the CPU, without cuDNN or TensorFloat-32. Settings are restored on exit.

    Keras traces cuDNN's recurrent operators whenever a GPU is visible, even under `tf.device("CPU")`, and
    TFLite cannot convert them. TensorFloat-32 rounds the inputs of a product to a 10-bit mantissa.
    """
    with ExitStack() as stack:
        stack.enter_context(tf.device("CPU"))
        set_tf32 = tf.config.experimental.enable_tensor_float_32_execution
        stack.callback(set_tf32, tf.config.experimental.tensor_float_32_execution_enabled())
        set_tf32(False)
        for layer in model._flatten_layers():
            if hasattr(layer, "use_cudnn"):
                stack.callback(setattr, layer, "use_cudnn", layer.use_cudnn)
                layer.use_cudnn = False
        yield
