"""Run a `.tflite` file with the interpreter, which starts quickly and which every runtime has."""

import importlib.util
import threading
from pathlib import Path
from typing import Any

from tf_rnnt.runtime.backends.truncation import is_truncated
from tf_rnnt.runtime.inference_model import ANY_LENGTH, Arrays
from tf_rnnt.runtime.manifest import MAIN_SIGNATURE

HAS_LITERT = importlib.util.find_spec("ai_edge_litert") is not None
if HAS_LITERT:
    from ai_edge_litert.interpreter import Interpreter
else:  # 32-bit Arm has wheels only for its predecessor
    from tflite_runtime.interpreter import Interpreter  # type: ignore[no-redef]


def load_interpreted_graphs(file: Path | bytes, threads: int) -> "dict[str, InterpretedGraph]":
    """Load the `.tflite` path or content `file`, and return a graph for each signature."""
    if not HAS_LITERT and is_truncated(file):
        raise ValueError("it is damaged or truncated")
    source = {"model_path": str(file)} if isinstance(file, Path) else {"model_content": file}
    interpreter, lock = Interpreter(**source, num_threads=threads), threading.Lock()
    runners: dict[str, Any] = {}
    signatures = interpreter.get_signature_list()
    graphs = {key: InterpretedGraph(interpreter, key, lock, runners) for key in signatures}
    if not any(graph.is_resizable for graph in graphs.values()):
        interpreter.allocate_tensors()
    return graphs


class InterpretedGraph:
    """One signature as a `Graph`. Tensors are found by name, because the converter reorders them."""

    def __init__(
        self, interpreter: Interpreter, signature: str, lock: threading.Lock, runners: dict[str, Any]
    ) -> None:
        self._runners = runners  # kept between calls, since tflite-runtime leaks memory for each new one
        self._interpreter, self._signature, self._lock = interpreter, signature, lock
        runner = interpreter.get_signature_runner(signature)
        inputs, outputs = runner.get_input_details(), runner.get_output_details()
        self.input_shapes = {name: tuple(info["shape_signature"].tolist()) for name, info in inputs.items()}
        self.output_shapes = {name: tuple(info["shape"].tolist()) for name, info in outputs.items()}
        self.is_resizable = any(ANY_LENGTH in shape for shape in self.input_shapes.values())
        self._input_indices = {name: info["index"] for name, info in inputs.items()}
        self._output_indices = {name: info["index"] for name, info in outputs.items()}

    def __call__(self, inputs: Arrays) -> Arrays:
        with self._lock:
            if self.is_resizable or self._signature != MAIN_SIGNATURE:
                if self._signature not in self._runners:
                    self._runners[self._signature] = self._interpreter.get_signature_runner(self._signature)
                return self._runners[self._signature](**inputs)
            # A runner resizes and reallocates each time, which costs more than a small graph.
            self._runners.clear()  # while one exists, the interpreter itself refuses to run
            for name, index in self._input_indices.items():
                self._interpreter.set_tensor(index, inputs[name])
            self._interpreter.invoke()
            return {name: self._interpreter.get_tensor(index) for name, index in self._output_indices.items()}
