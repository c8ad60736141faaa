"""The `english` model: published wav2vec 2.0 weights with the transducer head that the package ships."""

import hashlib
import json
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

from tf_rnnt.config import Config
from tf_rnnt.errors import InputError
from tf_rnnt.files import write_atomically
from tf_rnnt.importers.checkpoint import import_checkpoint
from tf_rnnt.importers.hub import HUB_URL, METADATA_FILES, resolve_source
from tf_rnnt.models.fine_tuning import copy_encoder
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.models.weights import get_named_weights
from tf_rnnt.runtime.cache import ENGLISH_HEAD

HUB_NAME = "facebook/wav2vec2-base-960h"
REVISION = "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"  # the head was trained on exactly these weights
# The files of that revision that affect the model.
SHA256 = {
    "config.json": "d3ec255c063d9f95057b553b19c20135b259875834a4fe9deb218a6be25b4cf3",
    "model.safetensors": "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a",
    "preprocessor_config.json": "b225d617c025463b9e157e06afea8b90dc7078fc70b013c533328423e0486b4a",
    "special_tokens_map.json": "bb7068de1150661a10b55f9e4b12a0e77af8bf91f5e45e1b58afaf1d0e17f675",
    "tokenizer_config.json": "dc790594f5bc351a4311c6624f40acd95850d4aaf2a5cb3c656c9b610720b608",
    "vocab.json": "19727f8944fe6459fc3f240ae2c198395b740f6a029bd23e06656266b83bcf64",
}
REQUIRED_FILES = ("config.json", "model.safetensors", "vocab.json")  # the others contain only default values


def load_pretrained_ctc_model() -> Transducer:
    """Import the pinned checkpoint with its original CTC head."""
    path, origin = resolve_source(HUB_NAME, REVISION)
    _check_pinned_files(path if path.is_dir() else path.parent)
    return import_checkpoint(path, origin, keep_case_and_punctuation=False)


def _check_pinned_files(directory: Path) -> None:
    """Raise `InputError` unless every file that import would read from `directory` is that of `REVISION`."""
    url = f"{HUB_URL}/{HUB_NAME}/tree/{REVISION}"
    for path in [*directory.glob("*.nemo"), *(directory / name for name in METADATA_FILES)]:
        if path.exists() and path.name not in (*SHA256, "README.md"):
            raise InputError(f"{path}: not a file of {url}; remove it")
    for name, expected in SHA256.items():
        if (path := directory / name).is_file():
            with path.open("rb") as file:
                actual = hashlib.file_digest(file, "sha256").hexdigest()
            if actual != expected:
                raise InputError(
                    f"{path}: its SHA-256 is {actual}, expected {expected}; "
                    f"replace it with the file from {url}"
                )
        elif name in REQUIRED_FILES:
            raise InputError(f"{path}: no such file; download it from {url}")


def load_english_model() -> Transducer:
    """Import the pinned checkpoint, and replace its CTC head with the packaged transducer head."""
    source = load_pretrained_ctc_model()
    with safetensors.safe_open(ENGLISH_HEAD, "numpy") as head:
        config = Config().changed(json.loads(head.metadata()["settings"]))
        model = source.create_variant(config, source.tokenizer)
        for name, weight in _get_head_weights(model).items():
            weight.assign(head.get_tensor(name))
    copy_encoder(source, model)
    return model


def save_head(model: Transducer, path: Path = ENGLISH_HEAD) -> None:
    """Write the predictor and joiner of `model` in float16, with its config, to `path`, as safetensors."""
    tensors = {name: weight.numpy().astype(np.float16) for name, weight in _get_head_weights(model).items()}
    # The recipe's settings would be poor defaults for fine-tuning.
    defaults = Config().to_dict()
    loss = defaults["loss"] | {"topology": "monotonic", "ctc_weight": 0}
    config = model.config.changed({"loss": loss, "training": defaults["training"]})
    metadata = {"settings": json.dumps(config.to_dict())}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(safetensors.numpy.save(tensors, metadata))


def _get_head_weights(model: Transducer) -> dict[str, keras.Variable]:
    weights = get_named_weights(model)
    return {name: weights[name] for name in weights if name.startswith(("predictor/", "joiner/"))}
