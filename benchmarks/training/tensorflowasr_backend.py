"""TensorFlowASR's training through its `fit`, on the static shapes that it prefers."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_asr import schemas
from tensorflow_asr.models.layers.convolution import SeparableConv2D
from tensorflow_asr.models.layers.subsampling import Conv2dSubsampling
from tensorflow_asr.models.transducer.conformer import Conformer

from benchmarks.training import shapes
from benchmarks.training.keras_backend import KerasBackend
from benchmarks.worker import serve_backend


@keras.utils.register_keras_serializable("benchmarks")
class SeparableSubsampling(Conv2dSubsampling):
    """Separable subsampling, as in the other toolkits. TensorFlowASR's full convolutions cost far more."""

    def __init__(self, filters: list[int], **settings: Any) -> None:
        super().__init__(filters, **settings)
        self.convs: list[keras.Sequential] = [self.convs[0], *map(self._create_separable_layer, filters[1:])]

    def _create_separable_layer(self, channels: int) -> keras.Sequential:
        layer = SeparableConv2D(
            channels, 3, 2, "causal", dilation_rate=1, activation="relu", dtype=self.dtype
        )
        return keras.Sequential([layer])


class TensorFlowASRBackend(KerasBackend):
    def __init__(self, shape: str, precision: str, jit_compile: bool) -> None:
        super().__init__(shape)
        keras.utils.set_random_seed(0)
        keras.mixed_precision.set_global_policy(precision)
        audio, audio_lengths, labels, label_lengths = self.batch
        predictor_inputs = np.pad(labels, [(0, 0), (1, 0)])
        self.dataset = tf.data.Dataset.from_tensors(
            schemas.TrainData(
                schemas.TrainInput(audio, audio_lengths, predictor_inputs, label_lengths + 1),
                schemas.TrainLabel(labels, label_lengths),
            )
        )
        self.model = _create_model(self.shape)
        self.output_shapes = self.model.make([audio.shape[1]], [predictor_inputs.shape[1]], len(audio))
        # With zero biases, masked frames stay zero through every normalisation, whose gradients overflow.
        for weight in self.model.trainable_weights:
            if weight.name == "bias":
                weight.assign_add(keras.random.normal(weight.shape, stddev=0.1, seed=0))
        optimizer = keras.optimizers.AdamW(
            shapes.LEARNING_RATE, shapes.WEIGHT_DECAY, global_clipnorm=shapes.CLIP_NORM
        )
        self.model.compile(optimizer, self.output_shapes, jit_compile=jit_compile)

    def count_frames(self) -> int:
        return self.output_shapes.logits[1]


def _create_model(shape: shapes.ModelShape) -> Conformer:
    stage_count = shape.subsampling.bit_length() - 1
    stage = {"filters": shape.channels, "strides": 2, "kernels": 3, "paddings": "causal"}
    stage |= {"norms": "none", "activations": "relu"}
    masks = {
        "freq_masking": {"num_masks": shapes.FREQUENCY_MASK_COUNT, "mask_factor": shapes.MAX_MASK_BINS},
        "time_masking": {"num_masks": shape.seconds, "mask_factor": shapes.MAX_MASK_FRAMES},
    }
    return Conformer(
        blank=0,
        vocab_size=shape.vocabulary,
        speech_config={"augmentation_config": {"feature_augment": masks}},
        encoder_subsampling={
            "class_name": "benchmarks>SeparableSubsampling",
            "config": {name: [value] * stage_count for name, value in stage.items()},
        },
        encoder_dmodel=shape.width,
        encoder_num_blocks=shape.blocks,
        encoder_head_size=shape.width // shape.heads,
        encoder_num_heads=shape.heads,
        encoder_kernel_size=shape.kernel,
        encoder_ffm_scale_factor=shape.expansion,
        encoder_mhsam_use_attention_bias=True,
        encoder_convm_dw_norm_type="layer",
        encoder_dropout=0.0,
        encoder_chunk_size=shape.chunk,
        encoder_memory_length=shape.left_context,
        prediction_embed_dim=shape.decoder_width,
        prediction_rnn_units=shape.decoder_width,
        prediction_layer_norm=False,
        joint_dim=shape.decoder_width,
        joint_activation="relu",
        kernel_regularizer=None,
    )


if __name__ == "__main__":
    serve_backend(TensorFlowASRBackend)
