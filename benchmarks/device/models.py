"""The same seeded weights in each backend's format, built on first use and then cached."""

import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.device.published import SIZES
from benchmarks.peers import Peer
from benchmarks.worker import Worker
from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio
from tf_rnnt.files import ASSETS, write_atomically
from tf_rnnt.runtime.cache import get_cache_directory

NEMO = Peer("NeMo", "3.11", ("torch==2.9.1", "torchaudio==2.9.1", "nemo_toolkit[asr]==3.0.0", "onnxruntime"))
MODELS_DIRECTORY = get_cache_directory() / "benchmarks"
MODEL_NAME = "hybrid-114m"


def start_nemo_worker() -> Worker:
    """Start a `NemoBackend` in NeMo's environment."""
    return Worker(NEMO.ensure_installed(), "benchmarks.device.nemo_backend")


def create_speech(seconds: float) -> np.ndarray:
    """Return the built-in sentence, repeated to `seconds`, with low-level noise like a microphone's."""
    samples = np.resize(read_audio(ASSETS / "check.opus"), round(seconds * SAMPLE_RATE))
    return samples + np.random.default_rng(0).normal(0, 0.003, len(samples)).astype(np.float32)


def make_nemo_file(
    nemo: Worker, sizes: dict[str, Any], vocabulary_size: int, samples: np.ndarray, output_path: Path
) -> None:
    """Write a `.nemo` file of seeded weights, calibrated to a trained model's token rate on `samples`."""
    with (
        write_atomically(output_path) as temporary_path,
        tempfile.NamedTemporaryFile(suffix=".npy") as audio_file,
    ):
        np.save(audio_file.name, samples)
        nemo.call("create_model", sizes, vocabulary_size, audio_file.name, str(temporary_path))


def get_nemo_file() -> Path:
    """Return the path of the cached `.nemo` file, which is built if missing."""
    if _report_if_missing(path := MODELS_DIRECTORY / f"{MODEL_NAME}.nemo"):
        with start_nemo_worker() as nemo:
            make_nemo_file(nemo, SIZES[MODEL_NAME], 1024, create_speech(20), path)
    return path


def get_sherpa_directories(variants: list[tuple[int, bool]]) -> dict[tuple[int, bool], Path]:
    """Return a cached sherpa-onnx model directory for each `(chunk_ms, streaming)`."""
    code_hash = _hash_sources(Path(__file__).with_name("sherpa_export.py"))
    directories = {}
    for chunk_ms, streaming in variants:
        mode = "online" if streaming else "offline"
        directories[chunk_ms, streaming] = MODELS_DIRECTORY / f"sherpa-{mode}-{chunk_ms}-{code_hash}"
    if missing := [variant for variant, directory in directories.items() if _report_if_missing(directory)]:
        source = get_nemo_file()
        with start_nemo_worker() as nemo, tempfile.NamedTemporaryFile(suffix=".npy") as audio_file:
            np.save(audio_file.name, create_speech(10))
            nemo.call("load", str(source))
            for variant in missing:
                with write_atomically(directories[variant]) as temporary_path:
                    temporary_path.mkdir()
                    nemo.call("export_onnx", *variant, audio_file.name, str(temporary_path))
    return directories


def get_bundle(chunk_ms: int) -> Path:
    """Return the path of the cached int8 bundle for `chunk_ms`, which is exported if missing."""
    if _report_if_missing(model := MODELS_DIRECTORY / f"{MODEL_NAME}.keras"):
        _run_cli("import", get_nemo_file(), "--out", model)
    code_hash = _hash_sources(
        *ASSETS.parent.glob("layers/*.py"),
        *ASSETS.parent.glob("models/**/*.py"),
        *ASSETS.parent.glob("convert/*.py"),
    )
    if _report_if_missing(path := MODELS_DIRECTORY / f"bundle-{chunk_ms}-{code_hash}"):
        _run_cli("export", model, "--chunk-ms", chunk_ms, "--out", path)
    return path


def _hash_sources(*sources: Path) -> str:
    """Return a cache key for what these source files build, so that stale artefacts are never timed."""
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sorted(sources))):08x}"


def _report_if_missing(path: Path) -> bool:
    if not path.exists():
        print(f"Building {path}", file=sys.stderr)
    return not path.exists()


def _run_cli(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "tf_rnnt", *map(str, arguments)], check=True, stdout=sys.stderr)
