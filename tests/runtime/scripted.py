"""A fake model for scripted tests: a frame's first samples are its log-probabilities."""

import string

import numpy as np

from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.manifest import Manifest
from tf_rnnt.runtime.stream import Stream

PIECES = ["<blank>", "▁", "'", ",", "▁New", "▁york", *string.ascii_lowercase]
WIDTH, FRAME_SAMPLES = len(PIECES), 1600  # ten frames a second


class Graph:
    def __init__(self, function, **input_shapes):
        self.function, self.input_shapes = function, input_shapes
        outputs = self({name: np.zeros(shape, np.int32) for name, shape in input_shapes.items()})
        self.output_shapes = {name: value.shape for name, value in outputs.items()}

    def __call__(self, inputs):
        return self.function(**inputs)


MODEL = InferenceModel(
    Manifest(
        streaming=True,
        topology="monotonic",
        step_samples=FRAME_SAMPLES,
        frame_samples=FRAME_SAMPLES,
        tail_samples=0,
        max_symbols_per_frame=1,
        keep_case_and_punctuation=False,
        encoder_state={},
        predictor_state={},
    ),
    PIECES,
    Graph(lambda samples: {"encoded": samples[None, :, :WIDTH]}, samples=(1, FRAME_SAMPLES)),
    Graph(lambda tokens: {"predicted": np.zeros((4, WIDTH))}, tokens=(4,)),
    Graph(lambda encoded, predicted: {"logits": encoded}, encoded=(8, WIDTH), predicted=(8, WIDTH)),
)


def create_audio(*parts):
    """A string is a frame for each character, with "." for blank. A dict is one frame's probabilities."""
    frames = []
    for part in parts:
        frames += [part] if isinstance(part, dict) else [{character: 1} for character in part]
    samples = np.full((len(frames), FRAME_SAMPLES), -30, np.float32)
    for row, frame in zip(samples, frames, strict=True):
        for piece, probability in frame.items():
            row[PIECES.index({".": "<blank>", " ": "▁"}.get(piece, piece))] = np.log(probability)
    return samples.ravel()


def recognize_script(search, *parts):
    stream = Stream(MODEL, search)
    stream.accept(create_audio(*parts))
    return stream.finish()
