"""Read the settings and tensors of a directory that transformers saved."""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (registers bfloat16 with NumPy, and so with safetensors)
import msgspec
import numpy as np
import safetensors.numpy

from tf_rnnt.errors import InputError
from tf_rnnt.importers.torch_file import read_state_dict
from tf_rnnt.models.importing import CheckpointSettings

# Single-file and sharded formats, in order of preference.
SAFETENSORS_FILES = ("model.safetensors", "model-*-of-*.safetensors")
TENSOR_FILES = (*SAFETENSORS_FILES, "pytorch_model.bin", "pytorch_model-*-of-*.bin")


class TransformersDirectory:
    """A checkpoint directory. `settings` is its `config.json`."""

    type_setting = "model_type"

    def __init__(self, path: Path) -> None:
        self._path = path
        self.settings = CheckpointSettings(self.read_json("config.json"))

    def read_feature_settings(self) -> CheckpointSettings:
        """Read the feature extractor's settings, which transformers 5 moved to `processor_config.json`."""
        nested = self.read_json("processor_config.json", required=False).get("feature_extractor")
        flat = self.read_json("preprocessor_config.json", required=False)
        return CheckpointSettings(nested if isinstance(nested, dict) else flat)

    def read_tokenizer_settings(self) -> CheckpointSettings:
        special_tokens = self.read_json("special_tokens_map.json", required=False)
        return CheckpointSettings(special_tokens | self.read_json("tokenizer_config.json", required=False))

    def read_tensors(self, removed_prefix: str = "") -> dict[str, np.ndarray]:
        """Read every tensor, and strip `removed_prefix` from the names that have it."""
        tensors: dict[str, np.ndarray] = {}
        paths = next(filter(None, (sorted(self._path.glob(pattern)) for pattern in TENSOR_FILES)), [])
        if not paths:
            raise InputError("it has neither model.safetensors nor pytorch_model.bin")
        for path in paths:
            if path.suffix == ".bin":
                with path.open("rb") as file:
                    tensors |= read_state_dict(file)
                continue
            try:
                tensors |= safetensors.numpy.load_file(path)
            except (OSError, safetensors.SafetensorError) as error:
                raise InputError(f"{path.name} is damaged: {error}") from error
        return {name.removeprefix(removed_prefix): tensor for name, tensor in tensors.items()}

    def read_json(self, name: str, value_type: Any = dict, required: bool = True) -> dict[str, Any]:
        """Decode file `name` as `value_type`. A missing file that is not `required` gives `{}`."""
        if not (required or (self._path / name).exists()):
            return {}
        try:
            return msgspec.json.decode((self._path / name).read_bytes(), type=value_type)
        except (OSError, msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{name} cannot be read: {error}") from error
