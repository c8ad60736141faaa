"""The base class of the encoders that read log-mel features."""

from collections.abc import Iterable

import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.config import MelConfig
from tf_rnnt.layers.log_mel import LogMel
from tf_rnnt.models.encoder import Encoder


class MelEncoder(Encoder):
    """Sets the frame, chunk and tail sizes from `config`, and owns the log-mel `front_end`."""

    def __init__(self, config: MelConfig) -> None:
        super().__init__()
        self.width = config.width
        self.frame_samples = config.frame_ms * SAMPLE_RATE // 1000
        self.chunk_samples = config.chunk_ms * SAMPLE_RATE // 1000
        self.tail_samples = config.tail_ms * SAMPLE_RATE // 1000
        self.front_end = LogMel(config.mel_bins)

    def adapt(self, recordings: Iterable[np.ndarray]) -> None:
        self.front_end.adapt(recordings)
