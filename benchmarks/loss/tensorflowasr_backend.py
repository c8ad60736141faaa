"""TensorFlowASR's loss in plain TensorFlow. On a CPU it is fastest with `use_cpu` and without XLA."""

import tensorflow as tf
from tensorflow_asr.losses.impl.rnnt import rnnt_loss

from benchmarks.loss.backend import Batch
from benchmarks.loss.tensorflow_backend import TensorFlowBackend
from benchmarks.worker import serve_backend


class TensorFlowASRBackend(TensorFlowBackend):
    def compute_loss(self, workload: str, batch: Batch) -> tf.Tensor:
        return rnnt_loss(
            batch["logits"], batch["logit_lengths"], batch["labels"], batch["label_lengths"], use_cpu=True
        )


if __name__ == "__main__":
    serve_backend(TensorFlowASRBackend)
