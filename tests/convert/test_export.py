import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from tests.small_models import SPEECH, make_small_model, perturb_weights
from tf_rnnt import Recognizer
from tf_rnnt.convert.export import check_destination, export, write_graph
from tf_rnnt.convert.verify import verify_bundle
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.models.saving import save_model
from tf_rnnt.models.step_functions import StepFunction
from tf_rnnt.runtime.bundle import load_bundle
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.manifest import MAIN_SIGNATURE

VARIANTS = {
    "stateless": {"encoder.blocks": 2, "predictor.context": 3},
    "lstm": {
        "encoder.subsampling": 8,
        "encoder.chunk_ms": 80,
        "predictor.kind": "lstm",
        "predictor.layers": 2,
    },
}


@pytest.fixture(scope="module", params=VARIANTS)
def exported(request, tmp_path_factory):
    """A model, the directory that holds it and its float bundle, and a recognizer on each."""
    model, directory = (
        perturb_weights(make_small_model(VARIANTS[request.param])),
        tmp_path_factory.mktemp("model"),
    )
    save_model(model, directory / "model.keras")
    export(model, directory / "float", "none")
    return model, directory, [Recognizer(directory / "model.keras"), Recognizer(directory / "float")]


@settings(max_examples=12)
@given(length=st.integers(0, 40_000), split_indices=st.lists(st.integers(0, 40_000), max_size=6))
def test_streaming_matches_full_utterance_encoding(exported, length, split_indices):
    model, _, recognizers = exported
    samples = SPEECH[:length]
    expected = model.joiner.encoder_projection(model.encoder(samples[None], np.int32([length]))[0])[0]
    for recognizer in recognizers:
        stream = FrameStream(recognizer.steps)
        frames = [
            frames for block in np.split(samples, sorted(split_indices)) for frames in stream.accept(block)
        ]
        np.testing.assert_allclose(np.concatenate([*frames, *stream.finish()]), expected, atol=1e-4, rtol=0)


def test_keras_and_tflite_find_the_same_words(exported):
    keras_result, tflite_result = (recognizer.transcribe(SPEECH[:16_000]) for recognizer in exported[2])
    assert keras_result.tokens
    assert (keras_result.tokens, keras_result.words) == (tflite_result.tokens, tflite_result.words)


def test_int8_is_smaller_with_built_in_operators_and_a_float_front_end(exported):
    model, directory, _ = exported
    export(model, directory / "int8")
    for file in (directory / "int8").glob("*.tflite"):
        graph = flatbuffer_utils.read_model(str(file))
        assert schema.BuiltinOperator.CUSTOM not in [code.builtinCode for code in graph.operatorCodes]
    tensors = flatbuffer_utils.read_model(str(directory / "int8/encoder.tflite")).subgraphs[0].tensors
    mel_types = {tensor.type for tensor in tensors if {80, 257} <= {*tensor.shape}}
    assert mel_types == {schema.TensorType.FLOAT32}
    assert schema.TensorType.INT8 in {tensor.type for tensor in tensors}
    assert (directory / "int8/encoder.tflite").stat().st_size < (
        directory / "float/encoder.tflite"
    ).stat().st_size


@pytest.mark.parametrize(("stride", "groups"), [(2, 1), (1, 2)])
def test_int8_keeps_the_stride_and_groups_of_a_1x1_convolution(tmp_path, stride, groups):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1, 4, 4, 64), np.float32)
    kernel = rng.standard_normal((1, 1, 64 // groups, 64), np.float32)
    step = StepFunction(lambda x: {"y": tf.nn.conv2d(x, kernel, stride, "VALID")}, {"x": x.shape})
    write_graph({MAIN_SIGNATURE: step}, None, "int8", tmp_path / "graph.tflite")
    actual = Interpreter(str(tmp_path / "graph.tflite")).get_signature_runner()(x=x)["y"]
    np.testing.assert_allclose(actual, step(x=x)["y"], atol=1e-3)


def test_a_graph_out_of_tolerance_is_refused(exported):
    model, directory, _ = exported
    bias = model.joiner.encoder_projection.bias
    original = bias.numpy()
    bias.assign(original + 0.01)
    try:
        with pytest.raises(InputError, match="exported encoder differs"):
            verify_bundle(model, load_bundle(directory / "float"), "none")
    finally:
        bias.assign(original)


def test_a_failed_export_leaves_the_old_bundle(tmp_path):
    model = make_small_model()
    shutil.make_archive(tmp_path / "bundle", "zip", ASSETS / "an4")
    original = (tmp_path / "bundle.zip").read_bytes()
    model.joiner.output_projection.bias.assign(np.full(len(model.tokenizer), np.nan))
    with pytest.raises(InputError, match="no bundle was written"):
        export(model, tmp_path / "bundle.zip", overwrite=True, file_steps=False)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [original]


@pytest.mark.parametrize("overwrite", [False, True])
def test_other_files_are_never_replaced(tmp_path, overwrite):
    (tmp_path / "notes.txt").write_text("user data")
    with pytest.raises(InputError, match="already exists"):
        export(make_small_model(), tmp_path, overwrite=overwrite)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("is_zip", [False, True])
@pytest.mark.parametrize("is_listed", [False, True])
def test_overwrite_accepts_only_the_graphs_that_the_manifest_lists(tmp_path, is_zip, is_listed):
    path = shutil.copytree(ASSETS / "an4", tmp_path / "bundle")
    shutil.copy(path / "joiner.tflite", path / "decoder.tflite")
    if is_listed:
        manifest = json.loads((path / "manifest.json").read_bytes())
        manifest["graphs"] = ["encoder", "predictor", "joiner", "decoder"]
        (path / "manifest.json").write_text(json.dumps(manifest))
    path = Path(shutil.make_archive(path, "zip", path)) if is_zip else path
    with nullcontext() if is_listed else pytest.raises(InputError, match="not just a bundle"):
        check_destination(path, overwrite=True)
