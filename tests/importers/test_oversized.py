"""A checkpoint cannot request more memory or decompression than its size justifies."""

import gzip
import json
import shutil
import tarfile
from unittest import mock

import numpy as np
import pytest
import safetensors.numpy

from tf_rnnt.errors import InputError
from tf_rnnt.importers import checkpoint, torch_file
from tf_rnnt.importers.checkpoint import import_model


def make_tar_header(name, size, member_type=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, member_type
    return member.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize("member_type", [tarfile.REGTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_gzipped_archive_of_two_gigabytes_is_refused(tmp_path, member_type):
    header = gzip.compress(make_tar_header("model_weights.ckpt", 2**31, member_type))
    (tmp_path / "a.nemo").write_bytes(header + gzip.compress(bytes(2**23)) * 256)
    with pytest.raises(InputError, match=r"a\.nemo: it would unpack to at least"):
        import_model(tmp_path / "a.nemo")


@pytest.mark.parametrize(
    ("size", "count", "message"), [(2**23, 256, "it would unpack"), (0, 2000, "more than 1,000 members")]
)
def test_an_archive_of_many_members_is_refused(tmp_path, size, count, message):
    (tmp_path / "a.nemo").write_bytes(gzip.compress(make_tar_header("part", size) + bytes(size)) * count)
    with pytest.raises(InputError, match=message):
        import_model(tmp_path / "a.nemo")


def test_oversized_nemo_settings_are_not_parsed(write_altered_nemo):
    with pytest.raises(InputError, match=r"model_config\.yaml has 4,194,304 bytes"):
        import_model(write_altered_nemo(model_config=lambda _: b"- a\n" * 2**20))


def test_tensors_that_all_share_one_storage_are_refused(fixture_directory, monkeypatch):
    load = torch_file._TensorUnpickler.load

    def load_with_aliases(unpickler):
        return {f"{name}{index}": tensor for name, tensor in load(unpickler).items() for index in range(10)}

    monkeypatch.setattr(torch_file._TensorUnpickler, "load", load_with_aliases)
    with pytest.raises(InputError, match="the tensors declare"):
        import_model(fixture_directory / "plain.nemo")


def test_settings_that_exceed_the_tensors_are_refused_before_the_model_is_built(
    fixture_directory, tmp_path, monkeypatch
):
    """One large tensor has the shape that the settings imply, but the others do not."""
    monkeypatch.setattr(checkpoint, "Transducer", mock.Mock(side_effect=AssertionError("built")))
    directory = shutil.copytree(fixture_directory / "wav2vec2-group", tmp_path / "checkpoint")
    settings = json.loads((directory / "config.json").read_text()) | {"conv_dim": [512] * 7}
    (directory / "config.json").write_text(json.dumps(settings))
    tensors = safetensors.numpy.load_file(directory / "model.safetensors")
    tensors["wav2vec2.feature_extractor.conv_layers.1.conv.weight"] = np.zeros((512, 512, 3), np.float16)
    safetensors.numpy.save_file(tensors, directory / "model.safetensors")
    with pytest.raises(InputError, match="checkpoint: shape mismatch for `feature_extractor"):
        import_model(directory)
