"""The manifest's graph list and format version, and the encoder's explicit state."""

import json
import shutil

import msgspec
import numpy as np
import pytest

from tests.runtime.scripted import Graph
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.bundle import load_bundle
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.inference_model import EncoderModel
from tf_rnnt.runtime.manifest import REQUIRED_GRAPHS, Manifest

MANIFEST = Manifest.from_json((ASSETS / "an4/manifest.json").read_bytes())


def copy_bundle(tmp_path, **fields):
    directory = shutil.copytree(ASSETS / "an4", tmp_path / "bundle")
    (directory / "manifest.json").write_text(json.dumps(json.loads(MANIFEST.to_json()) | fields))
    return directory


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_fourth_graph_is_checked_and_exposed_by_name(tmp_path, is_zipped):
    directory = copy_bundle(tmp_path, graphs=[*REQUIRED_GRAPHS, "rescorer"])

    def load_model():
        if is_zipped:
            shutil.make_archive(directory, "zip", directory)
        return load_bundle(directory.with_suffix(".zip") if is_zipped else directory)

    with pytest.raises(InputError, match=r"lacks rescorer\.tflite"):
        load_model()
    (directory / "rescorer.tflite").write_text("not a graph")
    with pytest.raises(InputError, match=r"rescorer\.tflite cannot be loaded"):
        load_model()
    shutil.copy(directory / "joiner.tflite", directory / "rescorer.tflite")
    model = load_model()
    graph = model.extra_graphs["rescorer"]
    inputs = {name: np.ones(shape, np.float32) for name, shape in graph.input_shapes.items()}
    np.testing.assert_array_equal(graph(inputs)["logits"], model.join(**inputs))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"graphs": ["encoder", "joiner"]}, "graphs must be"),
        *(
            ({"graphs": [*REQUIRED_GRAPHS, name]}, "graphs must be")
            for name in ("a/b", "", "é", "joiner", "file_encoder")
        ),
        ({"takes_length": True}, "streaming must be false"),
        ({"format_version": 3}, "format version is 3"),
        ({"step_samples": 7}, r"step_samples: expected \{'samples': \(1, 7\)\}"),
        ({"predictor_state": {"a": "b"}}, r"predictor\.tflite's inputs: expected \['b', 'tokens'\]"),
    ],
)
def test_an_invalid_manifest_is_refused(tmp_path, fields, message):
    with pytest.raises(InputError, match=message):
        load_bundle(copy_bundle(tmp_path, **fields))


@pytest.mark.parametrize(("takes_length", "version"), [(False, 1), (True, 2)])
def test_only_takes_length_raises_the_format_version(takes_length, version):
    content = msgspec.structs.replace(MANIFEST, streaming=False, takes_length=takes_length).to_json()
    assert json.loads(content)["graphs"] == ["encoder", "predictor", "joiner"]
    assert Manifest.from_json(content).format_version == version


def test_the_encoder_gets_the_sample_count_before_the_tail():
    manifest = msgspec.structs.replace(
        MANIFEST, streaming=False, takes_length=True, encoder_state={}, look_ahead_frames=0
    )
    graph = Graph(lambda samples, length: {"encoded": length[None, None]}, samples=(1, 1), length=(1,))
    frames = FrameStream(EncoderModel(manifest, graph)).encode_all([np.ones(700), np.ones(34)])
    assert (frames.tolist(), frames.dtype) == ([[734]], np.int32)


@pytest.mark.parametrize("min_compiled_bytes", [0, 2**30], ids=["compiled", "interpreted"])
def test_encoder_states_are_independent(monkeypatch, min_compiled_bytes):
    monkeypatch.setattr("tf_rnnt.runtime.bundle.MIN_COMPILED_BYTES", min_compiled_bytes)
    model = load_bundle(ASSETS / "an4")
    state, other_state = model.create_encoder_state(), model.create_encoder_state()
    samples = np.random.default_rng(0).normal(0, 0.1, state.step_samples).astype(np.float32)
    first_frames, state = model.encode(samples, state)
    assert not np.allclose(model.encode(samples, state)[0], first_frames)
    np.testing.assert_array_equal(model.encode(samples, other_state)[0], first_frames)
