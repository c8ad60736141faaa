"""Run a large streaming encoder with LiteRT's `CompiledModel`.

Unlike the interpreter, it packs the weights once for all signatures, releases the file's pages as it does
so, and can leave a stream's state where the last step wrote it.
"""

import math
import threading
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, CpuOptions, HardwareAccelerator, Options
from ai_edge_litert.environment import Environment, EnvironmentOptions, LogSeverity

from tf_rnnt.runtime.inference_model import Arrays

IN_MEMORY = ":memory"  # XNNPACK's name for a weight cache with no file

Buffers = tuple[dict[str, Any], dict[str, Any]]  # the input and the output tensor buffers, by name


def load_compiled_graphs(file: Path | bytes, threads: int) -> "dict[str, CompiledEncoder]":
    """Load the `.tflite` path or content `file`, and return a graph for each signature."""
    environment = Environment.create(options=EnvironmentOptions(min_logger_severity=LogSeverity.ERROR))
    cpu = CpuOptions(num_threads=threads, xnnpack_weight_cache_path=IN_MEMORY)
    options = Options(hardware_accelerators=HardwareAccelerator.CPU, cpu_options=cpu)
    if isinstance(file, Path):
        model = CompiledModel.from_file(str(file), environment=environment, options=options)
    else:
        model = CompiledModel.from_buffer(file, environment=environment, options=options)
    lock = threading.Lock()
    return {key: CompiledEncoder(model, key, lock) for key in model.get_signature_list()}


class CompiledEncoder:
    """One signature of a streaming encoder. A stream's state stays in the runtime's tensor buffers."""

    def __init__(self, model: CompiledModel, signature: str, lock: threading.Lock) -> None:
        self._model, self._signature, self._lock = model, signature, lock
        self.input_shapes = _get_shapes(model.get_input_tensor_details(signature))
        self.output_shapes = _get_shapes(model.get_output_tensor_details(signature))

    def create_buffers(self, initial_state: Arrays) -> Buffers:
        """Allocate one stream's buffers, and write `initial_state` to the inputs of those names."""
        model: Any = self._model  # LiteRT's annotation of its buffers does not resolve
        key = self._signature
        with self._lock:
            inputs = {name: model.create_input_buffer_by_name(key, name) for name in self.input_shapes}
            outputs = {name: model.create_output_buffer_by_name(key, name) for name in self.output_shapes}
        for name, values in initial_state.items():
            inputs[name].write(values)
        return inputs, outputs

    def encode(
        self, samples: np.ndarray, buffers: Buffers, names: dict[str, str]
    ) -> tuple[np.ndarray, Buffers]:
        """Run one step on `samples` `[N]`, and return its frames `[T, J]` and the updated `buffers`.

        `names` maps each state output to the input that it feeds at the next step.
        """
        (inputs, outputs), shape = buffers, self.output_shapes["encoded"]
        inputs["samples"].write(samples)
        with self._lock:
            self._model.run_by_name(self._signature, inputs, outputs)
        for output_name, input_name in names.items():  # swapping buffers avoids copying megabytes of state
            inputs[input_name], outputs[output_name] = outputs[output_name], inputs[input_name]
        return outputs["encoded"].read(math.prod(shape), np.float32).reshape(shape[1:]), buffers


def _get_shapes(tensor_details: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(details["shape"]) for name, details in tensor_details.items()}
