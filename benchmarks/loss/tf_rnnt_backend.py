"""tf-rnnt's losses, run by TensorFlow."""

from pathlib import Path

import tensorflow as tf

from benchmarks.loss.backend import Batch, get_label_arguments
from benchmarks.loss.inputs import BAND_WIDTH, GRADIENT_INPUTS
from benchmarks.loss.tensorflow_backend import TensorFlowBackend, simulate_gpu, write_stablehlo
from benchmarks.worker import serve_backend
from tf_rnnt.loss import additive_loss_and_band, fused_rnnt_loss, pruned_rnnt_loss, rnnt_loss


class TfRnntBackend(TensorFlowBackend):
    def compute_loss(self, workload: str, batch: Batch) -> tf.Tensor:
        label_arguments = get_label_arguments(batch)
        if workload == "logits":
            return rnnt_loss(batch["logits"], *label_arguments)
        arguments = [batch[name] for name in GRADIENT_INPUTS["exact"]] + label_arguments
        if workload == "exact":
            return fused_rnnt_loss(*arguments)
        additive_loss, band = 0.0, None
        if workload != "full band":
            logits = batch["encoder_logits"], batch["predictor_logits"]
            additive_loss, band = additive_loss_and_band(*logits, *label_arguments, width=BAND_WIDTH)
        arguments.append(batch.get("band", band))
        return additive_loss + pruned_rnnt_loss(*arguments)

    def export_program(self, path: str) -> None:
        """Write the step as StableHLO. The program takes its inputs sorted by name."""
        with simulate_gpu():
            write_stablehlo(Path(path), self.function, self.workload, self.batches[0])


if __name__ == "__main__":
    serve_backend(TfRnntBackend)
