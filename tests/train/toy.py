"""A tiny corpus and model, and subprocesses that start with TensorFlow already imported."""

import json
import logging
import multiprocessing
import os
import signal
import sys
import wave
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf

import tf_rnnt
from tests.small_models import SMALL, SPEECH
from tf_rnnt.config import Config
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.errors import InputError
from tf_rnnt.layers.dense import Dense
from tf_rnnt.train import run
from tf_rnnt.train.cluster import connect_cluster

# Each device samples different feature masks, so they are off. Waveform augmentation stays on.
AUGMENT = {"warp": 0, "equalizer_db": 0, "frequency_masks": 0, "time_masks_per_second": 0, "ramp_steps": 4}
TRAINING = {"epochs": 3, "batch_seconds": 1.6, "checkpoint_seconds": 0, "warmup_steps": 2}
RNNT = Config().changed(SMALL | {"augment": AUGMENT, "training": TRAINING})
CTC = Config.from_preset("ctc").changed({"augment": AUGMENT, "training": TRAINING})
PROCESS_TIMEOUT = 600  # seconds, after which a process counts as hung

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(["tf_rnnt.train.run"])


@keras.saving.register_keras_serializable("tests")
class DenseEncoder(tf_rnnt.Encoder):
    """One dense layer over each frame's samples."""

    def __init__(self, dropout=0.0):
        super().__init__()
        self.width, self.frame_samples, self.chunk_samples, self.tail_samples = 8, 320, 320, 320
        self.state_shapes = {}
        self.dense, self.dropout = Dense(320, 8, "dense"), keras.layers.Dropout(dropout)

    def step(self, samples, state, training=False, augment=None):
        frames = self.dense(tf.reshape(samples, [tf.shape(samples)[0], -1, 320]))
        return self.dropout(frames, training=training), state

    def get_config(self):
        return {"dropout": self.dropout.rate}


def create_dense_model(config=CTC, dropout=0.0):
    keras.utils.set_random_seed(0)
    return tf_rnnt.Transducer(config, tf_rnnt.Tokenizer.from_texts(["abc"]), DenseEncoder(dropout))


def write_corpus(directory, count=13, durations=True):
    """Write a corpus of six batches, whose shards are uneven or empty. Return the manifest's path."""
    directory.mkdir(exist_ok=True)
    rng, lines = np.random.default_rng(0), []
    for number in range(count):
        samples = SPEECH[1_000 * number :][: 5_000 + 500 * number]
        with wave.open(str(directory / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, len(samples), "NONE", ""))
            file.writeframes((samples * 32767).astype(np.int16).tobytes())
        text = "".join(rng.choice(list("abc"), 1 + number % 4))
        duration = len(samples) / 16_000 if durations else None
        lines.append(json.dumps({"audio_filepath": f"{number}.wav", "text": text, "duration": duration}))
    (directory / "train.jsonl").write_text("\n".join(lines))
    return directory / "train.jsonl"


def train(manifest, out, config=CTC, dropout=0.0, skip=False, validate=False):
    connect_cluster()
    utterances = read_corpus(manifest)
    validation = utterances[:3] if validate else []
    return run.train(config, utterances, validation, out, create_dense_model(config, dropout), skip=skip)


def load_weights(out):
    return np.concatenate(
        [weight.ravel() for weight in tf_rnnt.load_model(out / "model.keras").get_weights()]
    )


@contextmanager
def start_process(log, function, *arguments, **keywords):
    """Run `function` in a subprocess that logs to the file `log`, and is ended when the block exits."""
    process = FORK_SERVER.Process(target=_run_with_log, args=(log, function, arguments, keywords))
    process.start()
    try:
        yield process
        process.join(PROCESS_TIMEOUT)
    finally:
        process.kill()
        process.join()


def run_process(log, function, *arguments, **keywords):
    """Run `function` in a subprocess. Return its exit code and its log."""
    with start_process(log, function, *arguments, **keywords) as process:
        pass
    return process.exitcode, log.read_text()


def _run_with_log(log, function, arguments, keywords):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has background jobs ignore it
    logging.getLogger("tf_rnnt").setLevel(logging.INFO)
    logging.getLogger("tf_rnnt").addHandler(logging.StreamHandler())
    try:
        function(*arguments, **keywords)
    except InputError as error:
        sys.exit(f"Error: {error}")
