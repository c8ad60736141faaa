"""Create a new model from a trained one's weights."""

import logging

import keras

from tf_rnnt.config import Config
from tf_rnnt.errors import InputError
from tf_rnnt.models.latency import get_other_chunks
from tf_rnnt.models.tokenizer import Tokenizer
from tf_rnnt.models.transducer import Transducer

# These are specific to the machine that trained a model, and are not inherited.
LOCAL_SETTINGS = (("training", "precision"), ("training", "readers"), ("augment", "noise_files"))

log = logging.getLogger(__name__)


class FineTuner:
    """How `source` is fine-tuned. A family may subclass it; `create_fine_tuner` chooses the class."""

    caches_frozen_frames = False  # whether a frozen encoder runs over the corpus once, before training

    def __init__(self, source: Transducer) -> None:
        self.source = source

    def get_default_config(self, frozen: bool, new_vocabulary: bool = False) -> Config:
        """Return the source's settings, as the defaults of a run with a `frozen` or a trainable encoder."""
        defaults = Config().to_dict()
        local = {f"{section}.{name}": defaults[section][name] for section, name in LOCAL_SETTINGS}
        return self.source.config.changed(local | {"training.freeze_encoder": frozen})

    def create_model(self, config: Config, tokenizer: Tokenizer | None = None) -> Transducer:
        """Return a model with the source's encoder and, unless `tokenizer` is given, the source's head."""
        if tokenizer is None and config.text != self.source.config.text:
            raise InputError("the `text` settings differ from the model's, which requires --new-vocabulary")
        model = self.source.create_variant(self._update_chunks(config), tokenizer or self.source.tokenizer)
        if config.training.freeze_encoder:
            model.encoder.trainable = False
        copy_encoder(self.source, model)
        if tokenizer is None:
            self._initialize_head(model)
        return model

    def _initialize_head(self, model: Transducer) -> None:
        for name in ("predictor", "joiner"):
            if not _copy_weights_if_compatible(getattr(self.source, name), getattr(model, name)):
                log.info("The %s has different weight shapes, so it is initialised randomly.", name)
        source_heads = self.source.objective.get_heads()
        for name, head in model.objective.get_heads().items():
            if name in source_heads:
                _copy_weights_if_compatible(source_heads[name], head)

    def _update_chunks(self, config: Config) -> Config:
        """List in `other_chunks_ms` only the chunk sizes that the trained model will still support."""
        chunk_ms = config.encoder.chunk_ms
        if config.training.freeze_encoder:
            if chunk_ms != self.source.config.encoder.chunk_ms:
                return config.changed({"encoder.other_chunks_ms": get_other_chunks(self.source, chunk_ms)})
        elif config.encoder.other_chunks_ms:  # training at one chunk size degrades the others
            log.info("The model will stream only in chunks of %d ms (encoder.chunk_ms).", chunk_ms)
            return config.changed({"encoder.other_chunks_ms": []})
        return config


def create_fine_tuner(source: Transducer) -> FineTuner:
    """Return the `FineTuner` of the encoder family of `source`."""
    return (source.config.encoder.get_fine_tuner_class() or FineTuner)(source)


def copy_encoder(source: Transducer, target: Transducer) -> None:
    """Copy the encoder weights of `source` into `target`, or raise `InputError` if the shapes differ."""
    if not _copy_weights_if_compatible(source.encoder, target.encoder):
        raise InputError("the `encoder` settings do not match the weight shapes of the initial model")


def _copy_weights_if_compatible(source: keras.layers.Layer, target: keras.layers.Layer) -> bool:
    source_shapes, target_shapes = ([weight.shape for weight in layer.weights] for layer in (source, target))
    is_compatible = source_shapes == target_shapes
    if is_compatible:
        target.set_weights(source.get_weights())
    return is_compatible
