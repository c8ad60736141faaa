"""Compare an imported model with NeMo itself, at each of its latencies, in Keras and as a float bundle."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.device import models
from benchmarks.device.published import SIZES
from benchmarks.worker import Worker
from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio
from tf_rnnt.convert.export import export
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.importers.checkpoint import import_model
from tf_rnnt.models.latency import copy_with_chunk
from tf_rnnt.models.step_functions import create_inference_model
from tf_rnnt.runtime.bundle import load_bundle
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.inference_model import Arrays, InferenceModel

TOLERANCE = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.device.parity", description=__doc__)
    parser.add_argument("model", help=f"a .nemo file, or seeded weights: {', '.join(SIZES)}")
    parser.add_argument("audio", nargs="+", type=Path, help="recordings, which are concatenated")
    parser.add_argument("--chunk-ms", type=int, action="append", help="only this latency; may be repeated")
    arguments = parser.parse_args()

    samples = np.concatenate([read_audio(path) for path in arguments.audio])
    with models.start_nemo_worker() as worker, tempfile.TemporaryDirectory() as directory:
        if arguments.model in SIZES:
            source = Path(directory, "seeded.nemo")
            models.make_nemo_file(worker, SIZES[arguments.model], 1024, samples, source)
        else:
            source = Path(arguments.model).resolve()
            worker.call("load", str(source))
        model = import_model(source)
        trained_chunks_ms = [model.config.encoder.chunk_ms, *model.config.encoder.other_chunks_ms]
        references = {
            chunk_ms: _compute_nemo_outputs(
                worker, samples, model.encoder.tail_samples, chunk_ms, arguments.model in SIZES
            )
            for chunk_ms in arguments.chunk_ms or trained_chunks_ms
        }

    print("| Chunk, ms | Run | Largest difference | Greedy tokens |\n|--:|---|--:|---|")
    passed = True
    for chunk_ms, reference in references.items():
        model = copy_with_chunk(model, chunk_ms)
        if "blank_bias" in reference:
            bias = model.joiner.output_projection.bias
            bias.assign([reference["blank_bias"], *bias.numpy()[1:]])
        for title, difference, tokens in _compare_runtimes(model, samples, reference):
            tokens_match = tokens == list(reference["tokens"] + 1)
            token_summary = f"{len(tokens)}, {'identical' if tokens_match else 'DIFFERENT'}"
            print(f"| {chunk_ms} | {title} | {difference:.1e} | {token_summary} |", flush=True)
            passed &= tokens_match and difference <= TOLERANCE
    sys.exit(not passed)


def _compute_nemo_outputs(
    worker: Worker, samples: np.ndarray, tail_samples: int, chunk_ms: int, is_seeded: bool
) -> Arrays:
    """Return NeMo's outputs for `samples`, with the zero padding that a stream appends."""
    padding = tail_samples + -(len(samples) + tail_samples) % (chunk_ms * SAMPLE_RATE // 1000)
    with tempfile.TemporaryDirectory() as directory:
        np.save(f"{directory}/speech.npy", samples)
        calibration = {}
        if is_seeded:
            calibration["blank_bias"] = worker.call(
                "calibrate_blank_bias", chunk_ms, f"{directory}/speech.npy"
            )
        np.save(f"{directory}/audio.npy", np.pad(samples, (0, padding)))
        worker.call("save_outputs", chunk_ms, f"{directory}/audio.npy", f"{directory}/out.npz")
        return dict(np.load(f"{directory}/out.npz")) | calibration


def _compare_runtimes(
    model: Any, samples: np.ndarray, reference: Arrays
) -> Iterator[tuple[str, float, list[int]]]:
    """Yield each runtime's name, its maximum absolute difference from `reference`, and its greedy tokens."""
    frames = model.encoder(samples[None], np.array([len(samples)], np.int32))[0][0]
    encoded = np.asarray(model.joiner.encoder_projection(frames))
    tokens = _decode_greedy(create_inference_model(model), encoded)
    yield "Keras", np.abs(frames - reference["frames"]).max(), tokens

    # A bundle's encoder ends with the joiner's projection, so NeMo's is compared there.
    with tempfile.TemporaryDirectory() as directory:
        export(model, f"{directory}/bundle", "none")
        inference_model = load_bundle(Path(directory, "bundle"))
        for title, live in {"bundle, live": True, "bundle, file": False}.items():
            stream = FrameStream(inference_model, live)
            encoded = stream.encode_all([samples])
            tokens = _decode_greedy(inference_model, encoded)
            yield title, np.abs(encoded - reference["encoded"]).max(), tokens


def _decode_greedy(inference_model: InferenceModel, encoded: np.ndarray) -> list[int]:
    search = GreedySearch(inference_model)
    search.advance(encoded)
    return [emission.token for emission in search.emissions]


if __name__ == "__main__":
    main()
