import subprocess
from types import SimpleNamespace

import pytest
import tensorflow as tf

from tf_rnnt.train import hardware


@pytest.fixture
def get_warning(monkeypatch, tmp_path, caplog):
    """The warning on a machine where `nvidia-smi` prints `output`, and whose PCI devices are in tmp_path."""
    monkeypatch.setattr(hardware, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(hardware.sys, "platform", "linux")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def run_check(output, usable_gpus=()):
        def run_nvidia_smi(command, **options):
            if output is None:
                raise FileNotFoundError(command[0])
            return SimpleNamespace(stdout=output)

        monkeypatch.setattr(subprocess, "run", run_nvidia_smi)
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: usable_gpus)
        caplog.clear()
        hardware.warn_of_unused_gpus()
        return caplog.text

    return run_check


def test_unusable_gpu_is_named_with_the_remedy(get_warning, monkeypatch):
    warning = get_warning(b"NVIDIA L4\n")
    assert "cannot use NVIDIA L4, so training runs on the CPU" in warning
    assert 'pip install ".[gpu]"' in warning
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "hides every GPU" in get_warning(b"NVIDIA L4\n")


def test_gpu_with_no_driver_is_detected(get_warning, tmp_path):
    for name, vendor, device_class in [("1", "0x10de", "0x030200"), ("2", "0x8086", "0x030000")]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "vendor").write_text(vendor + "\n")
        (tmp_path / name / "class").write_text(device_class + "\n")
    assert "cannot use the NVIDIA GPU at PCI 1, so" in get_warning(None)
    assert "install the NVIDIA driver" in get_warning(None)


def test_no_warning_without_a_gpu_or_with_a_usable_one(get_warning):
    assert get_warning(None) == get_warning(b"NVIDIA L4\n", ["GPU:0"]) == ""


@pytest.mark.parametrize(("gpus", "expected"), [([], "CPU"), (["L4", "T4"], "L4 (GPU:0), T4 (GPU:1)")])
def test_devices_are_named(monkeypatch, gpus, expected):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: gpus)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {"device_name": gpu})
    assert hardware.describe_devices() == expected
