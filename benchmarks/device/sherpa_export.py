"""Export a NeMo model in the form that sherpa-onnx runs fastest. Runs in NeMo's environment."""

import copy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

TOLERANCE = 0.1  # maximum relative error, as in tf-rnnt's int8 export


class PointwiseAsDense(torch.nn.Module):
    """A pointwise convolution as MatMul: in int8, ONNX Runtime runs that faster than any convolution."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self.dense = torch.nn.Linear(convolution.in_channels, convolution.out_channels)
        self.dense.weight.data, self.dense.bias = convolution.weight.data[..., 0], convolution.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.dense(x.transpose(1, 2)).transpose(1, 2)


def export_for_sherpa(model: Any, streaming: bool, samples: torch.Tensor, output_directory: Path) -> None:
    """Write the tokens and three int8 graphs, and validate the encoder on `samples` `[N]`."""
    model.set_export_config({"decoder_type": "rnnt", "cache_support": streaming})
    pieces = [*model.joint.vocabulary, "<blk>"]
    (output_directory / "tokens.txt").write_text(
        "".join(f"{piece} {index}\n" for index, piece in enumerate(pieces)), "utf-8"
    )
    encoder = copy.deepcopy(model.encoder)
    for block in encoder.layers:
        block.conv.pointwise_conv1 = PointwiseAsDense(block.conv.pointwise_conv1)
        block.conv.pointwise_conv2 = PointwiseAsDense(block.conv.pointwise_conv2)
    for name, module in {"encoder": encoder, "decoder": model.decoder, "joiner": model.joint}.items():
        with tempfile.TemporaryDirectory() as temporary_directory:
            module.export(f"{temporary_directory}/float.onnx")
            graph = onnx.load(f"{temporary_directory}/float.onnx")
        onnx.helper.set_model_props(graph, {key: str(value) for key, value in _get_metadata(model).items()})
        target = output_directory / f"{name}.onnx"
        # Without VNNI, ONNX Runtime's accumulators saturate on weights of more than seven bits.
        quantize_dynamic(graph, target, ["MatMul", "LSTM"], reduce_range=True, weight_type=QuantType.QInt8)
    error = _measure_encoder_error(model, streaming, samples, output_directory / "encoder.onnx")
    if not error <= TOLERANCE:
        raise RuntimeError(f"the ONNX encoder's relative error is {error:.2g}, expected at most {TOLERANCE}")


def _measure_encoder_error(model: Any, streaming: bool, samples: torch.Tensor, path: Path) -> float:
    """Run the int8 graph as sherpa-onnx does, and return its relative error against NeMo's encoder."""
    features, length = model.preprocessor(input_signal=samples[None], length=torch.tensor([len(samples)]))
    expected = model.encoder(audio_signal=features, length=length)[0].numpy()
    session, features = onnxruntime.InferenceSession(path), features.numpy()
    names = [node.name for node in session.get_inputs()]
    windows, caches = [features], []
    if streaming:
        size, shift = (_get_metadata(model)[key] for key in ("window_size", "chunk_shift"))
        first_chunk_size = model.encoder.streaming_cfg.chunk_size[0]
        padded = np.pad(features, [(0, 0), (0, 0), (size - first_chunk_size, 0)])
        windows = [padded[..., start : start + size] for start in range(0, padded.shape[2] - size, shift)]
        channel_cache, time_cache, cache_length = (
            cache.numpy() for cache in model.encoder.get_initial_cache_state()
        )
        caches = [channel_cache.swapaxes(0, 1), time_cache.swapaxes(0, 1), cache_length]
    outputs = []
    for window in windows:
        inputs = [window, np.array([window.shape[2]]), *caches]
        frames, _, *caches = session.run(None, dict(zip(names, inputs, strict=True)))
        outputs.append(frames)
    actual = np.concatenate(outputs, axis=2)
    expected = expected[..., : actual.shape[2]]
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def _get_metadata(model: Any) -> dict[str, Any]:
    encoder, decoder = model.encoder, model.decoder
    streaming, blocks = encoder.streaming_cfg, len(encoder.layers)
    caches = {
        "channel": (blocks, streaming.last_channel_cache_size, encoder.d_model),
        "time": (blocks, encoder.d_model, encoder.conv_context_size[0]),
    }
    return {
        "model_type": "EncDecHybridRNNTCTCBPEModel",
        "version": 1,
        "normalize_type": "",
        "feat_dim": model.cfg.preprocessor.features,
        "subsampling_factor": encoder.subsampling_factor,
        "window_size": streaming.chunk_size[1] + streaming.pre_encode_cache_size[1],
        "chunk_shift": streaming.chunk_size[1],
        "vocab_size": decoder.vocab_size,
        "pred_rnn_layers": decoder.pred_rnn_layers,
        "pred_hidden": decoder.pred_hidden,
        **{
            f"cache_last_{kind}_dim{index}": size
            for kind in caches
            for index, size in enumerate(caches[kind], 1)
        },
    }
