"""The step functions that every search runs on, whether Keras or TFLite supplies them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.runtime.manifest import Manifest

Arrays = dict[str, np.ndarray]
ANY_LENGTH = -1  # in a shape: the sample axis of a non-streaming encoder


class Graph(Protocol):
    """A thread-safe function from named arrays of fixed shapes to named arrays."""

    input_shapes: dict[str, tuple[int, ...]]

    @property
    def output_shapes(self) -> dict[str, tuple[int, ...]]: ...

    def __call__(self, inputs: Arrays) -> Arrays: ...


class EncoderState(NamedTuple):
    """One stream's encoder state between two steps."""

    graph: Any  # the `Graph` or `CompiledEncoder` that the stream runs on
    step_samples: int
    tensors: Any  # `Arrays` by input name, or a `CompiledEncoder`'s buffers


EncoderOutput = tuple[np.ndarray, EncoderState]


class EncoderModel:
    """A loaded encoder: all that `FrameStream` needs. It is stateless, so streams can share it.

    `encoder` is a `Graph` or a `CompiledEncoder`. `file_encoder` is the same with `file_step_samples`.
    """

    def __init__(self, manifest: Manifest, encoder: Any, file_encoder: Any = None) -> None:
        self.manifest, self._encoder, self._file_encoder = manifest, encoder, file_encoder

    def create_encoder_state(self, live: bool = True) -> EncoderState:
        """Return a new stream's zero state. Unless `live`, it has the larger step for files, if any."""
        graph, step_samples = self._encoder, self.manifest.step_samples
        if not live and self._file_encoder and self.manifest.file_step_samples:
            graph, step_samples = self._file_encoder, self.manifest.file_step_samples
        names = self.manifest.encoder_state.values()
        zeros = {name: np.zeros(graph.input_shapes[name], np.float32) for name in names}
        return EncoderState(graph, step_samples, zeros if callable(graph) else graph.create_buffers(zeros))

    def encode(self, samples: np.ndarray, state: EncoderState, length: int = 0) -> EncoderOutput:
        """Run one encoder step, and return its frames `[T, J]` and the next state.

        Args:
            samples: float32 `[state.step_samples]`; for a non-streaming encoder, the padded utterance.
            state: the previous state. Do not reuse it: `CompiledEncoder` overwrites its buffers.
            length: the sample count before the tail. Only a `takes_length` encoder reads it.
        """
        graph, tensors, state_names = state.graph, state.tensors, self.manifest.encoder_state
        if callable(graph):
            lengths = {"length": np.array([length], np.int32)} if self.manifest.takes_length else {}
            outputs = graph({"samples": samples[None], **lengths, **tensors})
            frames, tensors = outputs["encoded"][0], _get_next_state(outputs, state_names)
        else:
            frames, tensors = graph.encode(samples, tensors, state_names)
        return frames, EncoderState(graph, state.step_samples, tensors)


class InferenceModel(EncoderModel):
    """A loaded model. It is stateless, so streams can share it.

    `extra_graphs` has, by name, each graph that `manifest.graphs` lists besides the required three.
    """

    def __init__(
        self,
        manifest: Manifest,
        tokens: Sequence[str],
        /,
        encoder: Any,
        predictor: Graph,
        joiner: Graph,
        file_encoder: Any = None,
        **extra_graphs: Graph,
    ) -> None:
        super().__init__(manifest, encoder, file_encoder)
        self.tokens, self.extra_graphs = tokens, extra_graphs
        self._predictor, self._joiner = predictor, joiner
        self._check_graphs()
        self.joiner_batch_size = joiner.input_shapes["encoded"][0]

    def count_frames(self, seconds: float) -> int:
        """Return the number of complete encoder frames in `seconds`."""
        return round(seconds * self.manifest.sample_rate) // self.manifest.frame_samples

    def create_predictor_state(self) -> Arrays:
        """Return the zero state of one hypothesis, before its first token, blank."""
        shapes, names = self._predictor.input_shapes, self.manifest.predictor_state.values()
        return {name: np.zeros((1, *shapes[name][1:]), np.float32) for name in names}

    def predict(self, tokens: Sequence[int] | np.ndarray, state: Arrays) -> tuple[np.ndarray, Arrays]:
        """Run the predictor on the last `tokens` `[N]`, and return predictions `[N, J]` and next states."""
        outputs = _run_batches(self._predictor, {"tokens": np.asarray(tokens, np.int32), **state})
        return outputs["predicted"], _get_next_state(outputs, self.manifest.predictor_state)

    def join(self, encoded: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return logits `[N, V]` for `encoded` and `predicted`, each `[N, J]` or, to broadcast, `[1, J]`."""
        return _run_batches(self._joiner, {"encoded": encoded, "predicted": predicted})["logits"]

    def _check_graphs(self) -> None:
        """Raise `InputError` unless the graphs match the manifest, the tokens and each other."""
        manifest, encoder, predictor, joiner = self.manifest, self._encoder, self._predictor, self._joiner
        shapes: dict[str, tuple[int, ...]] = {"length": (1,)} if manifest.takes_length else {}
        shapes["samples"] = (1, manifest.step_samples if manifest.streaming else ANY_LENGTH)
        _check_names("encoder", encoder, [*shapes], "encoded", manifest.encoder_state)
        _check_names("predictor", predictor, ["tokens"], "predicted", manifest.predictor_state)
        _check_names("joiner", joiner, ["encoded", "predicted"], "logits", {})
        actual = {name: encoder.input_shapes[name] for name in shapes}
        _check_equal("encoder.tflite's input shapes for step_samples", shapes, actual)
        if manifest.file_step_samples:
            shapes = encoder.input_shapes | {"samples": (1, manifest.file_step_samples)}
            actual = self._file_encoder and self._file_encoder.input_shapes
            _check_equal("encoder.tflite's input shapes for file_step_samples", shapes, actual)
        width = joiner.input_shapes["encoded"][-1]
        _check_equal("encoder and joiner width", width, encoder.output_shapes["encoded"][-1])
        _check_equal("predictor and joiner width", width, predictor.output_shapes["predicted"][-1])
        if (score_count := joiner.output_shapes["logits"][-1]) != len(self.tokens):
            raise InputError(f"tokens.txt lists {len(self.tokens)} tokens, but the joiner has {score_count}")


def _check_names(name: str, graph: Graph, inputs: list[str], output: str, state: dict[str, str]) -> None:
    _check_equal(f"{name}.tflite's inputs", sorted({*inputs, *state.values()}), sorted(graph.input_shapes))
    _check_equal(f"{name}.tflite's outputs", sorted({output, *state}), sorted(graph.output_shapes))


def _check_equal(description: str, expected: object, actual: object) -> None:
    if actual != expected:
        raise InputError(f"mismatch in {description}: expected {expected}, got {actual}")


def _get_next_state(outputs: Arrays, state_names: Mapping[str, str]) -> Arrays:
    return {input_name: outputs[output_name] for output_name, input_name in state_names.items()}


def _run_batches(graph: Graph, inputs: Arrays) -> Arrays:
    """Run a graph of fixed batch size on any number of rows, by padding and looping."""
    row_count = max(map(len, inputs.values()))
    batch_size = next(iter(graph.input_shapes.values()))[0]
    padded = {}
    for name, rows in inputs.items():
        padded[name] = np.zeros((row_count + -row_count % batch_size, *rows.shape[1:]), rows.dtype)
        padded[name][:row_count] = rows
    if row_count <= batch_size:
        return {name: rows[:row_count] for name, rows in graph(padded).items()}
    batches = [
        graph({name: rows[start : start + batch_size] for name, rows in padded.items()})
        for start in range(0, row_count, batch_size)
    ]
    return {name: np.concatenate([batch[name] for batch in batches])[:row_count] for name in batches[0]}
