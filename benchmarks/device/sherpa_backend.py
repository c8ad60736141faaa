"""The sherpa-onnx backend: its streaming recognizer, or its offline one with the same weights and mask."""

from typing import Any

import numpy as np
import sherpa_onnx

from benchmarks.device.backend import SAMPLE_RATE, Backend, StreamFunction
from benchmarks.worker import serve_backend


class SherpaBackend(Backend):
    def __init__(
        self,
        model: str,
        tail_samples: int,
        threads: int = 1,
        beam: int | None = None,
        offline: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self._tail, self._offline = np.zeros(tail_samples, np.float32), offline
        recognizer_class = sherpa_onnx.OfflineRecognizer if offline else sherpa_onnx.OnlineRecognizer
        self._recognizer = recognizer_class.from_transducer(
            **{name: f"{model}/{name}.onnx" for name in ("encoder", "decoder", "joiner")},
            tokens=f"{model}/tokens.txt",
            num_threads=threads,
            model_type="nemo_transducer",  # avoids loading the encoder twice to detect the type
            decoding_method="modified_beam_search" if beam else "greedy_search",
            max_active_paths=beam or 4,
        )

    def create_stream(self) -> StreamFunction:
        recognizer, stream = self._recognizer, self._recognizer.create_stream()

        def accept(samples: np.ndarray | None) -> str:
            stream.accept_waveform(SAMPLE_RATE, self._tail if samples is None else samples)
            if samples is None:
                stream.input_finished()
            while recognizer.is_ready(stream):
                recognizer.decode_stream(stream)
            return recognizer.get_result(stream)

        return accept

    def transcribe(self, samples: np.ndarray) -> str:
        if not self._offline:
            return super().transcribe(samples)
        stream = self._recognizer.create_stream()
        stream.accept_waveform(SAMPLE_RATE, np.concatenate([samples, self._tail]))
        self._recognizer.decode_stream(stream)
        return stream.result.text


if __name__ == "__main__":
    serve_backend(SherpaBackend)
