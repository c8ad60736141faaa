"""The seeded inputs, which every backend generates in its own process."""

from typing import NamedTuple

import numpy as np

BAND_WIDTH = 5


class BatchShape(NamedTuple):
    batch_size: int
    frame_count: int
    label_count: int
    joiner_width: int = 512
    vocabulary_size: int = 500


def _generate_variable_shapes() -> list[BatchShape]:
    sizes = np.random.default_rng(0).integers([8, 30, 3], [17, 181, 61], (100, 3))
    # k2 rejects more labels than frames.
    return [
        BatchShape(batch_size, frame_count, min(label_count, frame_count), 96, 30)
        for batch_size, frame_count, label_count in sizes.tolist()
    ]


# One timed run covers every batch of a dataset.
DATASETS = {
    "reference": [BatchShape(8, 375, 80)],
    "short": [BatchShape(32, 75, 16)],
    "long": [BatchShape(2, 1000, 150)],
    "V=5000": [BatchShape(4, 150, 30, vocabulary_size=5000)],
    "100 changing shapes": _generate_variable_shapes(),
    "published": [BatchShape(30, 441, 104)],
    "trial": [BatchShape(2, 441, 104)],
    "warm-up": [BatchShape(2, 12, 6, 8, 8)],
}

# The inputs that each workload differentiates. "fixed band" and "full band" only validate "pruned".
_JOINER_INPUTS = ["encoder", "predictor", "kernel", "bias"]
_ADDITIVE_INPUTS = ["encoder_logits", "predictor_logits"]
GRADIENT_INPUTS = {
    "logits": ["logits"],
    "exact": _JOINER_INPUTS,
    "pruned": _JOINER_INPUTS + _ADDITIVE_INPUTS,
    "fixed band": _JOINER_INPUTS + _ADDITIVE_INPUTS,
    "full band": _JOINER_INPUTS,
}


def create_batch(workload: str, shape: BatchShape) -> dict[str, np.ndarray]:
    """Return random inputs by name. Lengths decrease linearly from 100% to 60% of the padded length."""
    batch_size, frame_count, label_count, joiner_width, vocabulary_size = shape
    rng = np.random.default_rng(0)
    fractions = np.linspace(1, 0.6, batch_size)
    integers = {
        "labels": rng.integers(1, vocabulary_size, (batch_size, label_count)),
        "logit_lengths": np.ceil(fractions * frame_count),
        "label_lengths": np.ceil(fractions * label_count),
    }
    if workload == "fixed band":
        progress = np.minimum(np.arange(frame_count) / (integers["logit_lengths"][:, None] - 1), 1)
        starts = np.floor(progress * (integers["label_lengths"][:, None] + 1 - BAND_WIDTH))
        integers["band"] = starts[:, :, None] + np.arange(BAND_WIDTH)
    elif workload == "full band":
        integers["band"] = np.tile(np.arange(label_count + 1), (batch_size, frame_count, 1))

    sizes = {
        "logits": (batch_size, frame_count, label_count + 1, vocabulary_size),
        "encoder": (batch_size, frame_count, joiner_width),
        "predictor": (batch_size, label_count + 1, joiner_width),
        "kernel": (joiner_width, vocabulary_size),
        "bias": (vocabulary_size,),
        "encoder_logits": (batch_size, frame_count, vocabulary_size),
        "predictor_logits": (batch_size, label_count + 1, vocabulary_size),
    }
    floats = {name: rng.standard_normal(sizes[name], np.float32) for name in GRADIENT_INPUTS[workload]}
    if "kernel" in floats:
        floats["kernel"] /= joiner_width**0.5
    return floats | {name: values.astype(np.int32) for name, values in integers.items()}
