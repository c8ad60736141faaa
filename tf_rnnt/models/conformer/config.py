"""Settings of the Conformer and Transformer encoders."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from tf_rnnt.config import Depth, MelConfig, Milliseconds, Size, register_encoder_family

if TYPE_CHECKING:
    from tf_rnnt.models.encoder import Encoder
    from tf_rnnt.models.importing import Importer
    from tf_rnnt.models.tokenizer import Tokenizer


@register_encoder_family
class TransformerConfig(MelConfig, frozen=True, tag="transformer"):
    subsampling_channels: Size = 32
    blocks: Depth = 3
    heads: Size = 4
    feed_forward: Size = 288
    left_context_ms: Milliseconds = 1280

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.left_context_ms < self.chunk_ms:
            raise ValueError(f"left_context_ms must be at least one chunk; got {self.left_context_ms}")
        if self.width % self.heads or self.width % 2:
            raise ValueError(f"width must be even, and a multiple of heads ({self.heads}); got {self.width}")

    def create_encoder(self, tokenizer: "Tokenizer") -> "Encoder":
        from tf_rnnt.models.conformer.encoder import Conformer

        return Conformer(self)

    def count_weights(self) -> int:
        channels, bin_count = self.subsampling_channels, self.mel_bins // self.subsampling
        subsampling_count = channels * (self.subsampling // 4 * channels + bin_count * self.width)
        return subsampling_count + self.blocks * self.width * (5 * self.width + 2 * self.feed_forward)

    def count_step_values(self) -> dict[str, int]:
        query_count, cached_count = self.max_chunk_ms // self.frame_ms, self.left_context_ms // self.frame_ms
        return {
            "attention cache": 2 * self.blocks * cached_count * self.width,
            "attention scores": self.heads * query_count * (cached_count + query_count),
            "first convolution": self.max_chunk_ms // 20 * self.mel_bins // 2 * self.subsampling_channels,
        }


@register_encoder_family
class ConformerConfig(TransformerConfig, frozen=True, tag="conformer"):
    kernel: Annotated[int, Meta(ge=2, le=255)] = 15

    @classmethod
    def get_importer_classes(cls) -> "list[type[Importer]]":
        from tf_rnnt.models.conformer.nemo_importer import NemoImporter

        return [NemoImporter]

    def count_weights(self) -> int:
        extra_count = self.width * (3 * self.width + 2 * self.feed_forward + self.kernel)
        return super().count_weights() + self.blocks * extra_count
