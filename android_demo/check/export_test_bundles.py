"""Export test bundles for the features that `an4` lacks: `python export_test_bundles.py DIRECTORY`.

Untrained weights emit one token or none, and training takes minutes. So untrained LSTMs are fitted by least
squares to `an4`'s frames and predictions, and exported as substitutes for its encoder or predictor.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import tensorflow as tf

from tests.small_models import SPEECH, make_small_preset
from tf_rnnt import Recognizer, Tokenizer, Transducer
from tf_rnnt.convert.export import export
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.frames import FrameStream

# Replaces the letters with pieces that start a word, in two cases, with punctuation and other scripts.
PIECES = "<blank> ▁ ▁A b c' d É ▁f G, h ix 语 \U00010400 l m n o p q r s ▁t u v w x y z"


def fit_projection(layer: Any, inputs: Any, targets: np.ndarray) -> None:
    """Set a dense layer by least squares, from `inputs` `[1, T, D]` to `targets` `[T, J]`."""
    inputs = np.asarray(inputs)[0, : len(targets)]
    mean, targets = inputs.mean(axis=0), targets[: len(inputs)]
    # Truncating small singular values keeps the weights small enough for int8.
    kernel = np.linalg.lstsq(inputs - mean, targets - targets.mean(axis=0), rcond=0.01)[0]
    layer.kernel.assign(kernel)
    layer.bias.assign(targets.mean(axis=0) - mean @ kernel)


def create_distilled_model() -> Transducer:
    """Return a bidirectional LSTM model that approximates the outputs of `an4`."""
    an4 = Recognizer("an4").steps
    frames = np.concatenate(list(FrameStream(an4).accept(SPEECH)))
    text = np.random.default_rng(0).integers(0, len(an4.tokens), 2000, np.int32)
    state, predictions = an4.create_predictor_state(), []
    for token in text:
        predicted, state = an4.predict([token], state)
        predictions.append(predicted[0])

    sizes = {"encoder.layers": 1, "predictor.width": 128, "joiner.width": frames.shape[1]}
    model = make_small_preset("graves-2013", Tokenizer.from_texts(["abcdefghijklmnopqrstuvwxyz"]), sizes)
    model.adapt([SPEECH])
    zeros = {name: np.zeros((1, *shape), np.float32) for name, shape in model.predictor.state_shapes.items()}
    fit_projection(
        model.joiner.encoder_projection, model.encoder(SPEECH[None], np.int32([len(SPEECH)]))[0], frames
    )
    fit_projection(
        model.joiner.predictor_projection, model.predictor(text[None], zeros)[0], np.array(predictions)
    )
    return model


def export_with_length_input(model: Transducer, output_directory: Path) -> None:
    """Export with `takes_length`, and a gain that changes the results if `length` is off by one."""

    def encode_utterances(encoder: Any, samples: Any, lengths: Any, *args: Any) -> Any:
        gain = 0.5 + 0.1 * tf.cast(lengths % 7, tf.float32)
        return encoder.whole(gain[:, None] * samples, encoder.count_output_frames(lengths), *args)

    with patch.multiple(type(model.encoder), takes_length=True, encode_utterances=encode_utterances):
        export(model, output_directory, overwrite=True)


def derive_bundle(source: Path, output_directory: Path, *graphs: Path, **settings: object) -> None:
    """Copy the bundle `source`, replacing `graphs` and the manifest fields in `settings`."""
    shutil.copytree(source, output_directory, dirs_exist_ok=True)
    for graph in graphs:
        shutil.copy(graph, output_directory)
    (output_directory / "manifest.json").write_text(json.dumps(read_manifest(source) | settings))


def read_manifest(bundle: Path) -> dict[str, Any]:
    return json.loads((bundle / "manifest.json").read_text())


if __name__ == "__main__":
    directory, an4 = Path(sys.argv[1]), ASSETS / "an4"
    distilled, lstm = directory / "distilled", directory / "lstm"
    model = create_distilled_model()
    export(model, distilled, overwrite=True)
    export_with_length_input(model, directory / "takes_length")
    shutil.copy(an4 / "joiner.tflite", directory / "takes_length")
    derive_bundle(
        an4, lstm, distilled / "predictor.tflite", predictor_state=read_manifest(distilled)["predictor_state"]
    )
    derive_bundle(distilled, directory / "bidirectional", an4 / "joiner.tflite")
    derive_bundle(an4, directory / "pieces")
    (directory / "pieces/tokens.txt").write_text(PIECES.replace(" ", "\n"), encoding="utf-8")
    derive_bundle(
        lstm, directory / "monotonic", topology="monotonic", max_symbols_per_frame=1, look_ahead_frames=11
    )
    derive_bundle(an4, directory / "ctc", topology="ctc", max_symbols_per_frame=1)
