"""Import NeMo's cache-aware streaming FastConformer transducers, plain or hybrid."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np
import sentencepiece

from tf_rnnt.errors import InputError
from tf_rnnt.layers.mel_filters import WINDOW_SAMPLES, create_slaney_filters
from tf_rnnt.models.conformer import nemo_settings
from tf_rnnt.models.conformer.config import ConformerConfig
from tf_rnnt.models.importing import CheckpointTensors, Importer, NamedArrays, name_layer
from tf_rnnt.models.tokenizer import BLANK_PIECE, Tokenizer

if TYPE_CHECKING:
    from tf_rnnt.importers.nemo_archive import NemoArchive

CTC_HEAD = "ctc_decoder.decoder_layers.0"


class NemoImporter(Importer):
    type_setting, model_types = "target", ("EncDecRNNTBPEModel", "EncDecHybridRNNTCTCBPEModel")
    convert_settings = staticmethod(nemo_settings.convert_settings)

    def __init__(self, archive: "NemoArchive", keep_case_and_punctuation: bool) -> None:
        settings = archive.settings
        config = self.convert_settings(settings)
        sentencepiece_model = archive.read_artifact(settings.get("tokenizer.model_path", str))
        self.tokenizer = _create_tokenizer(sentencepiece_model, keep_case_and_punctuation)
        self.config = config.changed({"text.sentencepiece_size": len(self.tokenizer) - 1})
        self.tensors = CheckpointTensors(archive.read_tensors())
        if not settings.get("encoder.use_bias", bool, True):
            self.tensors.unbiased_prefixes = ("encoder.layers.",)
        is_scaled = settings.get("encoder.xscaling", bool, True)
        self._input_scale = math.sqrt(config.encoder.width) if is_scaled else 1

    def map_weights(self, tensors: CheckpointTensors) -> NamedArrays:
        encoder, vocabulary_size = cast(ConformerConfig, self.config.encoder), len(self.tokenizer)
        predictor, width = self.config.predictor, self.config.joiner.width
        _check_featurizer(tensors, encoder.mel_bins)
        yield from _map_subsampling(tensors, encoder, self._input_scale)
        for index in range(encoder.blocks):
            yield from _map_block(tensors, encoder, f"encoder/block_{index}", f"encoder.layers.{index}")
        yield from _map_predictor(tensors, predictor.width, predictor.layers, vocabulary_size)

        yield from tensors.map_dense("joiner/encoder_projection", "joint.enc", encoder.width, width)
        yield from tensors.map_dense("joiner/predictor_projection", "joint.pred", predictor.width, width)
        output_index = 2 if "joint.joint_net.2.weight" in tensors else 1  # 2 if dropout precedes it
        output = tensors.pop_dense(f"joint.joint_net.{output_index}", width, vocabulary_size)
        yield from name_layer("joiner/output", *map(_move_blank_first, output))
        if self.config.loss.ctc_weight:
            output = tensors.pop_dense(CTC_HEAD, encoder.width, vocabulary_size)
            yield from name_layer("objective/ctc_head", *map(_move_blank_first, output))
        tensors.check_all_used(f"{CTC_HEAD}.")


def _create_tokenizer(sentencepiece_model: bytes, keep_case_and_punctuation: bool) -> Tokenizer:
    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(sentencepiece_model)
    except RuntimeError as error:
        raise InputError("its tokenizer is not a SentencePiece model") from error
    ids = list(range(len(processor)))
    if any(processor.is_byte(ids)):
        raise InputError("its tokenizer uses `byte_fallback`, which is not implemented")
    pieces = [BLANK_PIECE, *processor.id_to_piece(ids)]
    return Tokenizer(pieces, keep_case_and_punctuation, sentencepiece_model)


def _check_featurizer(tensors: CheckpointTensors, bin_count: int) -> None:
    """Validate the stored window and mel filters, which NeMo uses regardless of its settings."""
    window, filters = np.hanning(WINDOW_SAMPLES), create_slaney_filters(bin_count).T
    for key, expected in {"window": window, "fb": filters}.items():
        name = f"preprocessor.featurizer.{key}"
        actual = tensors.pop_tensor(name, *expected.shape)
        if not np.allclose(actual, expected, rtol=0.01, atol=1e-6):  # it may be stored in 16 bits
            raise InputError(f"{name} differs from NeMo's default, and no other is implemented")


def _map_subsampling(tensors: CheckpointTensors, config: ConformerConfig, input_scale: float) -> NamedArrays:
    channels, bin_count, source = config.subsampling_channels, config.mel_bins, "encoder.pre_encode.conv"
    for stage in range(config.subsampling.bit_length() - 1):
        target, index = f"encoder/subsampling/stage_{stage}", max(3 * stage - 1, 0)
        kernel = tensors.pop_tensor(f"{source}.{index}.weight", channels, 3, 3).transpose(1, 2, 0)
        bias, bin_count = tensors.pop_bias(f"{source}.{index}", channels), bin_count // 2 + 1
        if stage == 0:
            yield from name_layer(target, kernel[:, :, None], bias)
            continue
        pointwise_kernel, pointwise_bias = tensors.pop_dense(f"{source}.{index + 1}", channels, channels)
        yield f"{target}/depthwise_kernel", kernel[..., None]
        yield f"{target}/pointwise_kernel", pointwise_kernel[None, None]
        # A separable convolution has one bias, so the depthwise bias is folded through the pointwise kernel.
        yield f"{target}/bias", bias @ pointwise_kernel + pointwise_bias

    kernel, bias = tensors.pop_dense("encoder.pre_encode.out", bin_count * channels, config.width)
    frequency_major = kernel.reshape(channels, bin_count, -1).transpose(1, 0, 2).reshape(kernel.shape)
    yield from name_layer("encoder/subsampling/projection", frequency_major * input_scale, bias * input_scale)


def _map_block(tensors: CheckpointTensors, config: ConformerConfig, target: str, source: str) -> NamedArrays:
    width, hidden_size = config.width, config.feed_forward
    norms = {
        "first_feed_forward/input_norm": "norm_feed_forward1",
        "attention_norm": "norm_self_att",
        "convolution/input_norm": "norm_conv",
        "convolution/depthwise_norm": "conv.batch_norm",  # a LayerNorm, despite its name
        "last_feed_forward/input_norm": "norm_feed_forward2",
        "output_norm": "norm_out",
    }
    dense_layers = {
        "first_feed_forward/expand": ("feed_forward1.linear1", width, hidden_size),
        "first_feed_forward/contract": ("feed_forward1.linear2", hidden_size, width),
        "attention/projection": ("self_attn.linear_out", width, width),
        "convolution/gated": ("conv.pointwise_conv1", width, 2 * width),
        "convolution/projection": ("conv.pointwise_conv2", width, width),
        "last_feed_forward/expand": ("feed_forward2.linear1", width, hidden_size),
        "last_feed_forward/contract": ("feed_forward2.linear2", hidden_size, width),
    }
    for name, source_name in norms.items():
        yield from tensors.map_norm(f"{target}/{name}", f"{source}.{source_name}", width)
    for name, (source_name, *sizes) in dense_layers.items():
        yield from tensors.map_dense(f"{target}/{name}", f"{source}.{source_name}", *sizes)
    kernel, bias = tensors.pop_dense(f"{source}.conv.depthwise_conv", config.kernel, width)
    yield from name_layer(f"{target}/convolution/depthwise", kernel[..., None], bias)

    target, source = f"{target}/attention", f"{source}.self_attn"
    shape = config.heads, 1, width // config.heads
    projections = [f"{source}.linear_{key}" for key in "qkv"]
    yield from name_layer(f"{target}/query_key_value", *tensors.pop_fused_dense(projections, width))
    yield f"{target}/position/kernel", tensors.pop_tensor(f"{source}.linear_pos.weight", width, width).T
    yield f"{target}/content_bias", tensors.pop_tensor(f"{source}.pos_bias_u", *shape)
    yield f"{target}/position_bias", tensors.pop_tensor(f"{source}.pos_bias_v", *shape)


def _map_predictor(tensors: CheckpointTensors, width: int, layer_count: int, token_count: int) -> NamedArrays:
    embedding = tensors.pop_tensor("decoder.prediction.embed.weight", token_count, width)
    embedding = _move_blank_first(embedding, axis=0)
    embedding[0] = 0  # NeMo starts a transcript with one step on a zero vector
    yield "predictor/embedding", embedding
    for index in range(layer_count):  # Keras and PyTorch use the same gate order
        target, source = f"predictor/lstm_{index}", "decoder.prediction.dec_rnn.lstm"
        for name, key in {"kernel": "ih", "recurrent_kernel": "hh"}.items():
            kernel = tensors.pop_tensor(f"{source}.weight_{key}_l{index}", 4 * width, width)
            yield f"{target}/{name}", kernel.T
        biases = [tensors.pop_tensor(f"{source}.bias_{key}_l{index}", 4 * width) for key in ("ih", "hh")]
        yield f"{target}/bias", sum(biases, np.zeros(4 * width, np.float32))


def _move_blank_first(tensor: np.ndarray, axis: int = -1) -> np.ndarray:
    """NeMo's blank is the last token, so every other token's id increases by one."""
    return np.roll(tensor, 1, axis)
