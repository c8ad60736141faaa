"""k2's pruned loss: the additive loss, the band it gives, and the joiner on that band."""

import ctypes
import sysconfig
from pathlib import Path

import torch

from benchmarks.loss.backend import Batch
from benchmarks.loss.inputs import BAND_WIDTH
from benchmarks.loss.torch_backend import TorchBackend, apply_joiner
from benchmarks.worker import serve_backend

# k2's wheel links to libpython, which need not be on the loader's path.
_LIBPYTHON = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))
if ".so" in _LIBPYTHON.suffixes and _LIBPYTHON.exists():
    ctypes.CDLL(str(_LIBPYTHON))

import k2  # noqa: E402


class K2Backend(TorchBackend):
    def compute_loss(self, workload: str, batch: Batch) -> torch.Tensor:
        labels, zeros = batch["labels"].long(), torch.zeros_like(batch["label_lengths"])
        boundary = torch.stack([zeros, zeros, batch["label_lengths"], batch["logit_lengths"]], 1).long()
        options = {"termination_symbol": 0, "boundary": boundary, "reduction": "none"}
        additive, posteriors = k2.rnnt_loss_simple(
            batch["predictor_logits"], batch["encoder_logits"], labels, return_grad=True, **options
        )
        band = (
            batch["band"].long()
            if "band" in batch
            else k2.get_rnnt_prune_ranges(*posteriors, boundary, BAND_WIDTH)
        )
        encoder, predictor = k2.do_rnnt_pruning(batch["encoder"], batch["predictor"], band)
        logits = apply_joiner(encoder, predictor, batch)
        return additive + k2.rnnt_loss_pruned(logits, labels, band, **options)


if __name__ == "__main__":
    serve_backend(K2Backend)
