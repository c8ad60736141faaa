"""The training step as an XLA program that TensorFlow exported, run by JAX's runtime."""

import time
from pathlib import Path

import jax
import numpy as np

from benchmarks.loss.jax_backend import load_program
from benchmarks.training.shapes import STEP_BATCHES, STEP_VOCABULARY, create_batch
from benchmarks.worker import serve_backend


class JaxStepBackend:
    def __init__(self, directory: str, batch_name: str, gpu: bool) -> None:
        self.program = load_program(Path(directory, f"{batch_name} step.mlir"), gpu)
        state = np.load(Path(directory, f"{batch_name} state.npz")).values()
        self.inputs = [*create_batch(*STEP_BATCHES[batch_name], STEP_VOCABULARY), *state]

    def save_results(self, path: str) -> None:
        loss, gradient, *_ = self.program.execute(self._copy_inputs_to_device())
        np.savez(path, loss=loss, gradient=gradient)

    def measure_seconds(self) -> float:
        inputs, start_time = self._copy_inputs_to_device(), time.perf_counter()
        jax.block_until_ready(self.program.execute(inputs))
        return time.perf_counter() - start_time

    def _copy_inputs_to_device(self) -> list[jax.Array]:
        """Return new device arrays, since the program may update its variables in place."""
        return jax.block_until_ready([jax.numpy.array(array) for array in self.inputs])


if __name__ == "__main__":
    serve_backend(JaxStepBackend)
