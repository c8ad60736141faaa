"""Settings of the LSTM encoders."""

from typing import TYPE_CHECKING

from tf_rnnt.config import Depth, MelConfig, register_encoder_family

if TYPE_CHECKING:
    from tf_rnnt.models.encoder import Encoder
    from tf_rnnt.models.tokenizer import Tokenizer


@register_encoder_family
class LstmConfig(MelConfig, frozen=True, tag="lstm"):
    layers: Depth = 2
    bidirectional: bool = False

    def create_encoder(self, tokenizer: "Tokenizer") -> "Encoder":
        from tf_rnnt.models.lstm.encoder import BidirectionalEncoder, LstmEncoder

        return (BidirectionalEncoder if self.bidirectional else LstmEncoder)(self)

    def count_weights(self) -> int:
        square_count = 24 * self.layers - 8 if self.bidirectional else 8 * self.layers
        return self.width * (self.subsampling * self.mel_bins + square_count * self.width)
