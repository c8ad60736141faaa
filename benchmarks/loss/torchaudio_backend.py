"""torchaudio's loss, from logits or after a joiner. It is fastest with its fused softmax."""

import torch
from torchaudio.functional import rnnt_loss

from benchmarks.loss.backend import Batch, get_label_arguments
from benchmarks.loss.torch_backend import TorchBackend, apply_joiner
from benchmarks.worker import serve_backend


class TorchaudioBackend(TorchBackend):
    def compute_loss(self, workload: str, batch: Batch) -> torch.Tensor:
        if workload == "logits":
            logits = batch["logits"]
        else:
            logits = apply_joiner(batch["encoder"][:, :, None], batch["predictor"][:, None], batch)
        return rnnt_loss(
            logits, *get_label_arguments(batch), blank=0, reduction="none", fused_log_softmax=True
        )


if __name__ == "__main__":
    serve_backend(TorchaudioBackend)
