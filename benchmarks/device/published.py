"""The NeMo configurations of the published streaming models."""

from typing import Any

MODULE_PREFIX = "nemo.collections.asr.modules."
ATTENTION_CONTEXTS = [[70, 13], [70, 6], [70, 1], [70, 0]]

SIZES: dict[str, dict[str, Any]] = {
    # nvidia/stt_en_fastconformer_hybrid_large_streaming_multi
    "hybrid-114m": {"hybrid": True, "mels": 80, "blocks": 17, "width": 512, "lstms": 1},
    # nvidia/nemotron-speech-streaming-en-0.6b
    "nemotron-0.6b": {"hybrid": False, "mels": 128, "blocks": 24, "width": 1024, "lstms": 2},
}


def create_nemo_config(
    hybrid: bool,
    mels: int,
    blocks: int,
    width: int,
    lstms: int,
    heads: int = 8,
    channels: int = 256,
    decoder_width: int = 640,
    contexts: list[list[int]] = ATTENTION_CONTEXTS,
) -> dict[str, Any]:
    """Return a NeMo model config. Only a `hybrid` model has biases, input scaling and a CTC head.

    `contexts` lists the `[left, right]` attention context of each latency, in frames.
    """
    ctc_decoder = {
        "_target_": MODULE_PREFIX + "ConvASRDecoder",
        "feat_in": width,
        "num_classes": -1,
        "vocabulary": [],
    }
    ctc = {"ctc_loss_weight": 0.3, "decoder": ctc_decoder, "decoding": {"strategy": "greedy"}}
    return {
        "sample_rate": 16_000,
        "model_defaults": {"enc_hidden": width, "pred_hidden": decoder_width, "joint_hidden": decoder_width},
        "preprocessor": {
            "_target_": MODULE_PREFIX + "AudioToMelSpectrogramPreprocessor",
            "sample_rate": 16_000,
            "normalize": "NA",
            "window_size": 0.025,
            "window_stride": 0.01,
            "window": "hann",
            "features": mels,
            "n_fft": 512,
            "frame_splicing": 1,
            "dither": 1e-5,
            "pad_to": 0,
        },
        "encoder": {
            "_target_": MODULE_PREFIX + "ConformerEncoder",
            "feat_in": mels,
            "feat_out": -1,
            "n_layers": blocks,
            "d_model": width,
            "use_bias": hybrid,
            "xscaling": hybrid,
            "subsampling": "dw_striding",
            "subsampling_factor": 8,
            "subsampling_conv_channels": channels,
            "causal_downsampling": True,
            "ff_expansion_factor": 4,
            "self_attention_model": "rel_pos",
            "n_heads": heads,
            "att_context_size": contexts,
            "att_context_style": "chunked_limited",
            "pos_emb_max_len": 5000,
            "conv_kernel_size": 9,
            "conv_norm_type": "layer_norm",
            "conv_context_size": "causal",
            "dropout": 0.1,
            "dropout_pre_encoder": 0.1,
            "dropout_emb": 0.0,
            "dropout_att": 0.1,
        },
        "decoder": {
            "_target_": MODULE_PREFIX + "RNNTDecoder",
            "normalization_mode": None,
            "random_state_sampling": False,
            "blank_as_pad": True,
            "prednet": {
                "pred_hidden": decoder_width,
                "pred_rnn_layers": lstms,
                "t_max": None,
                "dropout": 0.2,
            },
        },
        "joint": {
            "_target_": MODULE_PREFIX + "RNNTJoint",
            "log_softmax": None,
            "jointnet": {"joint_hidden": decoder_width, "activation": "relu", "dropout": 0.2},
        },
        "decoding": {"strategy": "greedy_batch", "greedy": {"max_symbols": 10}},
        "loss": {"loss_name": "default", "warprnnt_numba_kwargs": {"fastemit_lambda": 5e-3, "clamp": -1.0}},
        **({"aux_ctc": ctc} if hybrid else {}),
    }
