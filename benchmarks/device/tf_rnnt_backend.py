"""The tf-rnnt backend, which uses only the public interface."""

from typing import Any

import numpy as np

from benchmarks.device.backend import Backend, StreamFunction
from benchmarks.worker import serve_backend
from tf_rnnt import Recognizer


class TfRnntBackend(Backend):
    def __init__(self, model: str, threads: int = 1, beam: int | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self._recognizer = Recognizer(model, beam=beam, threads=threads)

    def create_stream(self) -> StreamFunction:
        stream = self._recognizer.stream()
        return lambda samples: (stream.finish() if samples is None else stream.accept(samples)).text

    def transcribe(self, samples: np.ndarray) -> str:
        return self._recognizer.transcribe(samples).text


if __name__ == "__main__":
    serve_backend(TfRnntBackend)
