"""What a family needs to import another toolkit's checkpoint. This module does not import TensorFlow."""

import reprlib
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from tf_rnnt.config import Config, get_encoder_families
from tf_rnnt.errors import InputError
from tf_rnnt.models.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tf_rnnt.models.transducer import Transducer

NamedArrays = Iterator[tuple[str, np.ndarray]]  # float32, under the names of `models/weights.py`


class CheckpointSettings:
    """Looks up settings by dotted name, and records the names, so that an unread setting can be refused."""

    def __init__(self, tree: dict[str, Any]) -> None:
        self._tree, self._read_names = tree, set[str]()

    def get(self, name: str, value_type: Any = Any, default: Any = None) -> Any:
        """Return setting `name`, or `default` if it is absent, converted to `value_type`."""
        self._read_names.add(name)
        section, _, key = name.rpartition(".")
        value = self._get_section(section).get(key, default)
        try:
            return msgspec.convert(value, value_type, strict=False)
        except msgspec.ValidationError as error:
            raise create_unsupported_error(name, value, str(error)) from error

    def require_value(self, name: str, default: Any, implemented: list[Any]) -> Any:
        """Return setting `name`, or raise `InputError` if its value is not in `implemented`."""
        if (value := self.get(name, default=default)) not in implemented:
            raise create_unsupported_error(name, value, f"implemented: {', '.join(map(repr, implemented))}")
        return value

    def require_class(self, name: str, implemented: Collection[str]) -> str:
        """Return the last component of the class path in setting `name`, which must be in `implemented`."""
        if (class_name := self.get(name, str).rpartition(".")[2]) not in implemented:
            raise create_unsupported_error(name, class_name, f"implemented: {', '.join(implemented)}")
        return class_name

    def check_all_read(self, ignored_by_section: dict[str, str]) -> None:
        """Refuse any unread setting in these sections, except the space-separated keys given for each."""
        for section, ignored_keys in ignored_by_section.items():
            for key, value in self._get_section(section).items():
                if (name := f"{section}.{key}") not in self._read_names and key not in ignored_keys.split():
                    raise create_unsupported_error(name, value, "this setting is not implemented")

    def _get_section(self, name: str) -> dict[str, Any]:
        return (self.get(name, dict | None) or {}) if name else self._tree


def create_unsupported_error(name: str, value: object, cause: str) -> InputError:
    """Return the error for a checkpoint setting `name` whose `value` cannot be imported."""
    description = "is not set" if value is None else f"is {reprlib.repr(value)}"
    return InputError(f"`{name}` {description}, which cannot be imported ({cause})")


class CheckpointTensors(dict[str, np.ndarray]):
    """A PyTorch state dictionary. Each tensor is removed when read, so that an unused one can be refused.

    In the `map_` methods, `target` is the name of one of our layers, and `source` is the checkpoint's.
    """

    unbiased_prefixes: tuple[str, ...] = ()  # of the layers that have no bias

    def pop_tensor(self, name: str, *shape: int) -> np.ndarray:
        """Remove tensor `name`, and return it as float32 of `shape`. The result may be a read-only view.

        Axes of size 1 are ignored in the comparison, since some dense layers are stored as convolutions.
        """
        if (tensor := self.pop(name, None)) is None:
            raise InputError(f"the weights lack {name}")
        if tensor.squeeze().shape != tuple(size for size in shape if size != 1):
            raise InputError(f"shape mismatch for `{name}`: the settings imply {shape}, got {tensor.shape}")
        tensor = tensor.astype(np.float32, copy=False).reshape(shape)
        if not np.isfinite(tensor).all():
            raise InputError(f"{name} contains NaN or infinite values")
        return tensor

    def pop_bias(self, source: str, size: int) -> np.ndarray:
        """Return the bias `[size]` of layer `source`, or zeros if the layer has none."""
        if source.startswith(self.unbiased_prefixes):
            return np.zeros(size, np.float32)
        return self.pop_tensor(f"{source}.bias", size)

    def pop_dense(self, source: str, input_size: int, units: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernel `[input_size, units]` and the bias `[units]` of layer `source`."""
        return self.pop_tensor(f"{source}.weight", units, input_size).T, self.pop_bias(source, units)

    def pop_fused_dense(self, sources: list[str], width: int) -> list[np.ndarray]:
        """Return the concatenated kernel and bias of square layers that read the same input."""
        layers = [self.pop_dense(source, width, width) for source in sources]
        return [np.concatenate(parts, axis=-1) for parts in zip(*layers, strict=True)]

    def map_dense(self, target: str, source: str, input_size: int, units: int) -> NamedArrays:
        return name_layer(target, *self.pop_dense(source, input_size, units))

    def map_norm(self, target: str, source: str, width: int) -> NamedArrays:
        yield f"{target}/gamma", self.pop_tensor(f"{source}.weight", width)
        yield f"{target}/beta", self.pop_tensor(f"{source}.bias", width)

    def check_all_used(self, *ignored_prefixes: str) -> None:
        if unused := [name for name in self if not name.startswith(ignored_prefixes)]:
            raise InputError(f"the weights contain {unused[0]}, part of a layer that is not implemented")


def name_layer(target: str, kernel: np.ndarray, bias: np.ndarray) -> NamedArrays:
    """Return the `kernel` and `bias` of layer `target` with their weight names."""
    return iter([(f"{target}/kernel", kernel), (f"{target}/bias", bias)])


class Importer:
    """Converts one type of checkpoint. A family lists its subclasses in `get_importer_classes`.

    A subclass's constructor takes an open checkpoint of `importers/` and `keep_case_and_punctuation`, and
    sets `config`, `tokenizer` and `tensors`. Only `calibrate_model` may import TensorFlow.
    """

    type_setting: str  # the setting in which the file format states the model type
    model_types: tuple[str, ...]  # its supported values
    config: Config
    tokenizer: Tokenizer
    tensors: CheckpointTensors

    @staticmethod
    def convert_settings(settings: CheckpointSettings) -> Config:
        """Return the equivalent config. A setting that changes the output is implemented or refused."""
        raise NotImplementedError

    def map_weights(self, tensors: CheckpointTensors) -> NamedArrays:
        """Consume `tensors`, and yield the model's weights one at a time. Every shape is validated."""
        raise NotImplementedError

    def calibrate_model(self, model: "Transducer") -> None:
        """Adjust the weights that can be determined only by running the imported `model`."""


def find_importer_class(settings: CheckpointSettings, type_setting: str) -> Any:
    """Return the registered subclass of `Importer` for the model type in setting `type_setting`."""
    classes = {
        model_type: importer_class
        for family in get_encoder_families().values()
        for importer_class in family.get_importer_classes()
        if importer_class.type_setting == type_setting
        for model_type in importer_class.model_types
    }
    return classes[settings.require_class(type_setting, classes)]
