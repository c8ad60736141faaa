"""The same checkpoint in transformers, which processes a whole file at once."""

from typing import Any

import numpy as np
import torch
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

from benchmarks.device.backend import SAMPLE_RATE, Backend, StreamFunction
from benchmarks.worker import serve_backend


class TransformersBackend(Backend):
    def __init__(self, model: str, threads: int = 1, precision: str = "float32", **settings: Any) -> None:
        super().__init__(**settings)
        torch.set_num_threads(threads)
        self._processor = Wav2Vec2Processor.from_pretrained(model)
        self._dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
        self._model = Wav2Vec2ForCTC.from_pretrained(model, dtype=self._dtype).eval()
        if precision == "int8":
            self._model = torch.ao.quantization.quantize_dynamic(self._model, {torch.nn.Linear}, inplace=True)

    def create_stream(self) -> StreamFunction:
        raise NotImplementedError("transformers' wav2vec 2.0 does not support streaming")

    def transcribe(self, samples: np.ndarray) -> str:
        return self._processor.decode(self._run_model(samples).argmax(-1)).lower()

    def compute_logits(self, sample_count: int) -> list[list[float]]:
        """Return the CTC logits `[T, V]` of the first `sample_count` samples."""
        return self._run_model(self._samples[:sample_count]).tolist()

    def _run_model(self, samples: np.ndarray) -> torch.Tensor:
        inputs = self._processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
        with torch.inference_mode():
            return self._model(inputs.to(self._dtype)).logits[0]


if __name__ == "__main__":
    serve_backend(TransformersBackend)
