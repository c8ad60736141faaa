"""Parity with NeMo's outputs, which `make_fixture.py` stores in the fixtures."""

import numpy as np
import pytest
import tensorflow as tf

from tf_rnnt import Recognizer
from tf_rnnt.convert.export import export
from tf_rnnt.models.latency import copy_with_chunk
from tf_rnnt.runtime.frames import FrameStream


@pytest.mark.parametrize(("name", "chunk_ms"), [("hybrid", 240), ("plain", 80)])
def test_float_bundle_matches_nemo(fixture_directory, import_fixture, tmp_path, name, chunk_ms):
    nemo, samples = (
        np.load(fixture_directory / f"{name}-{chunk_ms}.npz"),
        np.load(fixture_directory / "speech.npy"),
    )
    export(import_fixture(f"{name}.nemo"), tmp_path / "bundle", "none", chunk_ms=chunk_ms)
    recognizer = Recognizer(tmp_path / "bundle")

    frames = FrameStream(recognizer.steps)
    encoded = frames.encode_all([samples / np.float32(32768)])
    np.testing.assert_allclose(encoded, nemo["encoded"], atol=1e-4, rtol=0)

    stream = recognizer.stream()
    stream.accept(samples)
    assert len(nemo["tokens"]) > 5
    assert stream.finish().tokens == recognizer.transcribe(samples).tokens == list(nemo["tokens"] + 1)


@pytest.mark.parametrize("name", ["hybrid", "plain"])
@pytest.mark.parametrize("chunk_ms", [240, 80])
def test_keras_model_matches_nemo(fixture_directory, import_fixture, name, chunk_ms):
    nemo, samples = (
        np.load(fixture_directory / f"{name}-{chunk_ms}.npz"),
        np.load(fixture_directory / "speech.npy"),
    )
    model = copy_with_chunk(import_fixture(f"{name}.nemo"), chunk_ms)
    frames = model.encoder(samples[None] / np.float32(32768), np.int32([len(samples)]))[0][0]
    np.testing.assert_allclose(frames, nemo["frames"], atol=1e-4, rtol=0)
    if name == "hybrid":
        ctc = tf.nn.log_softmax(model.objective.ctc_head(frames))
        np.testing.assert_allclose(ctc, np.roll(nemo["ctc"], 1, axis=1), atol=1e-4, rtol=0)


def test_import_command_writes_a_working_model(cli, fixture_directory, tmp_path):
    command = "import", fixture_directory / "hybrid.nemo", "--out", tmp_path / "model.keras"
    process = cli(*command)
    assert "240 (default), 80" in process.stderr
    assert "Licence: not stated" in process.stderr
    assert "already exists" in cli(*command).stderr

    result = Recognizer(tmp_path / "model.keras").transcribe(np.load(fixture_directory / "speech.npy"))
    assert result.tokens == list(np.load(fixture_directory / "hybrid-240.npz")["tokens"] + 1)


def test_imported_tokenizer_round_trips_new_text(import_fixture):
    tokenizer = import_fixture("plain.nemo").tokenizer
    assert tokenizer.decode(tokenizer.encode("Quick, brown fox")) == "quick brown fox"
