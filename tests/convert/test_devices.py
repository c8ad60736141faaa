"""Export with a simulated GPU."""

from unittest import mock

import pytest
import tensorflow as tf

from tests.small_models import make_small_preset
from tf_rnnt import Tokenizer
from tf_rnnt.convert import export as export_module
from tf_rnnt.convert.export import export
from tf_rnnt.layers.dense import Dense

is_tf32_enabled = tf.config.experimental.tensor_float_32_execution_enabled


@pytest.fixture
def model(monkeypatch):
    """`graves-2013` where Keras finds a GPU, and where dense layers round their inputs as TF32 does."""
    call = Dense.call

    def call_with_tf32(layer, x):
        if tf.executing_eagerly() and is_tf32_enabled():
            x = tf.cast(tf.cast(x, tf.float16), x.dtype)  # the same 10-bit mantissa
        return call(layer, x)

    monkeypatch.setattr("keras.src.backend.tensorflow.rnn._is_gpu_available", lambda: True)
    monkeypatch.setattr(Dense, "call", call_with_tf32)
    return make_small_preset("graves-2013", Tokenizer.from_texts(["abc"]), {"encoder.layers": 1})


def assert_training_uses_gpu_kernels(model):
    layer = model.encoder.forwards[0]
    graph = tf.function(layer, autograph=False).get_concrete_function(tf.TensorSpec([1, None, 32])).graph
    assert "CudnnRNNV3" in {operation.type for operation in graph.get_operations()}
    assert is_tf32_enabled()


def test_export_uses_neither_cudnn_nor_tf32_and_restores_both(model, tmp_path):
    assert max(export(model, tmp_path / "bundle", "none").values()) < 1e-5
    assert_training_uses_gpu_kernels(model)


def test_a_failed_export_restores_both(model, tmp_path, monkeypatch):
    monkeypatch.setattr(export_module, "lower_to_tflite", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        export(model, tmp_path / "bundle")
    assert_training_uses_gpu_kernels(model)
