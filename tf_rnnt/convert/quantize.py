"""Quantise the weights of a float TFLite model.

The converter's own quantiser cannot leave the front end in float, and its per-channel int8 dense layers
do not load in tflite-runtime 2.14. So the weights are rewritten here, in the flatbuffer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from tf_rnnt.convert.flatbuffer import Operator, Subgraph, TensorType, add_buffer
from tf_rnnt.layers.base import FRONT_END_SCOPE

MIN_QUANTIZED_WEIGHTS = 1024  # a smaller matrix saves too little to justify its error
INT4_BLOCK_SIZE = 32  # weights that share a scale

Packing = Callable[[np.ndarray], list[np.ndarray]]  # a matrix -> its stored values, and any scales


def quantize_model(model: Any, quantization: str, float_kernels: Sequence[np.ndarray] = ()) -> None:
    """Store every large matrix as `int8`, `int4` or `float16`, except the front end's and `float_kernels`."""
    if quantization == "none":
        return
    packed: dict[int, list[int]] = {}
    for body in model.subgraphs:
        graph = _OperatorRewriter(model, body, packed, float_kernels)
        rewrite = getattr(graph, f"rewrite_{quantization}")
        rewritten = [rewrite(old) if graph.is_quantizable(old) else [old] for old in body.operators]
        body.operators = [operator for operators in rewritten for operator in operators]
    _drop_unused_weights(model)


@dataclass
class _OperatorRewriter(Subgraph):
    """Each `rewrite_` method returns the operators that replace a float operator."""

    packed: dict[int, list[int]]  # a float buffer -> the buffers that replace it, shared by every subgraph
    float_kernels: Sequence[np.ndarray]

    def is_quantizable(self, operator: Any) -> bool:
        if self.get_opcode(operator) not in (Operator.FULLY_CONNECTED, Operator.CONV_2D):
            return False
        if FRONT_END_SCOPE.encode() in self.body.tensors[operator.outputs[0]].name:
            return False
        weights = self.get_constant(operator.inputs[1])
        # A convolution over one channel reads the features themselves, whose dynamic range exceeds int8's.
        if weights is None or weights.size < MIN_QUANTIZED_WEIGHTS or weights.shape[-1] == 1:
            return False
        # The converter renames a kernel and transposes it, so it is identified by its values.
        return not any(np.array_equal(weights.T, kernel) for kernel in self.float_kernels)

    def rewrite_float16(self, operator: Any) -> list[Any]:
        source, weights, *bias = operator.inputs
        (buffer,) = self._pack_weights(weights, lambda matrix: [matrix.astype(np.float16)])
        shape = self.get_shape(weights)
        stored, dequantized = self.add_tensor(shape, TensorType.FLOAT16, buffer), self.add_tensor(shape)
        operator.inputs = [source, dequantized, *bias]
        return [self.create_operator(Operator.DEQUANTIZE, 3, [stored], dequantized), operator]

    def rewrite_int8(self, operator: Any) -> list[Any]:
        """Use per-channel int8 weights. The runtime quantises the activations dynamically, per row."""
        (source, weights, bias), target = operator.inputs, operator.outputs[0]
        outputs, *window, inputs = self.get_shape(weights)
        preserves_rows = self.get_shape(source) == [*self.get_shape(target)[:-1], inputs]
        if window and not (window == [1, 1] and preserves_rows):  # a window, a stride or groups
            return [operator]
        if bias < 0:
            bias = self.add_constant(np.zeros(outputs, np.float32))
        buffer, scales_buffer = self._pack_weights(weights, _pack_int8)
        kernel = self.add_tensor([outputs, 1, 1, inputs], TensorType.INT8, buffer)
        self.body.tensors[kernel].quantization = parameters = schema.QuantizationParametersT()
        parameters.scale = self.model.buffers[scales_buffer].data.view(np.float32)
        parameters.zeroPoint = np.zeros(outputs, np.int64)

        # A 1x1 convolution is the one per-channel int8 matrix product that every runtime computes correctly.
        # Each row is its own batch item, so that its scale does not depend on the other rows.
        rows = -1 if -1 in self.get_shape(source) else int(np.prod(self.get_shape(source))) // inputs
        conv_input, conv_output = (self.add_tensor([rows, 1, 1, size]) for size in (inputs, outputs))
        product = self.create_operator(Operator.CONV_2D, 5, [conv_input, kernel, bias], conv_output)
        product.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
        product.builtinOptions = options = schema.Conv2DOptionsT()
        options.padding, options.strideH, options.strideW = schema.Padding.VALID, 1, 1
        options.fusedActivationFunction = operator.builtinOptions.fusedActivationFunction
        return [self.create_reshape(source, conv_input), product, self.create_reshape(conv_output, target)]

    def rewrite_int4(self, operator: Any) -> list[Any]:
        """Use blockwise int4 for a dense layer that the block size divides, and int8 for any other layer."""
        (source, weights, bias), target = operator.inputs, operator.outputs[0]
        shape = self.get_shape(weights)
        if self.get_opcode(operator) != Operator.FULLY_CONNECTED or shape[1] % INT4_BLOCK_SIZE:
            return self.rewrite_int8(operator)
        buffer, scales_buffer = self._pack_weights(weights, _pack_int4)
        kernel = self.add_tensor(shape, TensorType.INT4, buffer)
        self.body.tensors[kernel].quantization = parameters = schema.QuantizationParametersT()
        parameters.detailsType = schema.QuantizationDetails.BlockwiseQuantization
        parameters.details = blocks = schema.BlockwiseQuantizationT()
        scales_shape = [shape[0], shape[1] // INT4_BLOCK_SIZE]
        blocks.scales = self.add_tensor(scales_shape, TensorType.FLOAT16, scales_buffer)
        blocks.zeroPoints, blocks.blockSize = -1, INT4_BLOCK_SIZE
        product = self.create_operator(Operator.FULLY_CONNECTED, 13, [source, kernel, bias], target)
        product.builtinOptionsType = operator.builtinOptionsType
        product.builtinOptions = operator.builtinOptions
        return [product]

    def _pack_weights(self, weights: int, packing: Packing) -> list[int]:
        buffer = self.body.tensors[weights].buffer
        if buffer not in self.packed:
            kernel = np.asarray(self.get_constant(weights))
            parts = packing(kernel.reshape(len(kernel), -1))
            self.packed[buffer] = [add_buffer(self.model, part) for part in parts]
        return self.packed[buffer]


def _pack_int8(matrix: np.ndarray) -> list[np.ndarray]:
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / 127
    return [np.round(matrix / scales).astype(np.int8), scales]


def _pack_int4(matrix: np.ndarray) -> list[np.ndarray]:
    """Return the packed values, two per byte with the first in the low nibble, and each block's scale."""
    blocks = matrix.reshape(-1, INT4_BLOCK_SIZE)
    # The values run from -8 to 7, so this range clips neither end by more than half a step.
    scales = np.maximum(blocks.max(axis=1, keepdims=True) / 7.5, blocks.min(axis=1, keepdims=True) / -8.5)
    # XNNPACK keeps scales as bfloat16, so the scales are rounded to values that are exact in both types.
    scales = np.maximum(scales, 2**-17).astype(ml_dtypes.bfloat16).astype(np.float16)
    nibbles = np.round(blocks / scales.astype(np.float32)).clip(-8, 7).astype(np.int8).view(np.uint8) & 15
    return [nibbles[:, 0::2] | nibbles[:, 1::2] << 4, scales]


def _drop_unused_weights(model: Any) -> None:
    used_buffers = {entry.buffer for entry in model.metadata or []}
    for body in model.subgraphs:
        used_tensors = {*body.outputs}.union(*(operator.inputs for operator in body.operators)) - {-1}
        details = [tensor.quantization.details for tensor in body.tensors if tensor.quantization]
        used_tensors |= {blocks.scales for blocks in details if blocks}
        used_buffers |= {body.tensors[tensor].buffer for tensor in used_tensors}
    for index, buffer in enumerate(model.buffers):
        if index not in used_buffers:
            buffer.data = None
