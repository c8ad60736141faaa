"""Streaming RNN-Transducer speech recognition: train with Keras, dictate offline with TFLite."""

from importlib import import_module
from typing import Any

# The module of each public name, imported on first use so that recognition never imports TensorFlow.
_MODULE_NAMES = {
    "Recognizer": "recognizer",
    "Result": "runtime.result",
    "Segment": "runtime.result",
    "Word": "runtime.result",
    "Stream": "runtime.stream",
    "Config": "config",
    "Encoder": "models.encoder",
    "Tokenizer": "models.tokenizer",
    "Transducer": "models.transducer",
    "load_model": "models.saving",
    "RNNTLoss": "loss",
    "rnnt_loss": "loss",
    "additive_rnnt_loss": "loss",
    "additive_loss_and_band": "loss",
    "fused_rnnt_loss": "loss",
    "pruned_rnnt_loss": "loss",
}
__all__ = sorted(_MODULE_NAMES)


def __getattr__(name: str) -> Any:
    from tf_rnnt.errors import require_train_extra

    if name == "alignment":
        return import_module("tf_rnnt.alignment")
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module 'tf_rnnt' has no attribute {name!r}")
    with require_train_extra(f"tf_rnnt.{name}"):
        return getattr(import_module(f"tf_rnnt.{_MODULE_NAMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "alignment"]
