"""The model: an encoder, a predictor and a joiner, trained by `compile` and `fit`."""

from collections.abc import Iterable
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tf_rnnt.config import Config
from tf_rnnt.errors import InputError
from tf_rnnt.layers.base import Augment, create_zero_state
from tf_rnnt.layers.spec_augment import augment_features
from tf_rnnt.models import format_1
from tf_rnnt.models.encoder import Encoder
from tf_rnnt.models.fitting import Batch, SpeechModel
from tf_rnnt.models.joiners import JOINERS
from tf_rnnt.models.keras_archive import FORMAT_VERSION
from tf_rnnt.models.objective import Objective
from tf_rnnt.models.predictors import PREDICTORS
from tf_rnnt.models.sizes import check_step_size
from tf_rnnt.models.tokenizer import Tokenizer
from tf_rnnt.models.weights import COMPONENTS, assign_variable, get_named_weights
from tf_rnnt.runtime.manifest import require_known_version
from tf_rnnt.text.tokens import BLANK


@keras.saving.register_keras_serializable("tf_rnnt")
class Transducer(SpeechModel):
    """A streaming RNN-Transducer. It computes its loss itself, and reports it per token.

    ```python
    model = Transducer.from_preset("conformer-tiny", tokenizer=Tokenizer.from_texts(texts))
    model.compile(optimizer="adamw")
    model.fit(dataset, validation_data=valid)
    model.save("model.keras")
    ```

    A batch is `(audio, audio_lengths, labels, label_lengths)`: 16 kHz float samples `[B, N]` and the
    tokenizer's ids `[B, U]`, padded with any value. A custom `encoder` replaces the config's.
    """

    def __init__(
        self, config: Config, tokenizer: Tokenizer, encoder: Encoder | None = None, **kwargs: Any
    ) -> None:
        super().__init__(config.training.clip_norm, **kwargs)
        self.config, self.tokenizer = config, tokenizer
        self.has_custom_encoder = encoder is not None
        if encoder is None:
            check_step_size(config)
        self.encoder = encoder or config.encoder.create_encoder(tokenizer)
        self.encoder.check_sizes()
        self.predictor = PREDICTORS[config.predictor.kind](config.predictor, len(tokenizer))
        sizes = self.encoder.width, self.predictor.width, len(tokenizer)
        self.joiner = JOINERS[config.joiner.kind](config.joiner, *sizes)
        self.objective = Objective(config.loss, *sizes)
        self.built = True

    @classmethod
    def from_preset(cls, name: str, tokenizer: Tokenizer, **changes: dict[str, Any]) -> Self:
        """Create a model from preset `name`. Keywords override its sections: `predictor={"kind": "lstm"}`."""
        return cls(Config.from_preset(name).changed(changes), tokenizer)

    @property
    def has_head(self) -> bool:
        """False for an imported encoder that has no vocabulary yet."""
        return len(self.tokenizer) > 1

    def create_variant(self, config: Config, tokenizer: Tokenizer) -> "Transducer":
        """Return a newly initialised model of `config` and `tokenizer`. A custom encoder keeps its class."""
        encoder = self.encoder.from_config(self.encoder.get_config()) if self.has_custom_encoder else None
        return Transducer(config, tokenizer, encoder)

    def adapt(self, recordings: Iterable[np.ndarray]) -> None:
        """Before training, compute the feature statistics from a few minutes of 16 kHz `recordings`."""
        self.encoder.adapt(recordings)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Return the loss `[B]` of each utterance in `batch`."""
        audio, audio_lengths, labels, label_lengths = _cast_batch(batch)
        frames, frame_lengths = self.encode(audio, audio_lengths, training)
        # Padding may have any value. An invalid label within the length is left for the loss to report.
        clipped = tf.clip_by_value(labels, 0, len(self.tokenizer) - 1)
        state = create_zero_state(self.predictor.state_shapes, tf.shape(labels)[0])
        predictions, _ = self.predictor(tf.pad(clipped, [[0, 0], [1, 0]], constant_values=BLANK), state)
        targets = labels, frame_lengths, label_lengths
        return self.objective.compute_losses(self.joiner, frames, predictions, targets)

    def encode(
        self, audio: tf.Tensor, lengths: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return frames `[B, T, width]` and their counts `[B]`. `audio` of rank 3 is taken as such frames."""
        if audio.shape.rank == 3:
            return tf.cast(audio, self.compute_dtype), lengths
        augment = self._create_augment(lengths) if training else None
        return self.encoder(audio, lengths, training=training, augment=augment)

    def _create_augment(self, audio_lengths: tf.Tensor) -> Augment:
        # Augmentation ramps up, because an untrained model learns alignments sooner on clean features.
        step = self.optimizer.iterations if self.compiled else self.config.augment.ramp_steps
        strength = self.config.augment.get_strength(tf.cast(step, tf.float32), tf.minimum)
        return lambda features: augment_features(features, audio_lengths, self.config.augment, strength)

    def save_own_variables(self, store: Any) -> None:
        """Store every weight under its explicit name."""
        weights = get_named_weights(self)
        if any(name.rpartition("/")[2].startswith("lora_") for name in weights):
            raise NotImplementedError("a model with LoRA cannot be saved; merge it into the kernels first")
        for name, weight in weights.items():
            store[name] = weight

    def load_own_variables(self, store: Any) -> None:
        """Load every weight by its explicit name, or from its location in format 1."""
        weights, errors = get_named_weights(self), []
        locations = None if store.keys() else format_1.get_hdf5_locations(weights, self.config)
        for name, weight in weights.items():
            try:
                value = store.get(locations[name][0])[locations[name][1]] if locations else store[name]
                assign_variable(name, weight, value)
            except (KeyError, InputError) as error:
                errors.append(f"missing weight `{name}`" if isinstance(error, KeyError) else str(error))
        if errors:  # raised last, so that `load_weights(skip_mismatch=True)` loads every weight that matches
            raise InputError(errors[0])

    def __dir__(self) -> list[str]:
        """Keras would store the layers that `dir` lists a second time, keyed by attribute and class names."""
        hidden = {"layers", *COMPONENTS} - ({"encoder"} if vars(self).get("has_custom_encoder") else set())
        return [name for name in super().__dir__() if name not in hidden]

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "settings": self.config.to_dict(),
            "tokenizer": self.tokenizer.get_config(),
            "encoder": keras.saving.serialize_keras_object(self.encoder) if self.has_custom_encoder else None,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        require_known_version(config["format_version"], FORMAT_VERSION)
        encoder = config.get("encoder") and _deserialize_encoder(config["encoder"])
        return cls(Config().changed(config["settings"]), Tokenizer.from_config(config["tokenizer"]), encoder)


def _deserialize_encoder(serialized: dict[str, Any]) -> Encoder:
    """Instantiate only a class that the running program has registered. A file cannot cause an import."""
    encoder_class = keras.saving.get_registered_object(serialized["registered_name"])
    if not (isinstance(encoder_class, type) and issubclass(encoder_class, Encoder)):
        raise InputError(f"its encoder is a {serialized['class_name']}; import and register that class first")
    return encoder_class.from_config(serialized["config"])


def _cast_batch(batch: Batch) -> Batch:
    audio, audio_lengths, labels, label_lengths = batch
    samples = tf.cast(audio, tf.float32)
    if audio.dtype == tf.int16:
        samples /= 32768
    return samples, *(tf.cast(tensor, tf.int32) for tensor in (audio_lengths, labels, label_lengths))
