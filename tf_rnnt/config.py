"""Every setting of a model and of its training. The defaults are the `conformer-tiny` preset."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec
import yaml
from msgspec import Meta, Struct

from tf_rnnt.alignment.topology import Topology, get_topology
from tf_rnnt.errors import InputError

if TYPE_CHECKING:
    from tf_rnnt.models.encoder import Encoder
    from tf_rnnt.models.fine_tuning import FineTuner
    from tf_rnnt.models.importing import Importer
    from tf_rnnt.models.tokenizer import Tokenizer

PRESET_DIRECTORY = Path(__file__).parent / "presets"
DEFAULT_PRESET, DEFAULT_FAMILY = "conformer-tiny", "conformer"
MAX_CONFIG_BYTES = 100_000
MAX_SYMBOLS_PER_FRAME = 10  # that an RNN-T search may emit

Size = Annotated[int, Meta(ge=1, le=8192)]
Depth = Annotated[int, Meta(ge=1, le=64)]
Count = Annotated[int, Meta(ge=0, le=10**9)]
Milliseconds = Annotated[int, Meta(ge=0, le=60_000)]
Weight = Annotated[float, Meta(ge=0, le=1000)]
Positive = Annotated[float, Meta(gt=0, le=10**6)]
Decibels = Annotated[float, Meta(ge=-100, le=100)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Probability = Annotated[float, Meta(ge=0, le=1)]


class ConfigSection(Struct, forbid_unknown_fields=True, frozen=True):
    """An immutable section of a config, which refuses unknown keys."""

    pass


class TextConfig(ConfigSection, frozen=True):
    units: Literal["characters", "sentencepiece"] = "characters"
    sentencepiece_size: Annotated[int, Meta(ge=4, le=100_000)] = 500
    keep_case_and_punctuation: bool = False


class EncoderConfig(ConfigSection, frozen=True, tag_field="kind"):
    """The settings of an encoder family, and its interface to the rest of the package.

    A family subclasses it with a `tag`, under `register_encoder_family`. It imports without TensorFlow.
    """

    width: Size = 144
    chunk_ms: Milliseconds = 320
    other_chunks_ms: tuple[Milliseconds, ...] = ()
    tail_ms: Annotated[int, Meta(ge=1, le=10_000)] = 240
    dropout: Fraction = 0.0

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def frame_ms(self) -> int:
        raise NotImplementedError

    @property
    def max_chunk_ms(self) -> int:
        return max((self.chunk_ms, *self.other_chunks_ms))

    def create_encoder(self, tokenizer: "Tokenizer") -> "Encoder":
        """Return a randomly initialised encoder. Import its module here, since that imports TensorFlow."""
        raise NotImplementedError

    def get_fine_tuner_class(self) -> "type[FineTuner] | None":
        """Return the family's subclass of `FineTuner`, if it has one."""
        return None

    @classmethod
    def get_importer_classes(cls) -> "list[type[Importer]]":
        """Return the family's subclasses of `Importer`, one for each type of checkpoint that it reads."""
        return []

    def count_weights(self) -> int:
        """Return a lower bound on the weight count, so that a file too small for its settings is refused."""
        return 0

    def count_step_values(self) -> dict[str, int]:
        """Return, by description, the sizes of a step's tensors that grow with the chunk and the context."""
        return {}

    def __post_init__(self) -> None:
        for chunk in (self.chunk_ms, *self.other_chunks_ms):
            if not chunk or chunk % self.frame_ms:
                raise ValueError(f"a chunk must be a multiple of the {self.frame_ms} ms frame; got {chunk}")


class MelConfig(EncoderConfig, frozen=True):
    """The settings of every encoder that reads log-mel features."""

    mel_bins: Annotated[int, Meta(ge=8, le=256)] = 80
    subsampling: Literal[4, 8] = 4

    @property
    def frame_ms(self) -> int:
        return 10 * self.subsampling


_encoder_families: dict[str, type[EncoderConfig]] = {}
_Family = TypeVar("_Family", bound=type[EncoderConfig])


def register_encoder_family(config_class: _Family) -> _Family:
    """Class decorator that makes the `tag` of `config_class` a value of `encoder.kind`."""
    _encoder_families[str(config_class.__struct_config__.tag)] = config_class
    return config_class


def get_encoder_families() -> Mapping[str, type[EncoderConfig]]:
    """Return the config class of each `encoder.kind`. Each package in `models/` registers its own."""
    _import_builtin_families()
    return _encoder_families


@cache
def _import_builtin_families() -> None:
    for path in sorted(Path(__file__).parent.glob("models/*/config.py")):
        import_module(f"tf_rnnt.models.{path.parent.name}.config")


def _get_encoder_family(kind: object) -> type[EncoderConfig]:
    families = get_encoder_families()
    if not isinstance(kind, str) or kind not in families:
        raise InputError(f"encoder.kind must be one of {', '.join(sorted(families))}; got {kind!r}")
    return families[kind]


class PredictorConfig(ConfigSection, frozen=True):
    kind: Literal["stateless", "lstm", "none"] = "stateless"
    width: Size = 96
    context: Annotated[int, Meta(ge=2, le=16)] = 2
    layers: Annotated[int, Meta(ge=1, le=8)] = 1


class JoinerConfig(ConfigSection, frozen=True):
    kind: Literal["network", "additive"] = "network"
    width: Size = 96
    activation: Literal["relu", "tanh"] = "relu"


class LossConfig(ConfigSection, frozen=True):
    kind: Literal["exact", "pruned"] = "exact"
    topology: Literal["rnnt", "monotonic", "ctc"] = "rnnt"
    band_width: Annotated[int, Meta(ge=2, le=1000)] = 5
    additive_weight: Weight = 0.5
    ctc_weight: Weight = 1.0
    fastemit: Weight = 0.0
    delay_penalty: Weight = 0.0

    def get_topology(self) -> Topology:
        return get_topology(self.topology)


class AugmentConfig(ConfigSection, frozen=True):
    ramp_steps: Count = 4000
    # On the audio, in the data pipeline.
    speed: Annotated[float, Meta(ge=0, le=0.5)] = 0.15
    trim_probability: Probability = 0.7
    join_probability: Probability = 0.3
    gain_db: Annotated[float, Meta(ge=0, le=60)] = 20.0
    telephone_probability: Probability = 0.05
    noise_probability: Probability = 0.3
    noise_snr_db: tuple[Decibels, Decibels] = (10.0, 40.0)
    noise_only_probability: Fraction = 0.03
    noise_files: tuple[str, ...] = ()
    # On the features, in the model.
    equalizer_db: Weight = 4.0
    warp: Annotated[float, Meta(ge=0, le=0.5)] = 0.05
    frequency_masks: Annotated[int, Meta(ge=0, le=100)] = 2
    frequency_mask_bins: Count = 15
    time_masks_per_second: Annotated[float, Meta(ge=0, le=100)] = 1.0
    time_mask_ms: Milliseconds = 120

    def get_strength(self, step: Any, minimum: Callable[[Any, float], Any] = min) -> Any:
        """Return the strength, up to 1, at 0-based `step`. For a tensor, pass `tf.minimum` as `minimum`."""
        return minimum((step + 1) / max(self.ramp_steps, 1), 1.0)


class TrainingConfig(ConfigSection, frozen=True):
    epochs: Annotated[int, Meta(ge=1, le=10**6)] = 100
    batch_seconds: Positive = 24.0
    learning_rate: Positive = 1.5e-3
    warmup_steps: Count = 200
    weight_decay: Weight = 0.1
    clip_norm: Positive = 5.0
    average_momentum: Fraction = 0.998
    freeze_encoder: bool = False
    validate_every: Annotated[int, Meta(ge=1)] = 1
    seed: Count = 0
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = "auto"
    accumulation_steps: Annotated[int, Meta(ge=1, le=1024)] = 1
    readers: Annotated[int, Meta(ge=0, le=256)] | Literal["auto"] = "auto"
    checkpoint_seconds: Count = 300


class OriginConfig(ConfigSection, frozen=True):
    source: str = ""
    licence: str = ""


class Config(ConfigSection, frozen=True):
    """`docs/configuration.md` describes each setting."""

    text: TextConfig = TextConfig()
    encoder: EncoderConfig = msgspec.field(default_factory=lambda: _get_encoder_family(DEFAULT_FAMILY)())
    predictor: PredictorConfig = PredictorConfig()
    joiner: JoinerConfig = JoinerConfig()
    loss: LossConfig = LossConfig()
    augment: AugmentConfig = AugmentConfig()
    training: TrainingConfig = TrainingConfig()
    origin: OriginConfig = OriginConfig()

    def __post_init__(self) -> None:
        is_ctc, is_additive = not self.loss.get_topology().is_transducer, self.joiner.kind == "additive"
        if is_ctc != (self.predictor.kind == "none") or (is_ctc and not is_additive):
            raise ValueError("CTC needs loss.topology ctc, predictor.kind none and joiner.kind additive")
        if is_ctc and (self.loss.fastemit or self.loss.delay_penalty):
            raise ValueError("loss.fastemit and loss.delay_penalty do not apply to CTC")
        if is_additive and self.loss.kind == "pruned":
            raise ValueError("an additive joiner has nothing to prune; set loss.kind to exact")

    @classmethod
    def from_preset(cls, name: str) -> "Config":
        """Return the preset `name`, such as `conformer-tiny`."""
        if name not in list_presets():
            raise InputError(f"there is no preset {name!r}; choose from {', '.join(list_presets())}")
        return cls.from_file(PRESET_DIRECTORY / f"{name}.yaml")

    @classmethod
    def from_file(cls, path: str | Path, base: "Config | None" = None) -> "Config":
        """Read YAML that overrides the preset in its `preset` key, or a trained model's `base` config."""
        try:
            if Path(path).stat().st_size > MAX_CONFIG_BYTES:
                raise InputError(f"a config may have at most {MAX_CONFIG_BYTES} bytes")
            changes = parse_yaml(Path(path).read_bytes()) or {}
            if not isinstance(changes, dict):
                raise InputError("expected sections such as `encoder:` with settings under them")
            if base and "preset" in changes:
                raise InputError("the initial model supplies the settings; remove the `preset` line")
            base = cls.from_preset(changes.pop("preset")) if "preset" in changes else base or cls()
            return base.changed(changes)
        except (InputError, OSError) as error:
            raise InputError(f"{path}: {error}") from error

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        """Return a copy with `changes`, such as `{"encoder": {"blocks": 6}}` or `{"encoder.blocks": 6}`."""
        settings = self.to_dict()
        section_changes = _group_by_section(changes, settings)
        family = _get_encoder_family(section_changes["encoder"].get("kind", self.encoder.kind))
        if family is not type(self.encoder):
            settings["encoder"] = msgspec.to_builtins(family())
        for section, values in section_changes.items():
            if unknown := [name for name in values if name not in settings[section]]:
                known = ", ".join(settings[section])
                raise InputError(f"unknown setting `{section}.{unknown[0]}`; `{section}` has {known}")
            settings[section] |= values
        try:
            parsed = msgspec.convert(settings, _get_schema(family), strict=False)  # YAML reads 1e-3 as str
            return Config(**msgspec.structs.asdict(parsed))
        except msgspec.ValidationError as error:
            raise InputError(str(error).replace("`$.", "`")) from error

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as nested JSON-compatible values."""
        return msgspec.json.decode(msgspec.json.encode(self))


@cache
def _get_schema(family: type[EncoderConfig]) -> type[Config]:
    """Return a subclass of `Config` whose `encoder` section is validated as that of `family`."""
    return msgspec.defstruct("Config", [("encoder", family, family())], bases=(Config,))  # type: ignore[return-value]


def parse_yaml(text: str | bytes) -> Any:
    """Parse `text` as plain YAML values. Invalid syntax or a duplicate key raises `InputError`."""
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(" ".join(str(error).split())) from error


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a duplicate key, which in PyYAML's loader would silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        counts = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
        if repeated := [key for key, count in counts.items() if count > 1]:
            raise InputError(f"the key `{repeated[0]}` is given twice")
        return super().construct_mapping(node, deep)


def _group_by_section(changes: Mapping[str, Any], settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Group dotted and nested `changes` under the sections of `settings`."""
    section_changes: dict[str, dict[str, Any]] = {section: {} for section in settings}
    for key, value in changes.items():
        section, _, name = str(key).partition(".")
        if section not in settings:
            raise InputError(f"unknown section `{section}`; the sections are {', '.join(settings)}")
        if name:
            section_changes[section][name] = value
        elif isinstance(value, Mapping | None):
            section_changes[section] |= value or {}
        else:
            raise InputError(f"`{section}` is a section; its settings are {', '.join(settings[section])}")
    return section_changes


def list_presets() -> list[str]:
    """Return the preset names, sorted."""
    return sorted(path.stem for path in PRESET_DIRECTORY.glob("*.yaml"))
