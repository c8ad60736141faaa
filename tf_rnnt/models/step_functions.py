"""A model as step functions of fixed shapes, which Keras runs and export converts."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import tensorflow as tf

from tf_rnnt.config import MAX_SYMBOLS_PER_FRAME
from tf_rnnt.errors import InputError
from tf_rnnt.layers.base import State, StateShapes
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.runtime.inference_model import ANY_LENGTH, Arrays, InferenceModel
from tf_rnnt.runtime.manifest import Manifest

PREDICTOR_ROWS = 4
JOINER_ROWS = 8
FILE_STEP_FRAMES = 40  # above about this, a step is compute-bound instead of memory-bound
NEXT_STATE_PREFIX = "next_"  # before the name of a state, as an output


class StepFunction:
    """A function from named tensors of fixed shapes to named float32 tensors.

    The input named `int32_input` is int32, and the others are float32.
    """

    def __init__(self, step: Callable[..., State], shapes: StateShapes, int32_input: str = "") -> None:
        self._step, self.shapes, self._int32_input = step, shapes, int32_input
        self.specs = {name: _create_tensor_spec(name, shape, int32_input) for name, shape in shapes.items()}

    def __call__(self, **inputs: tf.Tensor) -> State:
        return {name: tf.cast(value, tf.float32) for name, value in self._step(**inputs).items()}

    def with_shapes(self, **shapes: tuple[int, ...]) -> "StepFunction":
        """Return the same function with other `shapes` for the named inputs."""
        return StepFunction(self._step, self.shapes | shapes, self._int32_input)


class KerasGraph:
    """A traced step function. It reads the model's variables, so it reflects further training."""

    def __init__(self, step: StepFunction) -> None:
        self._step, self.input_shapes = step, step.shapes

    @cached_property
    def _function(self) -> Any:
        return tf.function(self._step.__call__, autograph=False).get_concrete_function(**self._step.specs)

    @property
    def output_shapes(self) -> StateShapes:
        return {name: tuple(value.shape) for name, value in self._function.structured_outputs.items()}

    def __call__(self, inputs: Arrays) -> Arrays:
        outputs = self._function(**{name: tf.constant(value) for name, value in inputs.items()})
        return {name: value.numpy() for name, value in outputs.items()}


def create_encoder_step(model: Transducer, projected: bool = True) -> StepFunction:
    """Return the encoder's step for one stream. With `projected`, it applies the joiner's projection."""

    def run_encoder(samples: tf.Tensor, **state: tf.Tensor) -> State:
        if model.encoder.streaming:
            frames, state = model.encoder.step(samples, state)
        elif model.encoder.takes_length:
            frames = model.encoder.encode_utterances(samples, state.pop("length"))
        else:
            frames = model.encoder.whole(samples, tf.shape(samples)[1:] // model.encoder.frame_samples)
        encoded = model.joiner.encoder_projection(frames) if projected else frames
        return {"encoded": encoded, **_name_outputs(state)}

    step_samples = model.encoder.chunk_samples if model.encoder.streaming else ANY_LENGTH
    int32_input = "length" if model.encoder.takes_length else ""  # otherwise a state may have that name
    shapes = {"samples": (step_samples,), **({int32_input: ()} if int32_input else {})}
    return StepFunction(run_encoder, _add_batch_axis(1, **shapes, **model.encoder.state_shapes), int32_input)


def create_step_functions(model: Transducer) -> dict[str, StepFunction]:
    """Return the step function of each graph of a bundle, by name."""

    def run_predictor(tokens: tf.Tensor, **state: tf.Tensor) -> State:
        predictions, state = model.predictor(tokens[:, None], state)
        return {"predicted": model.joiner.predictor_projection(predictions[:, 0]), **_name_outputs(state)}

    def run_joiner(encoded: tf.Tensor, predicted: tf.Tensor) -> State:
        return {"logits": model.joiner(encoded, predicted)}

    shape = (model.joiner.width,)
    predictor_shapes = _add_batch_axis(PREDICTOR_ROWS, tokens=(), **model.predictor.state_shapes)
    return {
        "encoder": create_encoder_step(model),
        "predictor": StepFunction(run_predictor, predictor_shapes, int32_input="tokens"),
        "joiner": StepFunction(run_joiner, _add_batch_axis(JOINER_ROWS, encoded=shape, predicted=shape)),
    }


def create_manifest(model: Transducer, quantization: str = "none", file_steps: bool = True) -> Manifest:
    """Describe `model` for a runtime. `file_steps` allows a larger encoder step for files."""
    if not model.has_head:
        raise InputError("this model is only an encoder; give it a head with `tf-rnnt train --init`")
    topology = model.config.loss.get_topology()
    return Manifest(
        graphs=tuple(create_step_functions(model)),
        streaming=model.encoder.streaming,
        topology=model.config.loss.topology,
        takes_length=model.encoder.takes_length,
        quantization=quantization,
        step_samples=model.encoder.chunk_samples,
        file_step_samples=_get_file_step_samples(model) if file_steps else None,
        frame_samples=model.encoder.frame_samples,
        tail_samples=model.encoder.tail_samples,
        look_ahead_frames=model.encoder.look_ahead_frames,
        max_symbols_per_frame=1 if topology.label_takes_frame else MAX_SYMBOLS_PER_FRAME,
        keep_case_and_punctuation=model.tokenizer.keep_case_and_punctuation,
        encoder_state={NEXT_STATE_PREFIX + name: name for name in model.encoder.state_shapes},
        predictor_state={NEXT_STATE_PREFIX + name: name for name in model.predictor.state_shapes},
        source=model.config.origin.source,
        licence=model.config.origin.licence,
    )


def create_inference_model(model: Transducer) -> InferenceModel:
    """Return an `InferenceModel` that runs `model` in TensorFlow, without export."""
    manifest, functions = create_manifest(model), create_step_functions(model)
    if manifest.file_step_samples:
        functions["file_encoder"] = functions["encoder"].with_shapes(samples=(1, manifest.file_step_samples))
    graphs: dict[str, Any] = {name: KerasGraph(function) for name, function in functions.items()}
    return InferenceModel(manifest, model.tokenizer.pieces, **graphs)


def _get_file_step_samples(model: Transducer) -> int | None:
    """Return a larger step size for files, if that is faster. A recurrent encoder gains nothing."""
    encoder = model.encoder
    chunk_count = FILE_STEP_FRAMES * encoder.frame_samples // encoder.chunk_samples
    return chunk_count * encoder.chunk_samples if encoder.has_file_step and chunk_count > 1 else None


def _create_tensor_spec(name: str, shape: tuple[int, ...], int32_input: str) -> tf.TensorSpec:
    dtype = tf.int32 if name == int32_input else tf.float32
    return tf.TensorSpec([None if size == ANY_LENGTH else size for size in shape], dtype, name)


def _name_outputs(state: State) -> State:
    return {NEXT_STATE_PREFIX + name: value for name, value in state.items()}


def _add_batch_axis(batch_size: int, **shapes: tuple[int, ...]) -> StateShapes:
    return {name: (batch_size, *shape) for name, shape in shapes.items()}
