"""Each feature as a Python call. A `_prepare_*` method imports, loads the model, and returns the call."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.worker import get_peak_memory_bytes, serve_backend

Call = Callable[[], object]


class PythonBackend:
    def __init__(self, directory: str, model: str, output_path: str) -> None:
        os.chdir(directory)
        self._model, self._output_path = model, Path(output_path)

    def measure_feature(self, feature: str) -> tuple[float, float, int]:
        """Return the call's wall-clock seconds and CPU seconds, and the process's peak memory in bytes."""
        call = getattr(self, "_prepare_" + feature.replace("-", "_"))()
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        call()
        return time.perf_counter() - start_time, time.process_time() - start_cpu_time, get_peak_memory_bytes()

    def _create_recognizer(self, **settings: Any) -> Any:
        from tf_rnnt import Recognizer

        return Recognizer(self._model, **settings)

    def _create_transcription_call(self, hotwords: str | None = None, **settings: Any) -> Call:
        recognizer = self._create_recognizer(**settings)
        return lambda: recognizer.transcribe("speech.wav", hotwords=hotwords).text

    def _prepare_start(self) -> Call:
        return lambda: self._create_recognizer().transcribe("short.wav").text

    def _prepare_check(self) -> Call:
        from tf_rnnt.data.statistics import CorpusStatistics

        return lambda: CorpusStatistics().add_corpus("checked.jsonl")

    def _prepare_train(self) -> Call:
        from tf_rnnt import Config
        from tf_rnnt.data.corpus import read_corpus
        from tf_rnnt.data.holdout import hold_out
        from tf_rnnt.train.run import train

        config = Config.from_preset("conformer-tiny").changed({"training.epochs": 1})
        return lambda: train(config, *hold_out(read_corpus("train.jsonl")), self._output_path)

    def _prepare_import(self) -> Call:
        from tf_rnnt.importers.checkpoint import import_model

        return lambda: import_model("wav2vec2").save(f"{self._output_path}.keras")

    def _prepare_export(self) -> Call:
        from tf_rnnt import load_model
        from tf_rnnt.convert.export import export

        model = load_model("conformer.keras")
        return lambda: export(model, self._output_path)

    def _prepare_greedy(self) -> Call:
        return self._create_transcription_call()

    def _prepare_beam(self) -> Call:
        return self._create_transcription_call(beam=4)

    def _prepare_graves(self) -> Call:
        return self._create_transcription_call(search="graves")

    def _prepare_hotwords(self) -> Call:
        return self._create_transcription_call("names.txt")

    def _prepare_lm_build(self) -> Call:
        from tf_rnnt.lm.kneser_ney import generate_arpa_lines

        def write_arpa() -> None:
            with (
                Path("text.txt").open(encoding="utf-8") as text,
                self._output_path.open("w", encoding="utf-8") as file,
            ):
                file.writelines(generate_arpa_lines(text))

        return write_arpa

    def _prepare_lm_load(self) -> Call:
        from tf_rnnt.lm.ngrams import NgramModel

        return lambda: NgramModel(Path("words.arpa"))

    def _prepare_lm_decode(self) -> Call:
        return self._create_transcription_call(lm="words.arpa")

    def _prepare_align(self) -> Call:
        from tf_rnnt.forced_alignment import align

        inference_model = self._create_recognizer().steps
        return lambda: align(inference_model, "speech.wav", Path("speech.txt").read_text("utf-8"))

    def _prepare_evaluate(self) -> Call:
        from tf_rnnt.data.corpus import read_corpus
        from tf_rnnt.evaluation import evaluate

        recognizer = self._create_recognizer()
        return lambda: evaluate(recognizer, read_corpus("evaluate.jsonl"))

    def _prepare_decode_only(self) -> Call:
        """Return the lower bound for `check`: FFmpeg decodes every file, and the samples are discarded."""
        import av

        from tf_rnnt.data.corpus import read_corpus

        def decode_files() -> None:
            for utterance in read_corpus("checked.jsonl"):
                with av.open(utterance.audio) as container:
                    for _ in container.decode(audio=0):
                        pass

        return decode_files


if __name__ == "__main__":
    serve_backend(PythonBackend)
