"""Open and validate the zip of a `.keras` file. This module does not import TensorFlow."""

import errno
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from tf_rnnt.config import Config
from tf_rnnt.errors import InputError
from tf_rnnt.models.sizes import check_step_size, count_weights
from tf_rnnt.runtime.archives import MAX_METADATA_BYTES, check_zip, read_zip_member
from tf_rnnt.runtime.manifest import require_known_version

FORMAT_VERSION = 2  # of what `Transducer.get_config` puts in a .keras file
REGISTERED_NAME = "tf_rnnt>Transducer"
WEIGHTS_MEMBER = "model.weights.h5"

# What zipfile, json, h5py and Keras raise on an invalid file.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError)
_FORMAT_ERRORS = (*_ZIP_ERRORS, AttributeError, KeyError, TypeError, ValueError, RuntimeError)


@contextmanager
def open_keras_archive(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield the validated zip and its model config. A format error in the block becomes an `InputError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_zip(archive, path)
            yield archive, _read_model_config(archive)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except _FORMAT_ERRORS as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise InputError(f"{path}: no space to unpack it in {gettempdir()}; set TMPDIR") from error
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not a .keras model, or a damaged one ({cause})") from error


def _read_model_config(archive: zipfile.ZipFile) -> dict[str, Any]:
    serialized = json.loads(read_zip_member(archive, "config.json", MAX_METADATA_BYTES))
    if serialized["registered_name"] != REGISTERED_NAME:
        raise InputError(f"it contains a {serialized['class_name']}, not a tf_rnnt.Transducer")
    model_config = serialized["config"]
    require_known_version(model_config["format_version"], FORMAT_VERSION)
    config, has_custom_encoder = Config().changed(model_config["settings"]), bool(model_config.get("encoder"))
    weight_count = count_weights(config, len(model_config["tokenizer"]["pieces"]), has_custom_encoder)
    if weight_count > (stored_bytes := archive.getinfo(WEIGHTS_MEMBER).file_size):
        raise InputError(
            f"its settings describe at least {weight_count:,} weights, "
            f"but it stores only {stored_bytes:,} bytes of weights"
        )
    if not has_custom_encoder:
        check_step_size(config)
    return model_config
