"""Resolve a model name or path, and load it for inference or as a Keras model."""

import logging
import shutil
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tf_rnnt.errors import InputError, require_train_extra
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.bundle import MANIFEST_FILE, load_bundle
from tf_rnnt.runtime.cache import ENGLISH, get_bundle_directory, is_hub_name
from tf_rnnt.runtime.inference_model import InferenceModel

if TYPE_CHECKING:
    from tf_rnnt.models.transducer import Transducer

ModelName = str | PathLike[str]

log = logging.getLogger(__name__)


def load_inference_model(model: ModelName, threads: int = 1) -> InferenceModel:
    """Load a bundle, a `.keras` file, `an4`, `english`, or a Hugging Face name, with encoder `threads`."""
    if _is_published(model):
        bundle_path = _get_cached_bundle(str(model))
        try:
            return load_bundle(bundle_path, threads)
        except InputError as error:
            raise InputError(f"{error}; delete that directory to convert the model again") from error
    # The name has priority, since a directory "an4" is more likely a corpus than a model. "./an4" is a path.
    path = ASSETS / "an4" if model == "an4" else Path(model)
    if not path.exists():
        raise InputError(f"{path}: no such bundle or .keras file; built-in models: an4, {ENGLISH}")
    if path.suffix.lower() == ".nemo" or (path / "config.json").exists():
        raise InputError(f"{path}: convert it first, with `tf-rnnt import` and `tf-rnnt export`")
    if (keras_path := path / "model.keras").exists() and not (path / MANIFEST_FILE).exists():
        raise InputError(f"{path}: not a bundle; pass {keras_path}, or its `tf-rnnt export` output")
    if path.suffix != ".keras":
        return load_bundle(path, threads)
    with require_train_extra("A .keras model"):
        check_keras_file(path)
        from tf_rnnt.models.step_functions import create_inference_model
    return create_inference_model(load_keras_model(path))


def load_keras_model(model: ModelName) -> "Transducer":
    """Load a `.keras` file, `english`, or a Hugging Face name."""
    check_keras_file(model)
    from tf_rnnt.importers.checkpoint import import_model
    from tf_rnnt.importers.english import load_english_model
    from tf_rnnt.models.saving import load_model

    if not _is_published(model):
        return load_model(Path(model))
    published = load_english_model() if model == ENGLISH else import_model(str(model))
    log.warning("Weights: %s. Licence: %s", published.config.origin.source, published.config.origin.licence)
    return published


def check_keras_file(model: ModelName) -> None:
    """Refuse an invalid or oversized `.keras` file before the slow import of TensorFlow."""
    from tf_rnnt.models.keras_archive import open_keras_archive

    if not _is_published(model):
        with open_keras_archive(Path(model)):
            pass


def _is_published(model: ModelName) -> bool:
    return model == ENGLISH or is_hub_name(model)


def _get_cached_bundle(name: str) -> Path:
    """Download and convert on first use. Later uses need neither TensorFlow nor a network."""
    path = get_bundle_directory(name)
    if path.exists():
        return path
    # A warning, so that a program that has not configured logging shows it too.
    log.warning("First use of %s: fetching it from Hugging Face and converting it to %s.", name, path)
    with require_train_extra(f"Converting {name}"):
        from filelock import FileLock

        from tf_rnnt.convert.export import export
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")):  # a second process waits, then skips conversion
        if not path.exists():
            for stale_directory in path.parent.glob(f".{path.name}.*"):
                shutil.rmtree(stale_directory)
            export(load_keras_model(name), path)
    return path
