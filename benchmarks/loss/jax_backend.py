"""tf-rnnt's losses as XLA programs that TensorFlow exported, run by JAX's runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend.backend import get_backend, get_compile_options

from benchmarks.loss.backend import Backend, Batch
from benchmarks.worker import serve_backend

jax.config.update("jax_enable_x64", True)


def load_program(path: Path, gpu: bool) -> Any:
    """Compile the StableHLO file at `path` for JAX's first device, which must be a GPU if `gpu`."""
    if gpu and jax.default_backend() != "gpu":
        raise RuntimeError(f"expected JAX's default backend to be 'gpu', got {jax.default_backend()!r}")
    return get_backend().compile_and_load(path.read_text(), jax.devices()[:1], get_compile_options(1, 1))


class JaxBackend(Backend):
    def __init__(self, directory: str, **settings: Any) -> None:
        super().__init__(**settings)
        self.directory = Path(directory)
        self.programs: dict[str, Any] = {}

    def to_device(self, array: np.ndarray) -> jax.Array:
        return jax.device_put(array)

    def run_step(self, workload: str, batch: Batch) -> Sequence[jax.Array]:
        if workload not in self.programs:
            path = self.directory / f"{self.dataset} {workload}.mlir"
            self.programs[workload] = load_program(path, self.gpu)
        return jax.block_until_ready(self.programs[workload].execute([batch[name] for name in sorted(batch)]))

    def measure_first_run(self) -> tuple[float, float]:
        """Return the seconds and the peak MB. XLA allocates buffers statically, so the peak is known."""
        seconds = self.measure_seconds()
        memory_stats = self.programs[self.workload].get_compiled_memory_stats()
        return seconds, (memory_stats.temp_size_in_bytes + memory_stats.output_size_in_bytes) / 1e6


if __name__ == "__main__":
    serve_backend(JaxBackend)
