"""A model file cannot request more memory than its contents justify."""

import io
import json
import subprocess
import sys
import zipfile
from unittest import mock

import h5py
import pytest

from tests.small_models import make_small_model, make_small_preset
from tf_rnnt import Tokenizer, Transducer
from tf_rnnt.config import parse_yaml
from tf_rnnt.errors import InputError
from tf_rnnt.models.saving import load_model
from tf_rnnt.models.sizes import count_weights

TOKENIZER = Tokenizer.from_texts(["abcdefghijklmnopqrstuvwxyz"])
WAV2VEC2 = {"kind": "wav2vec2", "width": 64, "heads": 2, "convolution_channels": 32, "ctc_tokens": 28}


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    make_small_model().save(path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def write_model(members, tmp_path, monkeypatch):
    """Write the small model with changes. Building any model then fails the test."""
    monkeypatch.setattr(Transducer, "from_config", mock.Mock(side_effect=AssertionError("built")))

    def write(settings=None, replacements=None):
        serialized = json.loads(members["config.json"])
        for name, value in (settings or {}).items():
            section, key = name.split(".")
            serialized["config"]["settings"][section][key] = value
        with zipfile.ZipFile(tmp_path / "a.keras", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in (
                members | {"config.json": json.dumps(serialized)} | (replacements or {})
            ).items():
                archive.writestr(name, content)
        return tmp_path / "a.keras"

    return write


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("conformer-tiny", {"loss.kind": "pruned", "encoder.subsampling": 8}),
        ("transformer", {"predictor.kind": "lstm", "predictor.layers": 2}),
        ("lstm", {}),
        ("graves-2012", {}),
        ("graves-2013", {}),
        ("ctc", {}),
    ],
)
def test_the_weight_count_is_a_close_lower_bound(preset, changes):
    model = make_small_preset(preset, TOKENIZER, changes)
    assert 0.9 < count_weights(model.config, len(TOKENIZER)) / model.count_params() <= 1


def test_the_weight_count_of_wav2vec2_is_a_close_lower_bound():
    model = Transducer.from_preset("ctc", TOKENIZER, encoder=WAV2VEC2 | {"blocks": 2, "feed_forward": 128})
    assert 0.9 < count_weights(model.config, len(TOKENIZER)) / model.count_params() <= 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder.width": 2048, "encoder.blocks": 48}, "settings describe at least"),
        ({"encoder.subsampling_channels": 8192}, "settings describe at least"),
        ({"predictor.kind": "lstm", "predictor.width": 8192}, "settings describe at least"),
        ({"joiner.width": 8192}, "settings describe at least"),
        ({"encoder.blocks": 5000}, "<= 64"),
        ({"encoder.mel_bins": 10**6}, "<= 256"),
        (
            {"encoder.heads": 32, "encoder.other_chunks_ms": [60_000], "encoder.left_context_ms": 60_000},
            "144,000,000 values for its attention scores",
        ),
    ],
)
def test_oversized_settings_are_refused_before_the_model_is_built(write_model, settings, message):
    with pytest.raises(InputError, match=rf"a\.keras: .*{message}"):
        load_model(write_model(settings))


def test_a_model_that_could_not_be_loaded_cannot_be_built():
    with pytest.raises(InputError, match="attention scores"):
        make_small_model({"encoder.heads": 32, "encoder.chunk_ms": 60_000, "encoder.left_context_ms": 60_000})


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({"shape": (2**15, 2**14), "dtype": "f4"}, "it would unpack to at least 2,147"),
        ({"shape": (1,), "maxshape": (None,), "chunks": (2**28,), "dtype": "f4"}, "at least 1,073"),
        ({"shape": (1,), "dtype": h5py.string_dtype()}, "variable-length"),
    ],
)
def test_an_oversized_hdf5_dataset_is_refused(write_model, members, dataset, message):
    content = io.BytesIO(members["model.weights.h5"])
    with h5py.File(content, "r+") as weights:
        weights.create_dataset("oversized", **dataset)
    with pytest.raises(InputError, match=message):
        load_model(write_model(replacements={"model.weights.h5": content.getvalue()}))


@pytest.mark.parametrize(
    ("name", "byte_count", "message"),
    [("model.weights.h5", 2**26, "it would unpack"), ("config.json", 2**24, "config.json has 16,777,216")],
)
def test_an_oversized_zip_member_is_refused(write_model, name, byte_count, message):
    with pytest.raises(InputError, match=rf"a\.keras: {message}"):
        load_model(write_model(replacements={name: bytes(byte_count)}))


@pytest.mark.parametrize(
    "command", [["export", "--out", "bundle", "a.keras"], ["transcribe", "a.wav", "--model", "a.keras"]]
)
def test_the_refusal_does_not_wait_for_tensorflow(write_model, tmp_path, command):
    write_model({"encoder.width": 2048})
    script = "import sys; sys.modules['tensorflow'] = None; from tf_rnnt.cli import main; main(sys.argv[1:])"
    process = subprocess.run(
        [sys.executable, "-c", script, *command], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert process.returncode == 1
    assert "a.keras: its settings describe" in process.stderr


def test_nested_yaml_merges_do_not_grow_exponentially():
    text = "{1: 1}"
    for level in range(40):
        text = f"{{<<: [&level{level} {text}, *level{level}]}}"
    assert parse_yaml(text) == {1: 1}
