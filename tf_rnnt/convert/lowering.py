"""Convert step functions to a float TFLite model, with one signature for each.

The converter holds several copies of every constant, and can write no more than 2 GB. So the large kernels
are passed to it as inputs, and bound as constants afterwards, stored once for all signatures.
"""

from typing import Any

import keras
import tensorflow as tf
from tensorflow.lite.tools import flatbuffer_utils

from tf_rnnt.convert.flatbuffer import add_buffer
from tf_rnnt.layers.dense import Dense
from tf_rnnt.models.step_functions import StepFunction

MIN_LATE_BOUND_WEIGHTS = 2**18


def find_large_kernels(model: keras.layers.Layer) -> dict[str, keras.Variable]:
    """Return the kernels of `model` that are to be bound after conversion, by input name."""
    layers = [layer for layer in model._flatten_layers() if isinstance(layer, Dense)]
    kernels = [layer.kernel for layer in layers if not layer.has_constant_input]
    large = [kernel for kernel in kernels if kernel.shape.num_elements() >= MIN_LATE_BOUND_WEIGHTS]
    return {f"kernel_{index}": kernel for index, kernel in enumerate(large)}


def lower_to_tflite(signatures: dict[str, StepFunction], kernels: dict[str, keras.Variable]) -> Any:
    """Convert `signatures` to a flatbuffer object, and bind `kernels` as its constants."""
    functions = [_trace_step(step, kernels, name) for name, step in signatures.items()]
    module = tf.Module()
    module.weights = [variable for function in functions for variable in function.variables]
    # By default the converter refuses anything but built-in operators.
    content = tf.lite.TFLiteConverter.from_concrete_functions(functions, module).convert()
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    _bind_kernels(model, kernels)
    return model


def _trace_step(step: StepFunction, kernels: dict[str, keras.Variable], name: str) -> Any:
    def run_with_kernels(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        # TFLite stores a dense layer's matrix transposed.
        values = [(kernel, tf.transpose(inputs.pop(key))) for key, kernel in kernels.items()]
        with keras.StatelessScope(values):
            return step(**inputs)

    run_with_kernels.__name__ = name  # it becomes the signature's key
    specs = {key: tf.TensorSpec(kernel.shape[::-1], tf.float32, key) for key, kernel in kernels.items()}
    return tf.function(run_with_kernels, autograph=False).get_concrete_function(**step.specs, **specs)


def _bind_kernels(model: Any, kernels: dict[str, keras.Variable]) -> None:
    buffers = {key: add_buffer(model, tf.transpose(kernel).numpy()) for key, kernel in kernels.items()}
    for signature in model.signatureDefs:
        body = model.subgraphs[signature.subgraphIndex]
        input_buffers = {entry.tensorIndex: buffers.get(entry.name.decode()) for entry in signature.inputs}
        for tensor, buffer in input_buffers.items():
            if buffer:
                body.tensors[tensor].buffer = buffer
        body.inputs = [tensor for tensor in body.inputs if not input_buffers[tensor]]
        signature.inputs = [entry for entry in signature.inputs if not input_buffers[entry.tensorIndex]]
