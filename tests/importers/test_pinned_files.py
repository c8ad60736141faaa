"""Manually downloaded files for `english` must be those of its pinned revision."""

import hashlib
import shutil

import pytest

from tf_rnnt.errors import InputError
from tf_rnnt.importers import english


@pytest.fixture
def directory(fixture_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return shutil.copytree(
        fixture_directory / "wav2vec2-group", tmp_path / "tf-rnnt/downloads" / english.HUB_NAME
    )


@pytest.fixture
def pinned_directory(directory, monkeypatch):
    """The tiny checkpoint, as if it were the pinned revision."""
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in directory.iterdir()}
    monkeypatch.setattr(english, "SHA256", digests)
    return directory


def test_another_checkpoint_is_refused(directory):
    with pytest.raises(InputError, match=rf"config\.json: its SHA-256 is .*/tree/{english.REVISION}"):
        english.load_english_model()


def test_the_pinned_files_are_imported(pinned_directory):
    (pinned_directory / "README.md").write_text("---\nlicense: mit\n---\n")
    (pinned_directory / "preprocessor_config.json").unlink()
    assert english.load_pretrained_ctc_model().config.origin.licence == "mit"


@pytest.mark.parametrize("name", ["model.safetensors", "vocab.json", "preprocessor_config.json"])
def test_a_changed_file_is_named(pinned_directory, name):
    content = bytearray((pinned_directory / name).read_bytes())
    content[-4] ^= 1
    (pinned_directory / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: its SHA-256 is {hashlib.sha256(content).hexdigest()}"):
        english.load_pretrained_ctc_model()


@pytest.mark.parametrize("name", ["processor_config.json", "added_tokens.json", "other.nemo"])
def test_an_extra_file_that_import_would_read_is_named(pinned_directory, name):
    (pinned_directory / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name}: not a file of"):
        english.load_pretrained_ctc_model()


def test_weights_in_an_unpinned_format_are_refused(pinned_directory):
    (pinned_directory / "model.safetensors").rename(pinned_directory / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"model\.safetensors: no such file"):
        english.load_pretrained_ctc_model()
