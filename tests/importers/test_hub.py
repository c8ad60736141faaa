"""Hugging Face names, with the download replaced by a local directory."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from tf_rnnt import Recognizer
from tf_rnnt.convert import export
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.importers.checkpoint import import_model
from tf_rnnt.runtime.cache import get_bundle_directory

NAME = "someone/tiny-model"


@pytest.fixture(autouse=True)
def repository(fixture_directory, tmp_path, monkeypatch):
    directory = tmp_path / "repository"
    directory.mkdir()
    shutil.copy(fixture_directory / "plain.nemo", directory)
    (directory / "README.md").write_text("---\nlicense: other\nlicense_name: open-1.0\n---\n# A model\n")

    def fake_download(name, allow_patterns, **_):
        if name != NAME:
            raise OSError("404 Not Found\nand more")
        (snapshot := tmp_path / "snapshot").mkdir(exist_ok=True)
        for file in (file for pattern in allow_patterns for file in directory.glob(pattern)):
            shutil.copy(file, snapshot)
        return str(snapshot)

    files = SimpleNamespace(
        glob=lambda pattern, **_: directory.glob(pattern.removeprefix(f"{NAME}/")),
        open=lambda path: path.open("rb"),
    )
    monkeypatch.setattr(huggingface_hub, "HfFileSystem", lambda: files)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", fake_download)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return directory


def test_a_name_is_converted_once_and_then_needs_no_tensorflow(fixture_directory):
    recognizer = Recognizer(NAME)
    manifest = recognizer.steps.manifest
    assert (manifest.source, manifest.licence) == (f"https://huggingface.co/{NAME}", "open-1.0")

    script = (
        "import sys, numpy, tf_rnnt; sys.modules.update(tensorflow=None, huggingface_hub=None);"
        "print(tf_rnnt.Recognizer(sys.argv[1]).transcribe(numpy.load(sys.argv[2])).text)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, NAME, fixture_directory / "speech.npy"], text=True
    )
    assert output.strip() == recognizer.transcribe(np.load(fixture_directory / "speech.npy")).text != ""


def test_an_interrupted_conversion_leaves_nothing_in_the_cache(tmp_path, monkeypatch):
    def interrupt_export(model, manifest, directory):
        (directory / "encoder.tflite").write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(export, "_write_graphs", interrupt_export)
    with pytest.raises(KeyboardInterrupt):
        Recognizer(NAME)
    assert not any(path.is_dir() for path in (tmp_path / "cache/tf-rnnt/models/someone").iterdir())


def test_concurrent_first_uses_convert_once_and_remove_stale_files(monkeypatch):
    stale_directory = get_bundle_directory(NAME).with_name(f".{get_bundle_directory(NAME).name}.killed")
    stale_directory.mkdir(parents=True)
    conversions = []

    def fake_export(model, path):
        conversions.append(path)
        shutil.copytree(ASSETS / "an4", stale_directory)
        stale_directory.rename(path)

    monkeypatch.setattr(export, "export", fake_export)
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(Recognizer, [NAME] * 2))
    assert conversions == [get_bundle_directory(NAME)]


def test_offline_error_names_the_files_and_their_directory(repository, tmp_path):
    with pytest.raises(InputError, match=r"model\.safetensors.*facebook/wav2vec2-base-960h/tree") as raised:
        Recognizer("english")
    assert str(raised.value).endswith(str(tmp_path / "cache/tf-rnnt/downloads/facebook/wav2vec2-base-960h"))

    shutil.copytree(repository, tmp_path / "cache/tf-rnnt/downloads/someone/absent")
    assert import_model("someone/absent").config.origin.licence == "open-1.0"


def test_licence_is_read_from_a_local_directory(repository):
    assert import_model(repository).config.origin.licence == "open-1.0"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("someone/absent", r"cannot be fetched from Hugging Face \(404 Not Found\)"),
        ("repository/typo", "no such bundle"),
        ("runs/model.keras", "no such bundle"),
        ("../outside", "no such bundle"),
        ("repository/plain.nemo", "convert it first"),
    ],
)
def test_invalid_model_name_reports_the_cause(name, message):
    with pytest.raises(InputError, match=message):
        Recognizer(name)


def test_unsupported_nemo_model_is_refused_before_download(repository, write_altered_nemo, tmp_path):
    write_altered_nemo({"encoder.self_attention_model": "abs_pos"}).replace(repository / "plain.nemo")
    with pytest.raises(InputError, match=f"{NAME}: `encoder.self_attention_model`"):
        import_model(NAME)
    assert not (tmp_path / "snapshot").exists()


@pytest.mark.parametrize(
    "settings", [{"model_type": "whisper"}, {"model_type": "wav2vec2", "add_adapter": True}]
)
def test_unsupported_transformers_model_is_refused_before_download(repository, tmp_path, settings):
    (repository / "plain.nemo").rename(repository / "model.safetensors")
    (repository / "config.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match=f"{NAME}: `{[*settings][-1]}`"):
        import_model(NAME)
    assert {file.name for file in (tmp_path / "snapshot").iterdir()} == {"README.md", "config.json"}


def test_a_repository_without_a_nemo_file_is_refused(repository):
    (repository / "plain.nemo").unlink()
    with pytest.raises(InputError, match=r"expected one \.nemo file or a config\.json, and found none"):
        import_model(NAME)
