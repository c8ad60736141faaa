"""Import wav2vec 2.0 in the format of transformers, with or without a CTC head."""

from typing import TYPE_CHECKING, Annotated, cast

import msgspec
import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.config import Config
from tf_rnnt.errors import InputError
from tf_rnnt.models.importing import CheckpointSettings, CheckpointTensors, Importer, NamedArrays, name_layer
from tf_rnnt.models.tokenizer import BLANK_PIECE, Tokenizer
from tf_rnnt.models.wav2vec2.config import KERNEL_SIZES, STRIDES, Wav2Vec2Config
from tf_rnnt.text.normalization import WORD_START, normalize

if TYPE_CHECKING:
    from tf_rnnt.importers.transformers_directory import TransformersDirectory
    from tf_rnnt.models.transducer import Transducer

LOW_LATENCY_CHUNK_MS = 500
MIN_BLANK_FRACTION = 0.25  # of the frames of speech
PRETRAINING_PREFIXES = ("masked_spec_embed", "quantizer.", "project_q.", "project_hid.")
# Setting -> the one value that is implemented, which is also the default of transformers.
FIXED_SETTINGS = {
    "conv_kernel": [*KERNEL_SIZES],
    "conv_stride": [*STRIDES],
    "feat_extract_activation": "gelu",
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-5,
    "add_adapter": False,
    "adapter_attn_dim": None,
}
SPECIAL_TOKENS = {"pad": "<pad>", "bos": "<s>", "eos": "</s>", "unk": "<unk>", "word_delimiter": "|"}

TokenIds = dict[str, Annotated[int, msgspec.Meta(ge=0)]]


class Wav2Vec2Importer(Importer):
    type_setting, model_types = "model_type", ("wav2vec2",)

    def __init__(self, directory: "TransformersDirectory", keep_case_and_punctuation: bool) -> None:
        settings, features = directory.settings, directory.read_feature_settings()
        features.require_value("sampling_rate", SAMPLE_RATE, [SAMPLE_RATE])
        changes = {"encoder.normalize_input": features.get("do_normalize", bool, True)}
        self.config = self.convert_settings(settings).changed(changes)
        self.tensors = CheckpointTensors(directory.read_tensors(removed_prefix="wav2vec2."))
        if not settings.get("conv_bias", bool, False):
            self.tensors.unbiased_prefixes = ("feature_extractor.",)

        self._blank_ids, self._pieces = list[int](), dict[int, str]()
        if "lm_head.weight" in self.tensors:
            self._blank_ids, self._pieces = _read_vocabulary(directory, keep_case_and_punctuation)
            logit_count = settings.get("vocab_size", int, 32)
            self._head = self.tensors.pop_dense("lm_head", self.config.encoder.width, logit_count)
            if (max_id := max([*self._blank_ids, *self._pieces])) >= logit_count:
                raise InputError(f"vocab.json has the token id {max_id}, but `vocab_size` is {logit_count}")
            self.config = self.config.changed({"encoder.ctc_tokens": 1 + len(self._pieces)})
        pieces = [BLANK_PIECE, *self._pieces.values()]
        self.tokenizer = Tokenizer(pieces, keep_case_and_punctuation, marks_word_ends=True)

    @staticmethod
    def convert_settings(settings: CheckpointSettings) -> Config:
        for name, value in FIXED_SETTINGS.items():
            settings.require_value(name, value, [value])
        channels = (settings.get("conv_dim", list[int], [512])[:1] or [512]) * len(KERNEL_SIZES)
        encoder = {
            "kind": "wav2vec2",
            "other_chunks_ms": [LOW_LATENCY_CHUNK_MS],
            "width": settings.get("hidden_size", int, 768),
            "blocks": settings.get("num_hidden_layers", int, 12),
            "heads": settings.get("num_attention_heads", int, 12),
            "feed_forward": settings.get("intermediate_size", int, 3072),
            "convolution_channels": settings.require_value("conv_dim", channels, [channels])[0],
            "position_kernel": settings.get("num_conv_pos_embeddings", int, 128),
            "position_groups": settings.get("num_conv_pos_embedding_groups", int, 16),
            "feature_norm": settings.get("feat_extract_norm", str, "group"),
            "norm_first": settings.get("do_stable_layer_norm", bool, False),
            "dropout": settings.get("hidden_dropout", float, 0.1),
        }
        return Config.from_preset("ctc").changed({"encoder": encoder})

    def map_weights(self, tensors: CheckpointTensors) -> NamedArrays:
        config = cast(Wav2Vec2Config, self.config.encoder)
        channels, width = config.convolution_channels, config.width
        for index, size in enumerate(KERNEL_SIZES):
            target, source = "encoder/feature_extractor", f"feature_extractor.conv_layers.{index}"
            kernel = tensors.pop_tensor(f"{source}.conv.weight", channels, channels if index else 1, size)
            bias = tensors.pop_bias(f"{source}.conv", channels)
            yield from name_layer(f"{target}/convolution_{index}", kernel.T.reshape(-1, channels), bias)
            if index == 0 or config.feature_norm == "layer":
                yield from tensors.map_norm(f"{target}/norm_{index}", f"{source}.layer_norm", channels)
        yield from tensors.map_norm("encoder/feature_norm", "feature_projection.layer_norm", channels)
        yield from tensors.map_dense("encoder/projection", "feature_projection.projection", channels, width)
        yield from _map_position_convolution(tensors, config)
        yield from tensors.map_norm("encoder/norm", "encoder.layer_norm", width)
        for index in range(config.blocks):
            yield from _map_block(tensors, config, f"encoder/block_{index}", f"encoder.layers.{index}")
        if self._blank_ids:
            yield from self._map_ctc_head(self._blank_ids[0])
        tensors.check_all_used(*PRETRAINING_PREFIXES)

    def calibrate_model(self, model: "Transducer") -> None:
        """Apply SmoothQuant on the built-in speech, and select the blank candidate that the model emits."""
        from tf_rnnt.audio.reading import read_audio
        from tf_rnnt.files import ASSETS
        from tf_rnnt.layers.smooth_quant import calibrate_smoothing
        from tf_rnnt.models.devices import use_cpu_kernels
        from tf_rnnt.models.weights import assign_weights

        # Zero instead of random, so that import is deterministic and a run recognises its initial model.
        # A zero CTC head also detects no pauses during calibration.
        encoder, speech = model.encoder, read_audio(ASSETS / "check.opus")
        for weight in [*model.joiner.weights, *(encoder.ctc_head.weights if encoder.ctc_head else [])]:
            weight.assign(np.zeros(weight.shape))
        with use_cpu_kernels(encoder), calibrate_smoothing(encoder):
            frames, _ = encoder(speech[None], np.array([len(speech)], np.int32))
        if self._blank_ids:
            best_ids = (np.asarray(frames[0], np.float32) @ self._head[0] + self._head[1]).argmax(axis=1)
            emitted = [index for index in self._blank_ids if np.mean(best_ids == index) > MIN_BLANK_FRACTION]
            assign_weights(model, self._map_ctc_head((emitted or self._blank_ids)[0]))

    def _map_ctc_head(self, blank_id: int) -> NamedArrays:
        for target in ("joiner/encoder_projection", "encoder/ctc_head"):
            yield from name_layer(target, *(array[..., [blank_id, *self._pieces]] for array in self._head))


def _map_position_convolution(tensors: CheckpointTensors, config: Wav2Vec2Config) -> NamedArrays:
    """Undo weight normalisation, which stores the kernel as a direction and a magnitude for each tap."""
    source, width, tap_count = "encoder.pos_conv_embed.conv", config.width, config.position_kernel
    magnitude_name, direction_name = f"{source}.weight_g", f"{source}.weight_v"
    if magnitude_name not in tensors:
        magnitude_name, direction_name = (f"{source}.parametrizations.weight.original{key}" for key in "01")
    direction = tensors.pop_tensor(direction_name, width, width // config.position_groups, tap_count)
    norm = np.linalg.norm(direction.astype(np.float64), axis=(0, 1))
    kernel = (direction * (tensors.pop_tensor(magnitude_name, tap_count) / norm)).T.astype(np.float32)
    return name_layer("encoder/position_convolution", kernel, tensors.pop_bias(source, width))


def _map_block(tensors: CheckpointTensors, config: Wav2Vec2Config, target: str, source: str) -> NamedArrays:
    width, hidden_size, feed_forward = config.width, config.feed_forward, f"{source}.feed_forward"
    kernel, bias = tensors.pop_fused_dense([f"{source}.attention.{key}_proj" for key in "qkv"], width)
    # The key bias cancels in the softmax, but shifts scores by up to 18,000, where float32 is imprecise.
    bias[width : 2 * width] *= 0
    yield from name_layer(f"{target}/query_key_value", kernel, bias)
    yield from tensors.map_dense(f"{target}/projection", f"{source}.attention.out_proj", width, width)
    yield from tensors.map_norm(f"{target}/attention_norm", f"{source}.layer_norm", width)
    yield from tensors.map_dense(f"{target}/expand", f"{feed_forward}.intermediate_dense", width, hidden_size)
    yield from tensors.map_dense(f"{target}/contract", f"{feed_forward}.output_dense", hidden_size, width)
    yield from tensors.map_norm(f"{target}/feed_forward_norm", f"{source}.final_layer_norm", width)


def _read_vocabulary(directory: "TransformersDirectory", keep_case: bool) -> tuple[list[int], dict[int, str]]:
    """Return the checkpoint's candidate ids for blank, and our piece for each id of a non-special token."""
    ids = directory.read_json("vocab.json", TokenIds)
    added_ids = directory.read_json("added_tokens.json", TokenIds, required=False)
    settings = directory.read_tokenizer_settings()
    tokens = [settings.get(f"{key}_token", str | dict | None, text) for key, text in SPECIAL_TOKENS.items()]
    pad, start, end, unknown, space = (
        token.get("content") if isinstance(token, dict) else token for token in tokens
    )
    if pad not in ids | added_ids:
        raise InputError(f"vocab.json lacks the blank token, {pad}")
    pieces = {
        index: WORD_START if token == space or token.isspace() else token
        for token, index in sorted(ids.items(), key=lambda item: item[1])
        if token not in (pad, start, end, unknown)
    }
    # Upper case becomes lower case, unless that would merge two tokens.
    lowered = {index: normalize(token) or token for index, token in pieces.items()}
    if not keep_case and len({*lowered.values()}) == len({*pieces.values()}):
        pieces = {index: lowered[index] if token.isupper() else token for index, token in pieces.items()}
    # fairseq's blank is <s>, with id 0. Some conversions keep it beside a pad token that is never emitted.
    return [(added_ids | ids)[pad], *([0] if (start, 0) in ids.items() else [])], pieces
