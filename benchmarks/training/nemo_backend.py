"""NeMo's training step, in a plain loop that avoids the overhead of Lightning's trainer."""

from typing import Any

import numpy as np
import torch
from nemo.collections.asr.models import EncDecRNNTModel
from omegaconf import OmegaConf
from torchaudio.functional import rnnt_loss

from benchmarks.device.published import MODULE_PREFIX, create_nemo_config
from benchmarks.training import shapes
from benchmarks.training.backend import Backend
from benchmarks.worker import serve_backend


class NemoBackend(Backend):
    """`loss` is a NeMo loss name, or "torchaudio", which NeMo does not provide."""

    def __init__(self, shape: str, loss: str, bfloat16: bool) -> None:
        super().__init__(shape)
        torch.manual_seed(0)
        torch.set_flush_denormal(True)  # as TensorFlow does; the loss gives many tiny gradients
        self.uses_torchaudio, self.bfloat16 = loss == "torchaudio", bfloat16
        config = _create_config(self.shape) | {
            "loss": {"loss_name": "default" if self.uses_torchaudio else loss}
        }
        self.model = EncDecRNNTModel(OmegaConf.create(config)).train()
        self.model.joint.log_softmax = not self.uses_torchaudio  # torchaudio fuses the log-softmax
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), shapes.LEARNING_RATE, weight_decay=shapes.WEIGHT_DECAY, fused=True
        )
        self.tensors = [torch.from_numpy(array) for array in self.batch]

    def train_steps(self, step_count: int) -> float:
        for _ in range(step_count):
            with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
                loss = self._compute_loss()
            self.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), shapes.CLIP_NORM, foreach=True)
            self.optimizer.step()
        return loss.item()

    def copy_weights(self) -> list[np.ndarray]:
        return [weight.detach().numpy().copy() for weight in self.model.parameters()]

    def count_frames(self) -> int:
        return self._frame_count

    def _compute_loss(self) -> torch.Tensor:
        audio, audio_lengths, labels, label_lengths = self.tensors
        frames, frame_lengths = self.model(input_signal=audio, input_signal_length=audio_lengths)
        self._frame_count = int(frame_lengths.max())
        predictions, *_ = self.model.decoder(targets=labels, target_length=label_lengths)
        logits = self.model.joint(
            encoder_outputs=frames[..., : self._frame_count], decoder_outputs=predictions
        )
        if self.uses_torchaudio:
            return rnnt_loss(logits.float(), labels, frame_lengths.int(), label_lengths)
        return self.model.loss(
            log_probs=logits, targets=labels, input_lengths=frame_lengths, target_lengths=label_lengths
        )


def _create_config(shape: shapes.ModelShape) -> dict[str, Any]:
    sizes = shape.blocks, shape.width, 1, shape.heads, shape.channels, shape.decoder_width
    config = create_nemo_config(True, 80, *sizes, [[shape.left_context, shape.chunk - 1]])
    del config["aux_ctc"]
    config["labels"] = [str(index) for index in range(shape.vocabulary - 1)]
    config["preprocessor"]["dither"] = 0.0
    config["encoder"] |= {
        "subsampling_factor": shape.subsampling,
        "ff_expansion_factor": shape.expansion,
        "conv_kernel_size": shape.kernel,
        **dict.fromkeys(["dropout", "dropout_pre_encoder", "dropout_att"], 0.0),
    }
    config["decoder"]["prednet"]["dropout"] = config["joint"]["jointnet"]["dropout"] = 0.0
    config["spec_augment"] = {
        "_target_": MODULE_PREFIX + "SpectrogramAugmentation",
        "freq_masks": shapes.FREQUENCY_MASK_COUNT,
        "freq_width": shapes.MAX_MASK_BINS,
        "time_masks": shape.seconds,
        "time_width": shapes.MAX_MASK_FRAMES,
    }
    return config


if __name__ == "__main__":
    serve_backend(NemoBackend)
