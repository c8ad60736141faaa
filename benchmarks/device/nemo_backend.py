"""The NeMo backend: creates a seeded model, computes reference outputs, and exports for sherpa-onnx."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nemo.collections.asr.models import ASRModel

from benchmarks.device.published import create_nemo_config
from benchmarks.device.seeded_model import create_seeded_model, decode_greedy, encode_audio, tune_blank_bias
from benchmarks.device.sherpa_export import export_for_sherpa
from benchmarks.worker import serve_backend


class NemoBackend:
    """Every `audio_path` is a `.npy` file of 16 kHz samples."""

    model: Any

    def __init__(self) -> None:
        torch.set_grad_enabled(False)

    def create_model(
        self, sizes: dict[str, Any], vocabulary_size: int, audio_path: str, output_path: str
    ) -> None:
        """Create a seeded model, calibrate it on the audio, and save it as a `.nemo` file."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            config, samples = create_nemo_config(**sizes), _load_samples(audio_path)
            self.model = create_seeded_model(config, vocabulary_size, samples, Path(temporary_directory))
            self.save(output_path)

    def save(self, path: str) -> None:
        self.model.save_to(path)

    def load(self, path: str) -> None:
        self.model = ASRModel.restore_from(path, map_location="cpu").eval()

    def calibrate_blank_bias(self, chunk_ms: int, audio_path: str) -> float:
        """Set and return a blank bias with which the seeded weights still emit tokens at `chunk_ms`."""
        self._set_chunk_ms(chunk_ms)
        bias = tune_blank_bias(self.model, encode_audio(self.model, _load_samples(audio_path)))
        self.model.joint.joint_net[-1].bias[-1] = bias
        return bias

    def save_outputs(self, chunk_ms: int, audio_path: str, output_path: str) -> None:
        """Save the encoder frames, their joiner projection, the greedy tokens and any CTC output."""
        self._set_chunk_ms(chunk_ms)
        frames = encode_audio(self.model, _load_samples(audio_path))
        outputs = {"frames": frames[0], "encoded": self.model.joint.enc(frames[0])}
        if hasattr(self.model, "ctc_decoder"):
            outputs["ctc"] = self.model.ctc_decoder(encoder_output=frames.transpose(1, 2))[0]
        np.savez(output_path, tokens=decode_greedy(self.model, frames), **outputs)

    def export_onnx(self, chunk_ms: int, streaming: bool, audio_path: str, output_path: str) -> None:
        """Write a sherpa-onnx model into the directory `output_path`, and validate it on the audio."""
        self._set_chunk_ms(chunk_ms)
        export_for_sherpa(self.model, streaming, _load_samples(audio_path), Path(output_path))

    def _set_chunk_ms(self, chunk_ms: int) -> None:
        encoder = self.model.encoder
        chunk_frames = chunk_ms // (10 * encoder.subsampling_factor)
        encoder.set_default_att_context_size([encoder.att_context_size[0], chunk_frames - 1])


def _load_samples(path: str) -> torch.Tensor:
    return torch.from_numpy(np.load(path))


if __name__ == "__main__":
    serve_backend(NemoBackend)
