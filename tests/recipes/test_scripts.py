"""The scripts and configs under `training/`."""

import re
import runpy
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tf_rnnt
from tests.small_models import SMALL, SPEECH
from tf_rnnt.config import Config
from tf_rnnt.data.corpus import Utterance

TRAINING_DIRECTORY = Path(__file__).parents[2] / "training"


def write_wav(path, channels, sample_rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, sample_rate, 0, "NONE", ""))
        file.writeframes((np.stack(channels, 1) * 32767).astype(np.int16).tobytes())


@pytest.mark.parametrize("script", ["plain_fit", "tensorflow_io_fit"])
def test_script_reduces_loss_and_saves_without_overwriting(script, tmp_path, monkeypatch, capsys):
    if script == "tensorflow_io_fit":
        pytest.importorskip("tensorflow_io", reason="needs the `io` extra")
    for index, text in enumerate(["one", "two three"]):
        write_wav(tmp_path / f"{index}.wav", [SPEECH[: 16_000 + 8_000 * index]], 16_000 * (index + 1))
        (tmp_path / f"{index}.txt").write_text(text)
    monkeypatch.setattr(Config, "from_preset", lambda _: Config().changed(SMALL))  # traces faster
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path), str(tmp_path / "model.keras"), "--epochs", "10"])
    runpy.run_path(str(TRAINING_DIRECTORY / f"{script}.py"), run_name="__main__")

    losses = [float(loss) for loss in re.findall(r"loss: ([\d.]+)", capsys.readouterr().out)]
    assert losses[-1] < 0.8 * losses[0]
    tokenizer = tf_rnnt.load_model(tmp_path / "model.keras").tokenizer
    assert tokenizer.decode(tokenizer.encode("three")) == "three"
    with pytest.raises(SystemExit):  # the output file exists
        runpy.run_path(str(TRAINING_DIRECTORY / f"{script}.py"), run_name="__main__")
    output = capsys.readouterr()
    assert "expected a new .keras file" in output.err
    assert "loss" not in output.out


def test_tensorflow_io_slices_downmixes_resamples_and_masks(tmp_path):
    pytest.importorskip("tensorflow_io", reason="needs the `io` extra")
    example = runpy.run_path(str(TRAINING_DIRECTORY / "tensorflow_io_fit.py"))
    seconds = np.arange(3 * 44_100) / 44_100
    tone = np.sin(2 * np.pi * 440 * seconds) * (seconds >= 1)
    write_wav(tmp_path / "tone.wav", [0.6 * tone, 0.2 * tone], 44_100)
    utterances = [Utterance(tmp_path / "tone.wav", "a", offset=1.0, duration=1.0)]

    (samples,) = (
        example["create_segment_dataset"](utterances).map(example["read_segment"]).as_numpy_iterator()
    )
    assert len(samples) == pytest.approx(16_000, abs=1)
    assert np.abs(np.fft.rfft(samples, 16_000)).argmax() == 440
    assert samples.std() == pytest.approx(0.4 / 2**0.5, rel=0.02)

    tf.random.set_seed(0)
    masked_indices = np.flatnonzero(example["apply_time_mask"](tf.ones(16_000)) == 0)
    assert 0 < len(masked_indices) == np.ptp(masked_indices) + 1 <= 1_600


def test_the_librispeech_recipe_is_a_streaming_fastconformer():
    encoder = Config.from_file(TRAINING_DIRECTORY / "librispeech" / "config.yaml").encoder
    assert (encoder.blocks, encoder.width, encoder.subsampling, encoder.chunk_ms) == (17, 512, 8, 560)
