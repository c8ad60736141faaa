"""Migration from format 1, which keyed `.keras` weights by attribute and class, and checkpoints by position.

These tables describe files that release 0.1.0 wrote, so they never change.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from tf_rnnt.config import Config

# Every part of a name, in the order in which siblings were created. A layer's variables came first.
_CREATION_ORDER = """
    variable embedding mean stddev content_bias position_bias kernel depthwise_kernel pointwise_kernel
    recurrent_kernel bias gain gamma beta seed_generator_state
    encoder predictor joiner objective log_mel feature_extractor feature_norm subsampling stage
    first_feed_forward input_norm gated depthwise depthwise_norm query_key_value position projection
    attention_norm attention convolution expand contract feed_forward feed_forward_norm last_feed_forward
    output_norm dropout lstm forward reverse position_convolution norm block mix
    encoder_projection predictor_projection output ctc_head encoder_head predictor_head
""".split()  # noqa: SIM905
_ATTRIBUTES = {
    "objective": "layers/objective",
    "log_mel": "front_end",
    "feature_extractor": "front_end",
    "input_norm": "norm",
    "output_norm": "norm",
    "position_convolution": "position",
    "encoder_projection": "from_encoder",
    "predictor_projection": "from_predictor",
    "output": "to_logits",
}
# For a numbered layer: the attribute that held the list, the class of its first item, and that of the rest.
_LISTS = {
    "stage": ("stages", "conv2d", "separable_conv2d"),
    "convolution": ("convolutions", "linear", "balanced_linear"),
    "norm": ("norms", "layer_normalization", "layer_normalization"),
    "lstm": ("lstms", "lstm", "lstm"),
    "forward": ("forwards", "lstm", "lstm"),
    "reverse": ("backwards", "lstm", "lstm"),
}
_BLOCK_CLASSES = {
    "conformer": "conformer_block",
    "transformer": "transformer_block",
    "wav2vec2": "wav2_vec2_block",
}


def get_checkpoint_keys(keys: Collection[str]) -> dict[str, str]:
    """Map the `model/` and `optimizer/` keys of a checkpoint to the positional keys of format 1."""
    names = _sort_by_creation(key.removeprefix("model/") for key in keys if key.startswith("model/"))
    averages = [f"optimizer/average/{name}" for name in names]
    moments = [f"optimizer/{slot}/{name}" for name in names for slot in ("momentum", "velocity")]
    optimizer_keys = [key for key in ["optimizer/iterations", *averages, *moments] if key in keys]
    return {
        **{f"model/{name}": f"model.{index}" for index, name in enumerate(names)},
        **{key: f"optimizer.{index}" for index, key in enumerate(optimizer_keys)},
    }


def _sort_by_creation(names: Iterable[str]) -> list[str]:
    """Sort variable names into the order of `model.variables` in format 1."""
    return sorted(
        names,
        key=lambda name: [(_CREATION_ORDER.index(stem), index or 0) for stem, index in _split_name(name)],
    )


def get_hdf5_locations(names: Iterable[str], config: Config) -> dict[str, tuple[str, str]]:
    """Return the HDF5 group and key in which format 1 stored each weight of a model with this `config`."""
    locations, counts = {}, defaultdict[str, int](int)
    for name in _sort_by_creation(names):
        group = "/".join(_get_group(stem, index, config) for stem, index in _split_name(name)[:-1])
        locations[name] = group, str(counts[group])
        counts[group] += 1
    return locations


def _split_name(name: str) -> list[tuple[str, int | None]]:
    parts = re.findall(r"([a-z_]+?)(?:_(\d+))?(?:/|$)", name)
    return [(stem, int(index) if index else None) for stem, index in parts]


def _get_group(stem: str, index: int | None, config: Config) -> str:
    if stem == "predictor":
        return f"layers/{config.predictor.kind}_predictor"
    if index is None:
        return _ATTRIBUTES.get(stem, stem)
    block_class = _BLOCK_CLASSES.get(config.encoder.kind)
    attribute, first_class, other_class = _LISTS.get(stem, ("blocks", block_class, block_class))
    class_name = other_class if index else first_class
    repeat_count = index - (class_name != first_class)  # Keras numbered the repeats of a class
    group = f"{attribute}/{class_name}" + (f"_{repeat_count}" if repeat_count else "")
    return f"{group}/cell" if class_name == "lstm" else group
