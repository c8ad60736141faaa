"""Weights are stored once, under names that the code states."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

from tests.small_models import make_small_model
from tf_rnnt import Config, Tokenizer, Transducer, load_model
from tf_rnnt.config import get_encoder_families
from tf_rnnt.errors import InputError
from tf_rnnt.importers.checkpoint import import_model
from tf_rnnt.layers.dense import Dense
from tf_rnnt.models import fitting
from tf_rnnt.models.weights import get_named_variables, get_named_weights

TESTS_DIRECTORY = Path(__file__).parents[1]


@pytest.mark.parametrize("kind", get_encoder_families())
def test_every_variable_has_a_name_that_keras_did_not_generate(kind):
    config = Config().changed({"encoder.kind": kind, "encoder.width": 48, "encoder.dropout": 0.1})
    first, second = (Transducer(config, Tokenizer.from_texts(["a"])) for _ in range(2))
    assert get_named_variables(first).keys() == get_named_variables(second).keys()  # Keras numbers its names
    assert len(get_named_variables(first)) == len(first.variables)


def test_a_file_stores_each_weight_once_under_its_name(tmp_path):
    model = make_small_model()
    model.save(tmp_path / "model.keras")
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        file, names = h5py.File(io.BytesIO(archive.read("model.weights.h5"))), []
    file.visit(names.append)
    datasets = {name for name in names if isinstance(file[name], h5py.Dataset)}
    assert datasets == {f"vars/{name}" for name in get_named_weights(model)}
    stored = file["vars/encoder/block_0/attention/projection/kernel"]
    np.testing.assert_array_equal(stored, model.encoder.blocks[0].attention.projection.kernel)


def test_renaming_an_attribute_or_a_class_changes_no_name(tmp_path):
    model = make_small_model()
    block = model.encoder.blocks[0]
    vars(block)["renamed"] = vars(block).pop("attention")
    block.__class__ = type("Renamed", (type(block),), {})
    model.save(tmp_path / "model.keras")
    for expected, loaded in zip(model.weights, load_model(tmp_path / "model.keras").weights, strict=True):
        np.testing.assert_array_equal(expected, loaded)


@pytest.mark.parametrize("format_version", [1, 2])
def test_skip_mismatch_loads_every_weight_that_matches(tmp_path, format_version):
    path = TESTS_DIRECTORY / "stored/0.1.0-conformer/model.keras"
    source = load_model(path)
    if format_version == 2:
        source.save_weights(path := tmp_path / "model.weights.h5")
    target = Transducer(source.config.changed({"encoder.blocks": 3}), Tokenizer.from_texts(["a"]))
    with pytest.warns(UserWarning, match="missing weight `encoder/block_2/"):
        target.load_weights(path, skip_mismatch=True)
    actual = get_named_weights(target)
    for name, expected in get_named_weights(source).items():
        if expected.shape == actual[name].shape:
            np.testing.assert_array_equal(actual[name], expected, name)


def test_dense_layers_have_the_lora_of_keras():
    layer, x = Dense(3, 2, "dense"), np.float32([[[1, 2, 3]]])
    kernel = layer.kernel.numpy()
    layer.enable_lora(1, a_initializer="ones", b_initializer="ones")
    np.testing.assert_allclose(layer(x), x @ (kernel + 1), rtol=1e-6)


def test_a_model_with_unmerged_lora_is_not_saved(tmp_path):
    model = make_small_model()
    model.encoder.subsampling.projection.enable_lora(1)
    with pytest.raises(NotImplementedError, match="LoRA"):
        model.save(tmp_path / "model.keras")


@pytest.mark.parametrize(("owner", "name"), fitting.PRIVATE_HOOKS)
def test_a_keras_without_a_private_hook_is_refused(monkeypatch, owner, name):
    monkeypatch.delattr(next(base for base in owner.__mro__ if name in vars(base)), name)
    with pytest.raises(RuntimeError, match=f"Keras {keras.__version__} has no .*{name}"):
        make_small_model()


def test_family_configs_import_without_tensorflow():
    program = "import sys; sys.modules.update(tensorflow=None, keras=None); from tf_rnnt import config; "
    output = subprocess.check_output(
        [sys.executable, "-c", program + "print(*config.get_encoder_families())"]
    )
    assert output.split() == [b"transformer", b"conformer", b"lstm", b"wav2vec2"]


MAP_WITHOUT_TENSORFLOW = """
import sys
from pathlib import Path

sys.modules.update(tensorflow=None, keras=None)
import numpy as np
from tf_rnnt.importers.nemo_archive import NemoArchive
from tf_rnnt.importers.transformers_directory import TransformersDirectory
from tf_rnnt.models.importing import find_importer_class

path = Path(sys.argv[1])
files = TransformersDirectory(path) if path.is_dir() else NemoArchive(path)
importer = find_importer_class(files.settings, files.type_setting)(files, False)
np.savez(sys.argv[2], **dict(importer.map_weights(importer.tensors)))
"""


@pytest.mark.parametrize(
    ("name", "unmapped_suffixes"),
    [
        ("hybrid.nemo", ("log_mel/mean", "log_mel/stddev")),
        ("wav2vec2-layer", ("/gain", "joiner/predictor_projection/kernel")),
    ],
)
def test_weight_mapping_runs_without_tensorflow_and_covers_the_model(tmp_path, name, unmapped_suffixes):
    path = TESTS_DIRECTORY / "importers/fixtures" / name
    subprocess.run([sys.executable, "-c", MAP_WITHOUT_TENSORFLOW, path, tmp_path / "mapped.npz"], check=True)
    with np.load(tmp_path / "mapped.npz") as arrays:
        actual = {key: (array.shape, array.dtype.name) for key, array in arrays.items()}
    weights = get_named_weights(import_model(path))
    mapped_names = [key for key in weights if not key.endswith(unmapped_suffixes)]
    assert actual == {key: (tuple(weights[key].shape), "float32") for key in mapped_names}


@pytest.mark.parametrize("format_version", [1, 2])
@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (None, "missing weight `joiner/output/kernel`"),
        (np.zeros((2, 3)), r"shape mismatch for `joiner/output/kernel`: expected \(.*\), got \(2, 3\)"),
    ],
)
def test_an_invalid_weight_is_named_in_one_line(tmp_path, format_version, replacement, message):
    path, key = TESTS_DIRECTORY / "stored/0.1.0-conformer/model.keras", "joiner/to_logits/vars/0"
    if format_version == 2:
        path, key = tmp_path / "model.keras", "vars/joiner/output/kernel"
        make_small_model().save(path)
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "invalid.keras", "w") as target:
        content = io.BytesIO(source.read("model.weights.h5"))
        with h5py.File(content, "r+") as weights:
            del weights[key]
            if replacement is not None:
                weights[key] = replacement
        target.writestr("model.weights.h5", content.getvalue())
        target.writestr("config.json", source.read("config.json"))
    with pytest.raises(InputError, match=rf"^[^\n]*invalid\.keras: {message}$"):
        load_model(tmp_path / "invalid.keras")
