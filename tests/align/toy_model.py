"""A model that reads its logits from the audio samples, so that a test controls each frame's scores."""

import string

import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.manifest import Manifest

TOPOLOGIES = ["rnnt", "monotonic", "ctc"]
PIECES = ["<blank>", "▁", "'", *string.ascii_lowercase]
FRAME_SAMPLES = 640
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
VOCAB_SIZE = len(PIECES)


class FunctionGraph:
    def __init__(self, function, **input_shapes):
        self._function, self.input_shapes = function, input_shapes
        outputs = self({name: np.zeros(shape, int) for name, shape in input_shapes.items()})
        self.output_shapes = {name: value.shape for name, value in outputs.items()}

    def __call__(self, inputs):
        return self._function(**inputs)


def build_model(topology, predictor_table):
    """The logits are a frame's first samples, plus the row of `predictor_table` for the previous token."""
    manifest = Manifest(
        streaming=True,
        topology=topology,
        step_samples=FRAME_SAMPLES,
        frame_samples=FRAME_SAMPLES,
        tail_samples=0,
        max_symbols_per_frame=10 if topology == "rnnt" else 1,
        keep_case_and_punctuation=False,
        encoder_state={},
        predictor_state={},
    )
    joiner_shape = (128, VOCAB_SIZE)
    return InferenceModel(
        manifest,
        PIECES,
        FunctionGraph(lambda samples: {"encoded": samples[None, :, :VOCAB_SIZE]}, samples=(1, FRAME_SAMPLES)),
        FunctionGraph(
            lambda tokens: {"predicted": predictor_table[tokens] * (topology != "ctc")}, tokens=(1,)
        ),
        FunctionGraph(
            lambda encoded, predicted: {"logits": encoded + predicted},
            encoded=joiner_shape,
            predicted=joiner_shape,
        ),
    )


def build_identity_model(topology):
    """Build a model that emits each frame's token exactly once."""
    return build_model(topology, np.diag([0.0] + [-20.0] * (VOCAB_SIZE - 1)))


def logits_to_audio(logits):
    return np.pad(np.float32(logits), ((0, 0), (0, FRAME_SAMPLES - VOCAB_SIZE))).ravel()


def tokenize_words(words):
    return [PIECES.index(character) for word in words for character in "▁" + word]


def generate_words(rng, word_count):
    return ["".join(rng.choice(PIECES[3:], rng.integers(2, 7), replace=False)) for _ in range(word_count)]


def synthesize_audio(words, pauses):
    """Return audio with one token per frame and `pauses[i]` silent frames before word i, and word times."""
    symbols, times = [], []
    for index, word in enumerate(words):
        symbols += [0] * pauses.get(index, 2) + tokenize_words([word])
        times.append(tuple(round((len(symbols) - offset) * FRAME_SECONDS, 3) for offset in (len(word), 0)))
    logits = 10 * np.eye(VOCAB_SIZE)[[*symbols, 0]]
    logits[:, 0] += 3
    return logits_to_audio(logits), times
