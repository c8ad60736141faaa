"""Models small enough to build in a test, and audio for them."""

import keras
import numpy as np

from tf_rnnt import Tokenizer, Transducer
from tf_rnnt.audio.reading import read_audio
from tf_rnnt.config import Config
from tf_rnnt.files import ASSETS

SPEECH = read_audio(ASSETS / "check.opus")
SMALL = {
    "encoder.blocks": 1,
    "encoder.width": 32,
    "encoder.feed_forward": 64,
    "encoder.subsampling_channels": 8,
    "encoder.kernel": 5,
    "encoder.chunk_ms": 160,
    "encoder.left_context_ms": 320,
    "predictor.width": 32,
    "joiner.width": 32,
}


def make_small_model(changes=None, tokenizer=None):
    keras.utils.set_random_seed(0)
    model = Transducer(Config().changed(SMALL | (changes or {})), tokenizer or Tokenizer.from_texts(["abc"]))
    model.adapt([SPEECH])
    return model


def make_small_preset(name, tokenizer, changes=None):
    """Return preset `name` with its structure unchanged and its sizes reduced."""
    keras.utils.set_random_seed(0)
    config = Config.from_preset(name)
    known_keys = {f"{section}.{key}" for section, values in config.to_dict().items() for key in values}
    sizes = SMALL | {"encoder.layers": min(getattr(config.encoder, "layers", 1), 2)}
    return Transducer(
        config.changed({key: sizes[key] for key in sizes.keys() & known_keys} | (changes or {})), tokenizer
    )


def perturb_weights(model):
    """Add noise, since biases of 0 and norm scales of 1 would hide a bug."""
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign_add(rng.normal(0, 0.05, weight.shape).astype(np.float32))
    return model


def make_batch(recordings, texts, padding=0):
    audio = np.full((len(recordings), max(map(len, recordings))), padding, np.float32)
    labels = np.full((len(texts), max(map(len, texts))), -1 if padding else 0, np.int32)
    for row, (samples, text) in enumerate(zip(recordings, texts, strict=True)):
        audio[row, : len(samples)], labels[row, : len(text)] = samples, text
    return audio, np.int32([*map(len, recordings)]), labels, np.int32([*map(len, texts)])
