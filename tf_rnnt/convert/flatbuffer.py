"""Edit and write a TFLite file as Python objects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

Operator, TensorType = schema.BuiltinOperator, schema.TensorType
MAX_INLINE_BYTES = 2**31 - 2**26  # of weights: a flatbuffer's limit, minus space for the graph
ALIGNMENT = 64


@dataclass
class Subgraph:
    """One signature or loop body. A tensor is identified by its index in the subgraph."""

    model: Any
    body: Any

    def get_opcode(self, operator: Any) -> int:
        return self.model.operatorCodes[operator.opcodeIndex].builtinCode

    def get_shape(self, tensor: int) -> list[int]:
        """Return the shape of `tensor`, with -1 for a dynamic dimension."""
        tensor_info = self.body.tensors[tensor]
        return list(tensor_info.shape if tensor_info.shapeSignature is None else tensor_info.shapeSignature)

    def get_constant(self, tensor: int) -> np.ndarray | None:
        """Return the float32 value of `tensor`, or None if it is not a constant."""
        data = self.model.buffers[self.body.tensors[tensor].buffer].data
        return None if data is None else np.frombuffer(data, np.float32).reshape(self.get_shape(tensor))

    def add_tensor(self, shape: Any, dtype: int = TensorType.FLOAT32, buffer: int = 0) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.type, tensor.buffer = f"added_{len(self.body.tensors)}".encode(), dtype, buffer
        tensor.shape, tensor.shapeSignature = [abs(size) for size in shape], list(shape)
        self.body.tensors.append(tensor)
        return len(self.body.tensors) - 1

    def add_constant(self, data: np.ndarray) -> int:
        dtype = getattr(TensorType, data.dtype.name.upper())
        return self.add_tensor(data.shape, dtype, add_buffer(self.model, data))

    def create_operator(self, opcode: int, version: int, inputs: list[int], output: int) -> Any:
        codes = [(code.builtinCode, code.version) for code in self.model.operatorCodes]
        if (opcode, version) not in codes:
            code = schema.OperatorCodeT()
            code.builtinCode, code.deprecatedBuiltinCode, code.version = opcode, opcode, version
            self.model.operatorCodes.append(code)
            codes.append((opcode, version))
        operator = schema.OperatorT()
        operator.opcodeIndex = codes.index((opcode, version))
        operator.inputs, operator.outputs = inputs, [output]
        return operator

    def create_reshape(self, source: int, target: int) -> Any:
        shape = self.add_constant(np.array(self.get_shape(target), np.int32))
        return self.create_operator(Operator.RESHAPE, 1, [source, shape], target)


def add_buffer(model: Any, data: np.ndarray) -> int:
    """Append `data` to the buffers of `model`, and return its index."""
    buffer = schema.BufferT()
    buffer.data = np.ascontiguousarray(data).reshape(-1).view(np.uint8)
    model.buffers.append(buffer)
    return len(model.buffers) - 1


def write_model(model: Any, path: Path) -> None:
    """Write `model` to `path`. Weights too large for a flatbuffer follow it, and it stores their offsets."""
    buffers = [buffer for buffer in model.buffers if buffer.data is not None]
    is_too_large = sum(len(buffer.data) for buffer in buffers) > MAX_INLINE_BYTES
    external = [(buffer, buffer.data) for buffer in buffers if is_too_large and len(buffer.data) > 1024]
    for buffer, data in external:
        buffer.data, buffer.offset, buffer.size = None, 1, len(data)  # any offset but 0 has the same size
    with path.open("wb") as file:
        file.write(flatbuffer_utils.convert_object_to_bytearray(model))
        for buffer, data in external:
            buffer.offset = file.seek(-file.tell() % ALIGNMENT, 1)
            file.write(data)
        if external:
            file.seek(0)
            file.write(flatbuffer_utils.convert_object_to_bytearray(model))
