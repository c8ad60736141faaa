"""Detect this machine's devices, and resolve the `auto` settings for them."""

import logging
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_rnnt.config import TrainingConfig
from tf_rnnt.system import get_cpu_count

MIN_BFLOAT16_CAPABILITY = (8, 0)  # the compute capability of Ampere
READERS_PER_GPU = 8
NVIDIA_SMI_TIMEOUT = 10  # seconds
PCI_DEVICES, NVIDIA_VENDOR_ID, DISPLAY_CLASS = Path("/sys/bus/pci/devices"), "0x10de", "0x03"

log = logging.getLogger(__name__)


def describe_devices() -> str:
    """Return the training devices, such as "NVIDIA L4 (GPU:0), NVIDIA L4 (GPU:1)" or "CPU"."""
    names = (details.get("device_name", "unnamed GPU") for details in _get_gpu_details())
    return ", ".join(f"{name} (GPU:{index})" for index, name in enumerate(names)) or "CPU"


def _get_gpu_details() -> list[dict[str, Any]]:
    return [tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")]


def warn_of_unused_gpus() -> None:
    """Warn of NVIDIA GPUs that TensorFlow cannot use. The CLI hides TensorFlow's native log line."""
    if tf.config.list_physical_devices("GPU"):
        return
    driver_gpus = _query_nvidia_smi()
    if not (gpus := driver_gpus or _list_nvidia_pci_devices()):
        return
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1"):
        remedy = f"CUDA_VISIBLE_DEVICES={visible!r} hides every GPU; unset it"
    elif sys.platform == "win32":
        remedy = "TensorFlow supports GPUs on Windows only under WSL 2"
    elif not driver_gpus:
        remedy = "`nvidia-smi` lists no GPU; install the NVIDIA driver, or give the container GPU access"
    else:
        remedy = 'Install the CUDA libraries with pip install ".[gpu]"; TF_RNNT_VERBOSE=1 shows what failed'
        remedy += f". Also check CUDA_VISIBLE_DEVICES={visible!r}" if visible else ""
    log.warning("TensorFlow cannot use %s, so training runs on the CPU. %s.", ", ".join(gpus), remedy)


def _query_nvidia_smi() -> list[str]:
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        output = subprocess.run(command, capture_output=True, check=True, timeout=NVIDIA_SMI_TIMEOUT).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return [line.strip() for line in output.decode(errors="replace").splitlines() if line.strip()]


def _list_nvidia_pci_devices() -> list[str]:
    """List NVIDIA GPUs from Linux's sysfs, which includes those with no working driver."""
    gpus = []
    for device in sorted(PCI_DEVICES.glob("*")):
        with suppress(OSError):
            vendor, device_class = ((device / name).read_text("ascii") for name in ("vendor", "class"))
            if vendor.strip() == NVIDIA_VENDOR_ID and device_class.startswith(DISPLAY_CLASS):
                gpus.append(f"the NVIDIA GPU at PCI {device.name}")
    return gpus


def resolve_precision(config: TrainingConfig) -> str:
    """Return the Keras dtype policy for `config.precision`. The oldest GPU determines `auto`."""
    if config.precision != "auto":
        return config.precision
    if not (capabilities := [details.get("compute_capability", (0, 0)) for details in _get_gpu_details()]):
        return "float32"
    return "mixed_bfloat16" if min(capabilities) >= MIN_BFLOAT16_CAPABILITY else "mixed_float16"


def resolve_reader_count(config: TrainingConfig) -> int:
    """Return the worker count for `config.readers`. With no GPU, `auto` is 0: the model needs every core."""
    if config.readers != "auto":
        return config.readers
    return min(READERS_PER_GPU * len(tf.config.get_visible_devices("GPU")), get_cpu_count() - 1)
