"""Fine-tuning of wav2vec 2.0, which gives an imported CTC model a transducer head."""

from tf_rnnt.config import Config
from tf_rnnt.models.fine_tuning import FineTuner
from tf_rnnt.models.tokenizer import Tokenizer
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.models.wav2vec2.ctc_hints import HINTS_PER_TOKEN, imitate_ctc

# By whether the encoder is frozen, and whether the head is initialised randomly.
LEARNING_RATES = {(False, False): 3e-5, (False, True): 1e-4, (True, False): 1e-4, (True, True): 1e-3}
MAX_HINTED_TOKENS = 500  # each widens the joiner
HEAD_SETTINGS = {"predictor.kind": "stateless", "joiner.kind": "network", "loss.topology": "monotonic"}


class Wav2Vec2FineTuner(FineTuner):
    caches_frozen_frames = True

    def get_default_config(self, frozen: bool, new_vocabulary: bool = False) -> Config:
        has_random_head = new_vocabulary or not self.source.has_head
        changes = {
            "training.learning_rate": LEARNING_RATES[frozen, has_random_head],
            "loss.ctc_weight": int(has_random_head and not frozen),
        }
        config = super().get_default_config(frozen, new_vocabulary).changed(changes)
        if config.loss.get_topology().is_transducer:
            return config
        token_count = len(self.source.tokenizer)
        hinted_count = 0 if has_random_head or token_count > MAX_HINTED_TOKENS else token_count
        sizes = {"predictor.width": hinted_count + 128, "joiner.width": HINTS_PER_TOKEN * hinted_count + 256}
        return config.changed(HEAD_SETTINGS | sizes | {"predictor.context": 8, "training.weight_decay": 0.01})

    def create_model(self, config: Config, tokenizer: Tokenizer | None = None) -> Transducer:
        if tokenizer is None and self._can_imitate_ctc(config):
            config = config.changed({"encoder.ctc_hints": True})
        model = super().create_model(config, tokenizer)
        trains_ctc_head = tokenizer is None and model.encoder.hints is not None
        if not config.training.freeze_encoder and not trains_ctc_head:
            model.encoder.disable_ctc_pause_detection()
        return model

    def _initialize_head(self, model: Transducer) -> None:
        if self._can_imitate_ctc(model.config):
            imitate_ctc(model)
        else:
            super()._initialize_head(model)

    def _can_imitate_ctc(self, config: Config) -> bool:
        """Whether the source is a CTC model, and `config` has a head that can start equivalent to it."""
        source_config, token_count = self.source.config, len(self.source.tokenizer)
        return (
            not source_config.loss.get_topology().is_transducer
            and source_config.to_dict()["encoder"]["ctc_tokens"] == token_count
            and config.predictor.width >= token_count
            and config.joiner.width >= HINTS_PER_TOKEN * token_count
            and config == config.changed(HEAD_SETTINGS | {"joiner.activation": "relu"})
        )
