"""Store what this release writes, for later ones to open: `python -m tests.stored.make VERSION [CASE...]`.

Run it when a format changes. Never change or remove an earlier directory.
"""

import json
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

import tf_rnnt
from tf_rnnt import Config, Tokenizer, Transducer, load_model
from tf_rnnt.convert.export import export
from tf_rnnt.data.corpus import Utterance
from tf_rnnt.files import ASSETS
from tf_rnnt.importers.checkpoint import import_model
from tf_rnnt.runtime.bundle import load_bundle
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.train import run

TEXT = "one two three"
STORED_DIRECTORY = Path(__file__).parent
COMMON_SETTINGS = {
    "predictor.width": 8,
    "joiner.width": 8,
    "training.epochs": 24,  # enough that the averaged weights, which the optimizer holds, are not the last
    "training.checkpoint_seconds": 0,
}
MEL_SETTINGS = {"encoder.width": 8, "encoder.mel_bins": 16, "encoder.chunk_ms": 160, "encoder.dropout": 0.1}
ATTENTION_SETTINGS = MEL_SETTINGS | {
    "encoder.blocks": 2,
    "encoder.feed_forward": 8,
    "encoder.subsampling_channels": 4,
}
CTC_SETTINGS = {"loss.topology": "ctc", "predictor.kind": "none", "joiner.kind": "additive"}
CASES = {
    "conformer": ATTENTION_SETTINGS
    | {"encoder.subsampling": 8, "loss.kind": "pruned", "text.units": "sentencepiece"},
    "transformer": ATTENTION_SETTINGS | CTC_SETTINGS | {"encoder.kind": "transformer"},
    "lstm": MEL_SETTINGS
    | {"encoder.kind": "lstm", "predictor.kind": "lstm", "predictor.layers": 2, "joiner.kind": "additive"},
    "bidirectional": MEL_SETTINGS
    | {"encoder.kind": "lstm", "encoder.bidirectional": True, "loss.topology": "monotonic"},
    # These start from an initial model.
    "custom": {},
    "frozen": ATTENTION_SETTINGS | {"training.freeze_encoder": True},
    "wav2vec2-group": {"predictor.width": 40, "joiner.width": 100},  # wide enough for the CTC hints
    "wav2vec2-layer": {},
}
TRANSDUCER_HEAD = {"loss.topology": "monotonic", "predictor.kind": "stateless", "joiner.kind": "network"}


@keras.saving.register_keras_serializable("tests")
class StoredEncoder(tf_rnnt.Encoder):
    """A custom encoder, as `docs/training.md` describes one."""

    def __init__(self, width, **kwargs):
        super().__init__(**kwargs)
        self.width, self.frame_samples, self.chunk_samples, self.tail_samples = width, 640, 1280, 640
        self.state_shapes = {}
        self.scale = self.add_weight(shape=(width,), initializer="random_normal")
        self.stack = [keras.layers.Dense(width, "tanh") for _ in range(2)]
        self.dropout = keras.layers.Dropout(0.1)
        for layer in self.stack:
            layer.build((None, width))

    def step(self, samples, state, training=False, augment=None):
        frames = 10 * tf.reshape(samples, [tf.shape(samples)[0], -1, 640])[..., : self.width]
        for layer in self.stack:
            frames = self.dropout(layer(frames), training=training)
        return frames * self.scale, {}

    def get_config(self):
        return {"width": self.width}


def get_text(directory):
    return "a cab" if "wav2vec2" in directory.name else TEXT  # those vocabularies have three letters


def read_speech(directory):
    return np.load(directory.with_name("0.1.0") / "speech.npy") / np.float32(32768)


def compute_logits(bundle_path):
    model = load_bundle(bundle_path)
    stream, speech = FrameStream(model), read_speech(bundle_path.parent)
    frames = np.concatenate([*stream.accept(speech)] or [*stream.finish()])
    return model.join(frames, model.predict([1], model.create_predictor_state())[0])


def make_batch(model, directory):
    speech, labels = read_speech(directory), model.tokenizer.encode(get_text(directory))
    return speech[None], np.int32([len(speech)]), np.int32([labels]), np.int32([len(labels)])


def compute_loss(model, directory):
    return float(model(make_batch(model, directory))[0])


def measure_optimizer_step(model):
    """Return one value per weight, sorted, that depends on its optimizer state but not on names or order."""
    weights = model.trainable_weights
    before = [weight.numpy() for weight in weights]
    model.optimizer.apply([tf.zeros(weight.shape) for weight in weights], weights)
    steps = [
        np.sum(old * (weight.numpy() - old.astype(float)))
        for old, weight in zip(before, weights, strict=True)
    ]
    return np.sort(steps)


def train(directory, output_directory):
    """Run or resume the training of a case. Return the model as it was saved, with its optimizer."""
    config = Config().changed(json.loads((directory / "settings.json").read_bytes()))
    init = load_model(directory / "init.keras") if (directory / "init.keras").exists() else None
    utterance = Utterance(ASSETS / "check.opus", get_text(directory))
    with mock.patch.object(run, "save_model", wraps=run.save_model) as save_model:
        run.train(config, [utterance], [], output_directory, init)
    return save_model.call_args.args[0]


def create_initial_model(case):
    if case.startswith("wav2vec2"):
        return import_model(STORED_DIRECTORY.parent / "importers/fixtures" / case)
    if case in ("custom", "frozen"):
        encoder = StoredEncoder(8) if case == "custom" else None
        return Transducer(
            Config().changed(COMMON_SETTINGS | CASES[case]), Tokenizer.from_texts([TEXT]), encoder
        )
    return None


def store_case(directory, case):
    directory.mkdir()
    config = Config().changed(COMMON_SETTINGS)
    if init := create_initial_model(case):
        init.save(directory / "init.keras")
        config = init.config.changed(COMMON_SETTINGS | TRANSDUCER_HEAD)
    (directory / "settings.json").write_text(
        json.dumps(config.changed(CASES[case]).to_dict()), encoding="utf-8"
    )
    with tempfile.TemporaryDirectory() as run_directory:
        with mock.patch.object(run, "save_model", side_effect=KeyboardInterrupt), suppress(KeyboardInterrupt):
            train(directory, Path(run_directory))
        shutil.copytree(
            run_directory, directory / "run", ignore=shutil.ignore_patterns("logs", ".*", "frames-*")
        )
        trained = train(directory, Path(run_directory))
        shutil.copy(Path(run_directory, "model.keras"), directory)
    if case in ("custom", "transformer"):
        trained.save(directory / "compiled.keras")
    model = load_model(directory / "model.keras")
    answers = {"loss": compute_loss(model, directory), "optimizer_step": measure_optimizer_step(trained)}
    if case in ("transformer", "bidirectional"):
        export(model, directory / "bundle.zip")
        answers["logits"] = compute_logits(directory / "bundle.zip")
    np.savez(directory / "answers.npz", **answers)


if __name__ == "__main__":
    for name in sys.argv[2:] or CASES:
        store_case(STORED_DIRECTORY / f"{sys.argv[1]}-{name}", name)
