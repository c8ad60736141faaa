"""Convert the settings of a NeMo FastConformer transducer to a `Config`."""

from typing import Any

from tf_rnnt.config import MAX_SYMBOLS_PER_FRAME, Config
from tf_rnnt.layers.mel_filters import FFT_SIZE, LOG_EPSILON, PRE_EMPHASIS
from tf_rnnt.models.importing import CheckpointSettings, create_unsupported_error

TAIL_MS = 640  # NeMo specifies none; this gives a streaming model time to emit its last word
FINE_TUNING_LEARNING_RATE = 1e-4

# The sections that define the network, each with the settings that affect only NeMo's training
# or speed. Any other setting in them that `convert_settings` does not read is refused.
IGNORED_SETTINGS = {
    "preprocessor": "dither pad_to pad_value rng nb_augmentation_prob nb_max_freq stft_exact_pad stft_conv",
    "encoder": "att_context_probs pos_emb_max_len subsampling_conv_chunking_factor sync_max_audio_length "
    "dropout_pre_encoder dropout_emb dropout_att use_pytorch_sdpa use_pytorch_sdpa_backends "
    "stochastic_depth_mode stochastic_depth_start_layer stochastic_depth_drop_prob "
    "reduction_position global_tokens_spacing global_attn_separate feat_in",
    "decoder": "prednet vocab_size random_state_sampling",
    "decoder.prednet": "dropout t_max forget_gate_bias weights_init_scale hidden_hidden_bias_scale",
    "joint": "jointnet num_classes vocabulary log_softmax preserve_memory masking_prob "
    "fuse_loss_wer fused_batch_size experimental_fuse_loss_wer",
    "joint.jointnet": "dropout encoder_hidden pred_hidden",
}

# Setting -> (NeMo's default, the values that are implemented).
IMPLEMENTED_VALUES: dict[str, tuple[Any, list[Any]]] = {
    "sample_rate": (16_000, [16_000]),
    "adapters": (None, [None]),
    "tokenizer.type": (None, ["bpe"]),
    "preprocessor.sample_rate": (16_000, [16_000]),
    "preprocessor.window_size": (0.02, [0.025]),
    "preprocessor.window_stride": (0.01, [0.01]),
    "preprocessor.n_window_size": (None, [None]),
    "preprocessor.n_window_stride": (None, [None]),
    "preprocessor.window": ("hann", ["hann"]),
    "preprocessor.normalize": ("per_feature", ["NA", "None", "none", None]),
    "preprocessor.n_fft": (None, [FFT_SIZE, None]),
    "preprocessor.preemph": (0.97, [PRE_EMPHASIS]),
    "preprocessor.lowfreq": (0, [0]),
    "preprocessor.highfreq": (None, [8000, None]),
    "preprocessor.log": (True, [True]),
    "preprocessor.log_zero_guard_type": ("add", ["add"]),
    "preprocessor.log_zero_guard_value": (2**-24, [LOG_EPSILON]),
    "preprocessor.frame_splicing": (1, [1]),
    "preprocessor.exact_pad": (False, [False]),
    "preprocessor.mag_power": (2, [2]),
    "preprocessor.mel_norm": ("slaney", ["slaney"]),
    "preprocessor.use_torchaudio": (False, [False]),
    "encoder.att_context_style": ("regular", ["chunked_limited"]),
    "encoder.att_chunk_context_size": (None, [None]),
    "encoder.self_attention_model": ("rel_pos", ["rel_pos"]),
    "encoder.untie_biases": (True, [True]),
    "encoder.global_tokens": (0, [0]),
    "encoder.subsampling": ("striding", ["dw_striding"]),
    "encoder.causal_downsampling": (False, [True]),
    "encoder.reduction": (None, [None]),
    "encoder.reduction_factor": (1, [1]),
    "encoder.conv_norm_type": ("batch_norm", ["layer_norm"]),
    "encoder.conv_context_style": ("regular", ["regular"]),
    "encoder.use_bias": (True, [True, False]),
    "encoder.xscaling": (True, [True, False]),
    "decoder.normalization_mode": (None, [None]),
    "decoder.blank_as_pad": (True, [True]),
    "decoder.prednet.rnn_hidden_size": (-1, [-1]),
    "joint.num_extra_outputs": (0, [0]),
    "loss.loss_name": ("default", ["default", "warprnnt", "warprnnt_numba", "pytorch", "graph_rnnt"]),
    "decoding.model_type": ("rnnt", ["rnnt"]),
    "decoding.durations": (None, [None, []]),
    "decoding.big_blank_durations": (None, [None, []]),
    "decoding.greedy.max_symbols": (10, [MAX_SYMBOLS_PER_FRAME]),
    "decoding.greedy.max_symbols_per_step": (10, [MAX_SYMBOLS_PER_FRAME]),
}
IMPLEMENTED_CLASSES = {
    "preprocessor._target_": ["AudioToMelSpectrogramPreprocessor"],
    "encoder._target_": ["ConformerEncoder"],
    "decoder._target_": ["RNNTDecoder"],
    "joint._target_": ["RNNTJoint"],
}


def convert_settings(settings: CheckpointSettings) -> Config:
    """Return the equivalent config, or raise `InputError` for a setting that is not implemented."""
    for name, classes in IMPLEMENTED_CLASSES.items():
        settings.require_class(name, classes)
    for name, (default, implemented) in IMPLEMENTED_VALUES.items():
        settings.require_value(name, default, implemented)
    # A plain model may keep an `aux_ctc` section, which NeMo's plain class never reads.
    is_hybrid = "Hybrid" in settings.get("target", str)
    ctc_fraction = settings.get("aux_ctc.ctc_loss_weight", float, 0.5) if is_hybrid else 0.0
    changes = {
        "text.units": "sentencepiece",
        "encoder": _convert_encoder_settings(settings),
        "predictor.kind": "lstm",
        "predictor.width": settings.get("decoder.prednet.pred_hidden", int),
        "predictor.layers": settings.get("decoder.prednet.pred_rnn_layers", int),
        "joiner.width": settings.get("joint.jointnet.joint_hidden", int),
        "joiner.activation": settings.require_value("joint.jointnet.activation", None, ["relu", "tanh"]),
        "loss.ctc_weight": ctc_fraction / max(1 - ctc_fraction, 0.01),
        "loss.fastemit": settings.get("loss.warprnnt_numba_kwargs.fastemit_lambda", float, 0.0),
        "training.learning_rate": FINE_TUNING_LEARNING_RATE,
    }
    settings.check_all_read(IGNORED_SETTINGS)
    return Config().changed(changes)


def _convert_encoder_settings(settings: CheckpointSettings) -> dict[str, Any]:
    width, kernel = settings.get("encoder.d_model", int), settings.get("encoder.conv_kernel_size", int, 31)
    settings.require_value("encoder.feat_out", -1, [-1, width])
    settings.require_value("encoder.conv_context_size", None, ["causal", [kernel - 1, 0]])
    subsampling = int(settings.require_value("encoder.subsampling_factor", 4, [4, 8]))
    channels = settings.get("encoder.subsampling_conv_channels", int, -1)
    left, chunks = _read_attention_context(settings)
    chunk_ms, *other_chunks_ms = (10 * subsampling * frames for frames in chunks)
    return {
        "mel_bins": settings.get("preprocessor.features", int, 64),
        "subsampling": subsampling,
        "subsampling_channels": width if channels == -1 else channels,
        "blocks": settings.get("encoder.n_layers", int),
        "width": width,
        "heads": settings.get("encoder.n_heads", int, 4),
        "feed_forward": width * settings.get("encoder.ff_expansion_factor", int, 4),
        "kernel": kernel,
        "chunk_ms": chunk_ms,
        "other_chunks_ms": other_chunks_ms,
        "left_context_ms": 10 * subsampling * left,
        "tail_ms": TAIL_MS,
        "dropout": settings.get("encoder.dropout", float, 0.1),
    }


def _read_attention_context(settings: CheckpointSettings) -> tuple[int, list[int]]:
    """Return the left context and each trained chunk size, in frames, with NeMo's default chunk first."""
    name = "encoder.att_context_size"
    value = settings.get(name, list, [])
    pair_type, is_nested = tuple[int, int], value and isinstance(value[0], list)
    contexts = settings.get(name, list[tuple[int, int]]) if is_nested else [settings.get(name, pair_type)]
    max_left = max(left for left, _ in contexts)
    for left, right in contexts:
        if left <= 0 or right < 0:
            raise create_unsupported_error(name, value, "a stream needs a limited context on each side")
        if left // (right + 1) != max_left // (right + 1):
            raise create_unsupported_error(name, value, "every latency must have the same left context")
    return max_left, [right + 1 for _, right in contexts]
