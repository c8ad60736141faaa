"""Limit the number of traces and XLA compilations when tensor shapes vary between batches."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import tensorflow as tf

# Two sizes per doubling, so that at most a third is padding; one below 512, where padding is cheap.
_BUCKET_SIZES = [128, 256, *(size << shift for shift in range(20) for size in (512, 768))]


def round_up_to_bucket(size: tf.Tensor) -> tf.Tensor:
    """Round the scalar `size` up to one of few values, since XLA compiles once for each distinct shape."""
    return tf.reduce_min(tf.where(size <= _BUCKET_SIZES, _BUCKET_SIZES, tf.int32.max))


def trace_once(body: Callable[..., Any], jit_compile: bool = False) -> Callable[..., Any]:
    """Decorate `body` like `tf.function`, but with one trace for tensors of every size."""
    function = tf.function(body, jit_compile=jit_compile, autograph=False)

    @wraps(body)
    def call(*arguments: Any) -> Any:
        return function.get_concrete_function(*tf.nest.map_structure(_relax_shape, arguments))(*arguments)

    return call


def compile_with_xla(body: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate `body` like `trace_once`, and compile it with XLA. Callers pass fixed or bucketed shapes."""
    return trace_once(body, jit_compile=True)


def detach_tensors(tensors: Any) -> Any:
    """Stop the gradient of a nested structure, so that tapes do not differentiate the `tf.while_loop`s."""
    return tf.nest.map_structure(tf.stop_gradient, tensors)


def is_on_gpu() -> bool:
    """Return whether a GPU is visible. It favours few large kernels; a CPU, small ones that stay in cache."""
    return bool(tf.config.get_visible_devices("GPU"))


def _relax_shape(value: Any) -> Any:
    return tf.TensorSpec([None] * value.shape.rank, value.dtype) if tf.is_tensor(value) else value
