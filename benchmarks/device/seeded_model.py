"""Create a NeMo model with seeded weights that approximates a trained one. Runs in NeMo's environment."""

import random
import string
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import sentencepiece
import torch
from nemo.collections.asr.models import EncDecHybridRNNTCTCBPEModel, EncDecRNNTBPEModel
from omegaconf import OmegaConf

TOKENS_PER_FRAME = 0.32  # four tokens per second, as in speech
LOGIT_STDDEV = 20.0  # a trained model is confident on most frames
RESIDUAL_OUTPUT_LAYERS = ("linear2", "pointwise_conv2")


def create_seeded_model(
    config: dict[str, Any], vocabulary_size: int, samples: torch.Tensor, directory: Path
) -> Any:
    """Return a model calibrated on `samples` `[N]`. Its tokenizer is written to `directory`."""
    _write_tokenizer(directory, vocabulary_size)
    torch.manual_seed(0)
    model_class = EncDecHybridRNNTCTCBPEModel if "aux_ctc" in config else EncDecRNNTBPEModel
    model = model_class(
        OmegaConf.create({**config, "tokenizer": {"dir": str(directory), "type": "bpe"}})
    ).eval()
    for name, weight in model.named_parameters():
        if weight.ndim == 1 or "pos_bias" in name:  # values of 0 or 1 would hide a wrong weight mapping
            weight += 0.05 * torch.randn_like(weight)
    for block in model.encoder.layers:
        block.self_attn.linear_out.weight *= 0.5

    # With their initial weights, the layers' output is almost independent of the input.
    output_stddevs = {
        model.encoder.pre_encode.out: 1 / (model.encoder.xscale or 1),
        **{
            layer: 0.2
            for name, layer in model.encoder.named_modules()
            if name.endswith(RESIDUAL_OUTPUT_LAYERS)
        },
        model.joint.enc: 1.0,
        model.joint.pred: 0.8,
        model.joint.joint_net[-1]: LOGIT_STDDEV,
    }
    with ExitStack() as hooks:
        for layer, stddev in output_stddevs.items():
            hooks.enter_context(layer.register_forward_pre_hook(partial(_standardise_output, stddev=stddev)))
        frames = encode_audio(model, samples)
        model.joint.joint(
            frames, model.decoder.predict(torch.randint(vocabulary_size, (1, 100)), add_sos=False)[0]
        )
    model.joint.joint_net[-1].weight[-1] *= 0.05  # otherwise only blanks follow some tokens
    tune_blank_bias(model, frames)
    return model


def encode_audio(model: Any, samples: torch.Tensor) -> torch.Tensor:
    """Return frames `[1, T, width]` for `samples` `[N]`, without the one that NeMo computes from padding."""
    frames, _ = model(input_signal=samples[None], input_signal_length=torch.tensor([len(samples)]))
    return frames.transpose(1, 2)[:, : len(samples) // (160 * model.encoder.subsampling_factor)]


def decode_greedy(model: Any, frames: torch.Tensor) -> list[int]:
    """Return NeMo's greedy token ids for `frames` `[1, T, width]`."""
    lengths = torch.tensor([frames.shape[1]])
    (best,) = model.decoding.rnnt_decoder_predictions_tensor(frames.transpose(1, 2), lengths)
    return [int(token) for token in best.y_sequence]


def _standardise_output(layer: Any, inputs: tuple[torch.Tensor], stddev: float) -> None:
    """Project the inputs' mean direction out of a dense layer's weight, and scale its output to `stddev`."""
    rows = (inputs[0].transpose(1, 2) if isinstance(layer, torch.nn.Conv1d) else inputs[0]).flatten(0, -2)
    weight, mean = layer.weight.squeeze(-1), torch.nn.functional.normalize(rows.mean(0), dim=0)
    weight -= torch.outer(weight @ mean, mean)
    weight *= stddev / (rows @ weight.T).std()
    if layer.bias is not None:
        layer.bias *= min(stddev, 1)


def tune_blank_bias(model: Any, frames: torch.Tensor) -> float:
    """Bisect the blank bias towards `TOKENS_PER_FRAME`. Return a bias that gives at least that rate."""
    low, high = 0.0, 6 * LOGIT_STDDEV
    for _ in range(9):
        model.joint.joint_net[-1].bias[-1] = blank_bias = (low + high) / 2
        too_many = len(decode_greedy(model, frames)) > TOKENS_PER_FRAME * frames.shape[1]
        low, high = (blank_bias, high) if too_many else (low, blank_bias)
    return low


def _write_tokenizer(directory: Path, vocabulary_size: int) -> None:
    rng = random.Random(0)
    words = ("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 7))) for _ in range(20_000))
    with (directory / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=words,
            model_writer=file,
            model_type="bpe",
            vocab_size=vocabulary_size,
            normalization_rule_name="identity",
            bos_id=-1,
            eos_id=-1,
        )
    (directory / "vocab.txt").touch()  # NeMo requires it, and does not read it
