"""Read and write `.keras` files safely."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.files import write_atomically
from tf_rnnt.models.fitting import use_precision
from tf_rnnt.models.keras_archive import WEIGHTS_MEMBER, open_keras_archive
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.runtime.archives import check_unpacked_size


def load_model(path: str | Path) -> Transducer:
    """Load an uncompiled `Transducer` from `path`. The file is only data: it cannot cause an import."""
    with open_keras_archive(Path(path)) as (archive, config), TemporaryDirectory() as directory:
        # Keras would seek within the zip, at a cost that grows with the square of its size.
        weights_path = archive.extract(WEIGHTS_MEMBER, directory)
        check_unpacked_size(_count_dataset_bytes(weights_path), Path(path).stat().st_size)
        model = Transducer.from_config(config)
        try:
            model.load_weights(weights_path)
        except ValueError as error:  # Keras quotes a layer's error as the second paragraph of its message
            raise InputError(str(error).split("\n\n")[:2][-1].partition("\n")[0]) from error
        if not all(np.isfinite(weight.numpy()).all() for weight in model.weights):
            raise InputError("some of its weights are NaN or infinite")
    return model


def _count_dataset_bytes(weights_path: str) -> int:
    """Return the bytes needed to read every HDF5 dataset. Keras reads one before it checks the shape."""
    byte_counts = []

    def count_bytes(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            if item.dtype.hasobject:
                raise InputError(f"the dataset {name} has a variable-length type; expected numbers")
            byte_counts.append(item.dtype.itemsize * max(math.prod(item.shape), math.prod(item.chunks or ())))

    with h5py.File(weights_path, "r") as weights:
        weights.visititems(count_bytes)
    return sum(byte_counts)


def save_model(model: Transducer, path: Path) -> None:
    """Save `model` to `path` without the optimizer state, which would make the file four times as large."""
    with write_atomically(path) as temporary_path:
        copy_to_float32(model).save(temporary_path)


def copy_to_float32(model: Transducer) -> Transducer:
    """Return a copy of `model` that computes in float32, on one device, with no optimizer."""
    with use_precision("float32"):
        copy = model.create_variant(model.config, model.tokenizer)
    copy.set_weights(model.get_weights())
    return copy
