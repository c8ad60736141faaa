"""The cache-aware streaming Conformer, in the shape of NeMo's FastConformer."""

from typing import Any

import tensorflow as tf

from tf_rnnt.layers.attention import ChunkedAttentionWindow, get_block_state_shapes, run_blocks
from tf_rnnt.layers.base import Augment, State, get_shape
from tf_rnnt.layers.subsampling import Subsampling
from tf_rnnt.models.conformer.blocks import ConformerBlock, TransformerBlock
from tf_rnnt.models.conformer.config import ConformerConfig, TransformerConfig
from tf_rnnt.models.mel_encoder import MelEncoder


class Conformer(MelEncoder):
    """A frame attends to its chunk and to entire earlier chunks, and to nothing later.

    With a `TransformerConfig`, the blocks are Transformer blocks.
    """

    has_file_step = True

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        chunk_frames = self.chunk_samples // self.frame_samples
        left_frames = config.left_context_ms // config.chunk_ms * chunk_frames
        self.window = ChunkedAttentionWindow(chunk_frames, left_frames, config.width)
        self.subsampling = Subsampling(
            config.mel_bins, config.subsampling, config.subsampling_channels, config.width
        )
        block_class: Any = ConformerBlock if isinstance(config, ConformerConfig) else TransformerBlock
        self.blocks = [block_class(config, self.window, f"block_{index}") for index in range(config.blocks)]
        self.state_shapes = {
            **self.front_end.state_shapes,
            **self.subsampling.state_shapes,
            "filled": (self.window.left,),
            **get_block_state_shapes(self.blocks),
        }

    def step(
        self, samples: tf.Tensor, state: State, training: bool = False, augment: Augment = None
    ) -> tuple[tf.Tensor, State]:
        features, front_end_state = self.front_end(samples, state)
        features = augment(features) if augment else features
        x, subsampling_state = self.subsampling(features, state, training=training)
        mask, filled = self.window.create_mask(state["filled"], get_shape(x)[1])
        x, caches = run_blocks(self.blocks, x, mask, state, training)
        return x, {**front_end_state, **subsampling_state, "filled": filled, **caches}
