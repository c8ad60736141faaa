"""Settings of the wav2vec 2.0 encoder."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from tf_rnnt.config import Depth, EncoderConfig, Milliseconds, Size, register_encoder_family

if TYPE_CHECKING:
    from tf_rnnt.models.encoder import Encoder
    from tf_rnnt.models.fine_tuning import FineTuner
    from tf_rnnt.models.importing import Importer
    from tf_rnnt.models.tokenizer import Tokenizer

# Of the feature extractor's convolutions.
KERNEL_SIZES = (10, 3, 3, 3, 3, 2, 2)
STRIDES = (5, 2, 2, 2, 2, 2, 2)


@register_encoder_family
class Wav2Vec2Config(EncoderConfig, frozen=True, tag="wav2vec2"):
    width: Size = 768
    chunk_ms: Milliseconds = 1000
    tail_ms: Annotated[int, Meta(ge=1, le=10_000)] = 20
    look_ahead_ms: Milliseconds = 500
    left_context_ms: Annotated[int, Meta(ge=20, le=60_000)] = 4000
    statistics_ms: Milliseconds = 4000
    blocks: Depth = 12
    heads: Size = 12
    feed_forward: Size = 3072
    convolution_channels: Size = 512
    position_kernel: Annotated[int, Meta(ge=2, le=1024)] = 128
    position_groups: Size = 16
    feature_norm: Literal["group", "layer"] = "group"
    norm_first: bool = False
    normalize_input: bool = True
    ctc_tokens: Annotated[int, Meta(ge=0, le=100_000)] = 0
    ctc_hints: bool = False

    @property
    def frame_ms(self) -> int:
        return 20

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.look_ahead_ms % self.frame_ms:
            raise ValueError(f"look_ahead_ms must be a multiple of the 20 ms frame; got {self.look_ahead_ms}")
        if self.ctc_hints and not self.ctc_tokens:
            raise ValueError("ctc_hints needs a CTC head, but ctc_tokens is 0")
        if self.width % self.heads or self.width % self.position_groups:
            raise ValueError(f"width must be a multiple of heads and of position_groups; got {self.width}")

    def create_encoder(self, tokenizer: "Tokenizer") -> "Encoder":
        from tf_rnnt.models.wav2vec2.encoder import Wav2Vec2

        return Wav2Vec2(self, tokenizer.pieces)

    def get_fine_tuner_class(self) -> "type[FineTuner]":
        from tf_rnnt.models.wav2vec2.fine_tuning import Wav2Vec2FineTuner

        return Wav2Vec2FineTuner

    @classmethod
    def get_importer_classes(cls) -> "list[type[Importer]]":
        from tf_rnnt.models.wav2vec2.importer import Wav2Vec2Importer

        return [Wav2Vec2Importer]

    def count_weights(self) -> int:
        width, channels = self.width, self.convolution_channels
        position_count = self.position_kernel * width * width // self.position_groups
        block_count = self.blocks * width * (4 * width + 2 * self.feed_forward)
        return channels * (16 * channels + width) + position_count + block_count + width * self.ctc_tokens

    def count_step_values(self) -> dict[str, int]:
        query_count = (self.max_chunk_ms + self.look_ahead_ms) // self.frame_ms
        cached_count = self.left_context_ms // self.frame_ms
        return {
            "attention cache": 2 * self.blocks * cached_count * self.width,
            "attention scores": self.heads * query_count * (cached_count + query_count),
            "first convolution": self.max_chunk_ms * 16 // 5 * self.convolution_channels,  # a stride of 5
        }
