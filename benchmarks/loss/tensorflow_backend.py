"""The base class of the tf-rnnt and TensorFlowASR backends, and StableHLO export."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

from benchmarks.loss.backend import Backend, Batch
from benchmarks.loss.inputs import GRADIENT_INPUTS


class TensorFlowBackend(Backend):
    def __init__(self, jit_compile: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        # With variable shapes, trace for dynamic dimensions, as a training loop does.
        has_variable_shapes = len(self.batches) > 1
        self.function = tf.function(
            self._compute_loss_and_gradients, jit_compile=jit_compile, reduce_retracing=has_variable_shapes
        )

    @abstractmethod
    def compute_loss(self, workload: str, batch: Batch) -> tf.Tensor: ...

    def to_device(self, array: np.ndarray) -> tf.Tensor:
        return tf.identity(array)

    def run_step(self, workload: str, batch: Batch) -> Sequence[tf.Tensor]:
        results = self.function(workload, batch)
        tf.test.experimental.sync_devices()
        return results

    def track_memory(self) -> Callable[[], int]:
        if not self.gpu:
            return super().track_memory()
        tf.config.experimental.reset_memory_stats("GPU:0")
        baseline = tf.config.experimental.get_memory_info("GPU:0")["current"]
        return lambda: tf.config.experimental.get_memory_info("GPU:0")["peak"] - baseline

    def _compute_loss_and_gradients(self, workload: str, batch: Batch) -> list[tf.Tensor]:
        variables = [batch[name] for name in GRADIENT_INPUTS[workload]]
        with tf.GradientTape() as tape:
            tape.watch(variables)
            loss = self.compute_loss(workload, batch)
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, variables))]


def simulate_gpu() -> AbstractContextManager[Any]:
    """Return a context in which layers and losses are built with their GPU block sizes and dtypes."""
    return mock.patch.object(tf.config, "get_visible_devices", return_value=["GPU"])


def write_stablehlo(path: Path, function: Any, *arguments: Any) -> None:
    """Lower the `jit_compile`d `function` for `arguments`, and write its StableHLO text to `path`."""
    program = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    # JAX's GPU runtime rejects `mhlo.copy`. A conversion to the same type is also an identity.
    path.write_text(program.replace("= mhlo.copy ", "= stablehlo.convert "))
