"""The names under which weights are stored, such as `encoder/block_0/attention/projection/kernel`.

A name joins the `name` arguments of the layers and of the variable. It does not depend on Python
attributes, class names or the order of creation.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import keras
import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.layers.base import PrebuiltLayer

if TYPE_CHECKING:
    from tf_rnnt.models.transducer import Transducer

COMPONENTS = ("encoder", "predictor", "joiner", "objective")
CUSTOM_ENCODER_PREFIX = "encoder/variable_"  # and an index, since a user's layers may have generated names


def get_named_variables(model: "Transducer") -> dict[str, keras.Variable]:
    """Return every variable of `model` by name: the weights, and the seeds of dropout."""
    variables: dict[str, keras.Variable] = {}
    for component in COMPONENTS:
        layer = getattr(model, component)
        if component == "encoder" and model.has_custom_encoder:
            pairs = [(f"{CUSTOM_ENCODER_PREFIX}{index}", item) for index, item in enumerate(layer.variables)]
        else:
            pairs = [*_name_variables(layer, component)]
        for name, variable in pairs:
            if variables.setdefault(name, variable) is not variable:
                raise ValueError(f"two variables are named {name}; give each layer and weight its own name")
    return variables


def get_named_weights(model: "Transducer") -> dict[str, keras.Variable]:
    """Return the weights of `model` by name, without those of a custom encoder."""
    weight_ids = {*map(id, model.weights)}
    return {
        name: variable
        for name, variable in get_named_variables(model).items()
        if id(variable) in weight_ids and not name.startswith(CUSTOM_ENCODER_PREFIX)
    }


def assign_variable(name: str, variable: keras.Variable, value: np.ndarray) -> None:
    """Assign `value` to `variable`. A wrong shape raises an `InputError` that gives its `name`."""
    if value.shape != (shape := tuple(variable.shape)):
        raise InputError(f"shape mismatch for `{name}`: expected {shape}, got {value.shape}")
    variable.assign(value)


def assign_weights(model: "Transducer", values: Iterable[tuple[str, np.ndarray]]) -> None:
    """Assign (name, array) pairs to the weights of `model`, one at a time, so that no second copy is held."""
    weights = get_named_weights(model)
    for name, value in values:
        assign_variable(name, weights[name], value)


def _name_variables(layer: keras.layers.Layer, prefix: str) -> Iterator[tuple[str, keras.Variable]]:
    """Yield each variable with its name. Keras's layers are leaves, so an LSTM's cell is not in a name."""
    attributes = vars(layer).values() if isinstance(layer, PrebuiltLayer) else ()
    values = (item for value in attributes for item in (value if isinstance(value, list) else [value]))
    sublayers = {id(value): value for value in values if isinstance(value, keras.layers.Layer)}.values()
    nested_ids = {id(variable) for sublayer in sublayers for variable in sublayer.variables}
    yield from ((f"{prefix}/{item.name}", item) for item in layer.variables if id(item) not in nested_ids)
    for sublayer in sublayers:
        yield from _name_variables(sublayer, f"{prefix}/{sublayer.name}")
