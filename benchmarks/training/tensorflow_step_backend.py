"""One complete training step of `conformer-tiny`, run by TensorFlow."""

import time
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import keras
import numpy as np
import tensorflow as tf

from benchmarks.loss.tensorflow_backend import simulate_gpu, write_stablehlo
from benchmarks.training.shapes import (
    LEARNING_RATE,
    STEP_BATCHES,
    STEP_VOCABULARY,
    WEIGHT_DECAY,
    create_batch,
)
from benchmarks.training.tf_rnnt_backend import create_tokenizer
from benchmarks.worker import serve_backend
from tf_rnnt import Transducer
from tf_rnnt.models.fitting import Batch, use_precision
from tf_rnnt.train.optimizer import FusedAdamW

StepFunction: TypeAlias = tf.types.experimental.PolymorphicFunction


class TensorFlowStepBackend:
    """Call `save_reference` first: it writes the initial weights that the other methods load."""

    def __init__(
        self, directory: str, batch_name: str, jit_compile: bool = True, cpu_only: bool = False
    ) -> None:
        if cpu_only:
            tf.config.set_visible_devices([], "GPU")
        self.prefix, self.jit_compile = Path(directory, batch_name), jit_compile
        self.batch = tuple(map(tf.constant, create_batch(*STEP_BATCHES[batch_name], STEP_VOCABULARY)))

    def save_reference(self) -> None:
        """Save the initial weights, and the float32 step's loss, gradient and median seconds."""
        model = _create_model("float32")
        model.adapt(self.batch[0].numpy())
        np.savez(f"{self.prefix} weights.npz", *model.get_weights())
        self.step = _create_step(model, jit_compile=False)
        loss, gradient = self.step(self.batch)
        seconds = np.median([self.measure_seconds() for _ in range(3)])
        np.savez(f"{self.prefix} reference.npz", loss=loss, gradient=gradient, seconds=seconds)

    @cached_property
    def step(self) -> StepFunction:
        return _create_step(self._load_mixed_precision_model(), self.jit_compile)

    def save_results(self, path: str) -> None:
        loss, gradient = self.step(self.batch)
        np.savez(path, loss=loss, gradient=gradient)

    def measure_seconds(self) -> float:
        start_time = time.perf_counter()
        self.step(self.batch)
        tf.test.experimental.sync_devices()
        return time.perf_counter() - start_time

    def export_program(self) -> None:
        """Write the step as StableHLO, and its state. Its inputs are the batch, then the variables."""
        with simulate_gpu():
            model = self._load_mixed_precision_model()
            step = _create_step(model, self.jit_compile)
            write_stablehlo(Path(f"{self.prefix} step.mlir"), step, self.batch)
            function = step.get_concrete_function(self.batch)
        used_variables = [*function.variables, *(variable.value for variable in model.optimizer.variables)]
        variables = {id(variable.handle): variable for variable in used_variables}
        state = [variables.get(id(tensor), tensor).numpy() for tensor in function.captured_inputs]
        np.savez_compressed(f"{self.prefix} state.npz", *state)

    def _load_mixed_precision_model(self) -> Transducer:
        model = _create_model("mixed_bfloat16")
        model.set_weights(list(np.load(f"{self.prefix} weights.npz").values()))
        return model


def _create_model(policy: str) -> Transducer:
    keras.utils.set_random_seed(0)
    # Every augmentation operation runs, but too weakly for device-specific random numbers to matter.
    with use_precision(policy):
        tokenizer = create_tokenizer(STEP_VOCABULARY)
        return Transducer.from_preset("conformer-tiny", tokenizer, augment={"ramp_steps": 10**9})


def _create_step(model: Transducer, jit_compile: bool) -> StepFunction:
    model.compile(FusedAdamW(LEARNING_RATE, WEIGHT_DECAY))
    model.optimizer.build(model.trainable_weights)

    @tf.function(jit_compile=jit_compile, autograph=False)
    def run_step(batch: Batch) -> list[tf.Tensor]:
        loss = model.train_step(batch)["loss"]
        # After the first step, Adam's momentum is a tenth of the clipped gradient.
        momenta = [tf.reshape(momentum, [-1]) for momentum, _ in model.optimizer._moments]
        return [loss, tf.concat(momenta, 0)]

    return run_step


if __name__ == "__main__":
    serve_backend(TensorFlowStepBackend)
