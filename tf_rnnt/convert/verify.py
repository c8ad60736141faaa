"""Verify a bundle against the Keras model from which it was exported."""

import numpy as np
import tensorflow as tf

from tf_rnnt.audio.reading import read_audio
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.layers.base import create_zero_state
from tf_rnnt.models.devices import use_cpu_kernels
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.inference_model import InferenceModel

# The maximum RMS of a graph's error, relative to the RMS of its output.
TOLERANCES = {"int8": 0.1, "int4": 0.4, "float16": 0.01, "none": 1e-4}
TEST_TOKEN_COUNT = 16


def verify_bundle(model: Transducer, bundle: InferenceModel, quantization: str) -> dict[str, float]:
    """Stream built-in speech through `bundle`, and return each graph's relative error against `model`.

    Raises `InputError` if an error exceeds the tolerance of `quantization`.
    """
    audio = read_audio(ASSETS / "check.opus")
    tokens = np.linspace(0, len(model.tokenizer) - 1, TEST_TOKEN_COUNT).astype(np.int32)

    with use_cpu_kernels(model):
        frames, _ = model.encoder(tf.constant(audio[None]), tf.constant([len(audio)]))
        state = create_zero_state(model.predictor.state_shapes, 1)
        predictions, _ = model.predictor(tf.constant(tokens[None]), state)
        encoded = np.asarray(model.joiner.encoder_projection(frames[0]))
        predicted = np.asarray(model.joiner.predictor_projection(predictions[0]))
        paired = np.resize(predicted, encoded.shape)  # cycled, to give one prediction per frame
        logits = np.asarray(model.joiner(encoded, paired))

    streams = [FrameStream(bundle, live) for live in (True, False)]
    streamed = [stream.encode_all([audio]) for stream in streams]
    compute_error = _compute_median_error if model.encoder.has_outlier_frames else _compute_error
    errors = {
        "encoder": float(np.max([compute_error(actual, encoded) for actual in streamed])),
        "predictor": _compute_error(_predict_sequence(bundle, tokens), predicted),
        "joiner": _compute_error(bundle.join(encoded, paired), logits),
    }
    advice = "" if quantization == "none" else ". With `tf-rnnt export`, --quantize none is the most accurate"
    for name, error in errors.items():
        if not error <= TOLERANCES[quantization]:  # NaN fails too
            raise InputError(
                f"the exported {name} differs from the Keras model by {error:.2g}, and the tolerance for "
                f"quantisation {quantization!r} is {TOLERANCES[quantization]:g}; no bundle was written"
                f"{advice}"
            )
    return errors


def _predict_sequence(bundle: InferenceModel, tokens: np.ndarray) -> np.ndarray:
    state, rows = bundle.create_predictor_state(), []
    for token in tokens:
        row, state = bundle.predict([token], state)
        rows.append(row)
    return np.concatenate(rows)


def _compute_median_error(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.median([_compute_error(*pair) for pair in zip(actual, expected, strict=True)]))


def _compute_error(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(actual - expected)) / max(float(np.linalg.norm(expected)), 1e-9)
