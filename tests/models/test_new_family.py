"""This one file adds an encoder family. Nothing in the package changes for it."""

import json

import numpy as np
import pytest
import tensorflow as tf
from click.testing import CliRunner

import tf_rnnt
from tests.runtime.media import write_wav
from tf_rnnt import config as config_module
from tf_rnnt.cli import commands
from tf_rnnt.config import Config, EncoderConfig, Size, get_encoder_families, register_encoder_family
from tf_rnnt.layers.dense import Dense

FRAME_SAMPLES = 640
FREQUENCIES = {"a": 400, "b": 1000, "c": 2200}
TEXTS = ["abc", "cab", "ba", "c"]


class ToneEncoder(tf_rnnt.Encoder):
    """The amplitudes of three frequencies, divided by the RMS of exactly the utterance."""

    streaming, takes_length = False, True

    def __init__(self, config):
        super().__init__()
        self.width, self.state_shapes = config.width, {}
        self.frame_samples = self.chunk_samples = self.tail_samples = FRAME_SAMPLES
        angles = 2 * np.pi * np.outer(np.arange(FRAME_SAMPLES) / 16_000, [*FREQUENCIES.values()])
        self.basis = np.float32(np.hstack([np.sin(angles), np.cos(angles)]) / 200)
        self.expand = Dense(6, config.hidden, "expand")
        self.contract = Dense(config.hidden, config.width, "contract")

    def encode_utterances(self, samples, lengths, training=False, augment=None):
        power = tf.reduce_sum(tf.square(samples), 1) / tf.cast(tf.maximum(lengths, 1), tf.float32)
        scaled = samples * tf.math.rsqrt(power + 1e-9)[:, None]
        frames = tf.reshape(scaled, [tf.shape(samples)[0], -1, FRAME_SAMPLES])
        return self.contract(tf.nn.relu(self.expand(tf.abs(frames @ self.basis))))


class ToneConfig(EncoderConfig, frozen=True, tag="tones"):
    hidden: Size = 16

    @property
    def frame_ms(self):
        return 40

    def create_encoder(self, tokenizer):
        return ToneEncoder(self)


@pytest.fixture(autouse=True)
def registered_family(monkeypatch):
    monkeypatch.setattr(config_module, "_encoder_families", dict(get_encoder_families()))
    register_encoder_family(ToneConfig)


def synthesize_tones(text):
    tones = [0.3 * np.sin(2 * np.pi * FREQUENCIES[letter] * np.arange(2560) / 16_000) for letter in text]
    return np.concatenate([np.pad(tone, (1280, 0)) for tone in tones])[:-100]


def run_command(*arguments):
    result = CliRunner().invoke(commands, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_it_trains_exports_and_decodes(tmp_path):
    paths = [write_wav(tmp_path / f"{text}.wav", synthesize_tones(text)) for text in TEXTS]
    for path in paths:
        path.with_suffix(".txt").write_text(path.stem)
    settings = {
        "encoder": {"kind": "tones", "width": 16, "hidden": 32},
        "augment": {"ramp_steps": 10**9},
        "training": {"epochs": 200, "learning_rate": 0.01, "validate_every": 1000},
    }
    (config_path := tmp_path / "config.yaml").write_text(json.dumps(settings))
    run_command("train", "--train", tmp_path, "--config", config_path, "--out", tmp_path / "run")
    run_command("export", tmp_path / "run/model.keras", "--out", tmp_path / "bundle", "--quantize", "none")
    for model in ("run/model.keras", "bundle"):
        lines = run_command("transcribe", "--model", tmp_path / model, *paths).splitlines()
        assert [line.split("\t")[1] for line in lines] == TEXTS


def test_its_settings_are_validated():
    with pytest.raises(tf_rnnt.errors.InputError, match=r">= 1 - at `encoder\.hidden`"):
        Config().changed({"encoder": {"kind": "tones", "hidden": 0}})


def test_it_gets_true_lengths_regardless_of_padding():
    encoder, samples = ToneEncoder(ToneConfig()), np.float32(synthesize_tones("ab"))
    unpadded, (frame_count,) = encoder(samples[None], np.int32([len(samples)]))
    padded, _ = encoder(np.pad(samples, (0, 9000), constant_values=1)[None], np.int32([len(samples)]))
    np.testing.assert_allclose(padded[:, :frame_count], unpadded, atol=1e-5)
