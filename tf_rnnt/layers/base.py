"""The base class of this package's layers, and the streaming state that they exchange."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import tensorflow as tf

FRONT_END_SCOPE = "front_end"  # operators under this name scope stay float when a graph is quantised

State = dict[str, tf.Tensor]
StateShapes = dict[str, tuple[int, ...]]  # without the batch axis
Augment = Callable[[tf.Tensor], tf.Tensor] | None  # of normalised features; None means no augmentation


class PrebuiltLayer(keras.layers.Layer):
    """Creates all its weights in `__init__`, so that a new model can be saved or loaded at once.

    Each weight and sublayer needs an explicit `name`, since the names are the keys in stored files.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True


def get_shape(x: tf.Tensor) -> tuple[Any, ...]:
    """Return sizes as integers where they are known, so that an exported graph has no shape arithmetic."""
    return keras.ops.shape(x)


def create_zero_state(shapes: Mapping[str, tuple[int, ...]], batch_size: tf.Tensor | int) -> State:
    """Return the initial state of a stream: float32 zeros `[batch_size, *shape]` for each of `shapes`."""
    return {name: tf.zeros([batch_size, *shape]) for name, shape in shapes.items()}


def prepend_cache(cache: tf.Tensor, x: tf.Tensor, axis: int = 1) -> tuple[tf.Tensor, tf.Tensor]:
    """Return `cache` followed by `x` along the time `axis`, and the end of that as the next cache."""
    joined = tf.concat([tf.cast(cache, x.dtype), x], axis)
    return joined, joined[(slice(None),) * axis + (slice(-cache.shape[axis], None),)]
