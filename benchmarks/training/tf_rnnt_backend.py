"""tf-rnnt's training, through `fit`."""

import keras
import tensorflow as tf

from benchmarks.training.keras_backend import KerasBackend
from benchmarks.training.shapes import CLIP_NORM, LEARNING_RATE, WEIGHT_DECAY, ModelShape
from benchmarks.worker import serve_backend
from tf_rnnt import Config, Tokenizer, Transducer
from tf_rnnt.train.optimizer import FusedAdamW


class TfRnntBackend(KerasBackend):
    def __init__(self, shape: str) -> None:
        super().__init__(shape)
        keras.utils.set_random_seed(0)
        self.model = Transducer(_create_config(self.shape), create_tokenizer(self.shape.vocabulary))
        self.model.adapt(self.batch[0])
        self.model.compile(FusedAdamW(LEARNING_RATE, WEIGHT_DECAY))
        # Real batches vary in every dimension, so the step is traced with dynamic shapes.
        self.dataset = tf.data.Dataset.from_tensors(self.batch).map(
            lambda *batch: [tf.compat.v1.placeholder_with_default(x, [None] * x.shape.rank) for x in batch]
        )

    def count_frames(self) -> int:
        return int(self.model.encoder.count_output_frames(self.batch[1]).max())


def create_tokenizer(vocabulary_size: int) -> Tokenizer:
    """Return a character tokenizer of `vocabulary_size` tokens, blank and space included."""
    return Tokenizer.from_texts(["".join(chr(ord("一") + index) for index in range(vocabulary_size - 2))])


def _create_config(shape: ModelShape) -> Config:
    frame_ms = 10 * shape.subsampling
    return Config().changed(
        {
            "encoder": {
                "blocks": shape.blocks,
                "width": shape.width,
                "heads": shape.heads,
                "feed_forward": shape.expansion * shape.width,
                "kernel": shape.kernel,
                "subsampling": shape.subsampling,
                "subsampling_channels": shape.channels,
                "chunk_ms": shape.chunk * frame_ms,
                "left_context_ms": shape.left_context * frame_ms,
            },
            "predictor": {"kind": "lstm", "width": shape.decoder_width},
            "joiner.width": shape.decoder_width,
            "loss.ctc_weight": 0,  # TensorFlowASR's transducers have no CTC head
            "augment.ramp_steps": 0,
            "training.clip_norm": CLIP_NORM,
        }
    )


if __name__ == "__main__":
    serve_backend(TfRnntBackend)
