"""The `english` model from samples to text, compared with the same checkpoint in transformers."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Indel

from benchmarks.peers import Peer
from benchmarks.report import Comparison
from benchmarks.worker import Worker, measure_median_seconds
from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio

TRANSFORMERS = Peer("transformers", "3.11", ("torch==2.9.1", "transformers==5.27.1"))
CHECKPOINT = "facebook/wav2vec2-base-960h"
FIRST_TEXT_TOKEN = 4  # the ids between blank and this are special tokens: never emitted, and not imported
# (audio seconds, threads, the peer's precision)
CASES = [(30, 1, "float32"), (30, 1, "bfloat16"), (30, 1, "int8"), (30, 2, "float32"), (7, 1, "float32")]
MIN_TEXT_SIMILARITY = 0.9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", type=Path, help="English recordings, which are concatenated")


def run(arguments: argparse.Namespace) -> Iterator[Comparison]:
    audio_samples = np.concatenate([read_audio(path) for path in arguments.audio])
    with tempfile.NamedTemporaryFile(suffix=".npy") as audio_file:
        settings = {"audio_path": audio_file.name, "chunk_ms": 1000, "whole_file": True}
        start_ours = partial(
            Worker, sys.executable, "benchmarks.device.tf_rnnt_backend", model="english", **settings
        )
        start_theirs = partial(
            Worker,
            TRANSFORMERS.ensure_installed(),
            "benchmarks.english.transformers_backend",
            model=CHECKPOINT,
            **settings,
        )
        np.save(audio_file.name, audio_samples)
        with start_theirs(precision="float64") as reference, start_theirs(precision="float32") as peer:
            _check_logits(reference, peer, audio_samples)
        for seconds, threads, precision in CASES:
            np.save(audio_file.name, np.resize(audio_samples, seconds * SAMPLE_RATE))
            with (
                start_ours(threads=threads) as ours,
                start_theirs(threads=threads, precision=precision) as theirs,
            ):
                title, name = f"{seconds} s file, threads: {threads}", f"transformers, {precision}"
                similarity = Indel.normalized_similarity(ours.call("warm_up"), theirs.call("warm_up"))
                if similarity < MIN_TEXT_SIMILARITY:
                    raise RuntimeError(
                        f"{title}, {name}: transcript similarity is {similarity:.0%}, "
                        f"expected at least {MIN_TEXT_SIMILARITY:.0%}"
                    )
                factors = [elapsed / seconds for elapsed in measure_median_seconds([ours, theirs], 3)]
                yield Comparison(f"{title}: real-time factor", name, factors[0], factors[1], 2)
        np.save(audio_file.name, np.resize(audio_samples, 30 * SAMPLE_RATE))
        with start_ours(whole_file=False) as streaming:
            streaming.call("warm_up")
            factor = measure_median_seconds([streaming], 3)[0] / 30
            yield Comparison("streaming: real-time factor", "real time", factor, 1, target=5)


def _check_logits(reference: Worker, peer: Worker, audio_samples: np.ndarray) -> None:
    """Compare the float Keras model's logits with the peer's. One chunk of up to 10 s gives full context."""
    from tf_rnnt.importers.checkpoint import import_model
    from tf_rnnt.layers.base import create_zero_state
    from tf_rnnt.models.wav2vec2.feature_extractor import FRAME_SAMPLES, OVERLAP

    frame_count = min((len(audio_samples) - OVERLAP) // FRAME_SAMPLES, 500)
    samples, source = audio_samples[None, : OVERLAP + frame_count * FRAME_SAMPLES], import_model(CHECKPOINT)
    full_context = {"chunk_ms": 20 * frame_count, "look_ahead_ms": 0}
    model = source.create_variant(source.config.changed({"encoder": full_context}), source.tokenizer)
    model.set_weights(source.weights)
    state = create_zero_state(model.encoder.state_shapes, 1) | {"overlap": samples[:, :OVERLAP]}
    logits = model.joiner.encoder_projection(model.encoder.step(samples[:, OVERLAP:], state)[0])[0]
    expected, peer_logits = (
        np.delete(backend.call("compute_logits", samples.shape[1]), range(1, FIRST_TEXT_TOKEN), axis=1)
        for backend in (reference, peer)
    )
    error, peer_error = (np.abs(actual - expected).max() for actual in (logits, peer_logits))
    message = f"With full context, logit error against float64: tf-rnnt {error:.1e}, peer {peer_error:.1e}"
    if not error <= np.clip(peer_error, 1e-3, 1e-2):  # float32 rounding error depends on the recording
        raise RuntimeError(message)
    print(message, file=sys.stderr)
