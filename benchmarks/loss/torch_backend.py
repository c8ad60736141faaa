"""The base class of the torchaudio and k2 backends."""

import os
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch

from benchmarks.loss.backend import Backend, Batch
from benchmarks.loss.inputs import GRADIENT_INPUTS

torch.set_num_threads(len(os.sched_getaffinity(0)))  # as TensorFlow does
torch.set_flush_denormal(True)  # likewise; the loss gives many tiny gradients
torch.backends.cuda.matmul.allow_tf32 = True  # likewise


class TorchBackend(Backend):
    @abstractmethod
    def compute_loss(self, workload: str, batch: Batch) -> torch.Tensor: ...

    def to_device(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array).to("cuda" if self.gpu else "cpu")
        return tensor.requires_grad_(tensor.is_floating_point())

    def to_numpy(self, tensor: torch.Tensor) -> np.ndarray:
        return tensor.detach().cpu().numpy()

    def run_step(self, workload: str, batch: Batch) -> Sequence[torch.Tensor]:
        loss = self.compute_loss(workload, batch)
        gradients = torch.autograd.grad(loss.sum(), [batch[name] for name in GRADIENT_INPUTS[workload]])
        if self.gpu:
            torch.cuda.synchronize()
        return [loss, *gradients]

    def track_memory(self) -> Callable[[], int]:
        if not self.gpu:
            return super().track_memory()
        torch.cuda.reset_peak_memory_stats()
        baseline = torch.cuda.memory_allocated()
        return lambda: torch.cuda.max_memory_allocated() - baseline


def apply_joiner(encoder: torch.Tensor, predictor: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Return logits `[B, T, U, V]`, with an in-place ReLU and the bias fused into the matrix product."""
    hidden = (encoder + predictor).relu_()
    return torch.addmm(batch["bias"], hidden.flatten(0, 2), batch["kernel"]).unflatten(0, hidden.shape[:3])
