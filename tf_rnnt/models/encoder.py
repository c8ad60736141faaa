"""The interface between an encoder and the rest of the package."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_rnnt.errors import InputError
from tf_rnnt.layers.base import Augment, PrebuiltLayer, State, StateShapes, create_zero_state, get_shape
from tf_rnnt.runtime.frames import get_padded_length


class Encoder(PrebuiltLayer):
    """Maps raw 16 kHz samples to frames. A subclass sets the attributes below and implements `step`.

    Training runs `step` once over an entire utterance, and streaming runs it chunk by chunk. Both start from
    a zero state and must return the same frames.
    """

    width: int  # of a frame
    frame_samples: int  # the hop between frames
    chunk_samples: int  # `step` takes a multiple of this
    tail_samples: int  # the minimum zero padding after an utterance that flushes its last word
    state_shapes: StateShapes
    look_ahead_frames = 0  # the delay of the frames that `step` returns; `tail_samples` must cover that too
    streaming = True  # if not, implement `whole` instead of `step`, with no state
    # The export policy.
    takes_length = False  # a bundle passes the true length to `encode_utterances`; not for a stream
    has_file_step = False  # a step of several chunks is faster than one chunk at a time
    keeps_head_float = False  # the predictor and joiner are never quantised
    has_outlier_frames = False  # rounding may change a few frames a lot, so export checks the median error

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs, autocast=False)  # samples stay float32 under mixed precision

    def check_sizes(self) -> None:
        """Raise `InputError` if the attributes that a subclass set are inconsistent."""
        frame, chunk, tail = self.frame_samples, self.chunk_samples, self.tail_samples
        received = f"; got frame_samples={frame}, chunk_samples={chunk}, tail_samples={tail}"
        if min(frame, chunk, tail) < 1:
            raise InputError(f"an encoder's sample counts must be positive{received}")
        if chunk % frame:
            raise InputError(f"an encoder's chunk_samples must be a multiple of its frame_samples{received}")
        if self.takes_length and self.streaming:
            raise InputError("an encoder with takes_length must set streaming = False")
        if tail < self.look_ahead_frames * frame:
            raise InputError(f"an encoder's tail_samples must cover its look_ahead_frames{received}")

    def count_output_frames(self, lengths: tf.Tensor | np.ndarray) -> tf.Tensor | np.ndarray:
        """Return the frame counts for `lengths` in samples, after the tail and padding to a full chunk."""
        padded_lengths = get_padded_length(lengths, self.tail_samples, self.chunk_samples)
        return padded_lengths // self.frame_samples - self.look_ahead_frames

    def adapt(self, recordings: Iterable[np.ndarray]) -> None:
        """Compute the front end's statistics, if it has any, from 16 kHz training `recordings`."""

    def step(
        self, samples: tf.Tensor, state: State, training: bool = False, augment: Augment = None
    ) -> tuple[tf.Tensor, State]:
        """Map `samples` `[B, N]` to frames `[B, N / frame_samples, width]` and the next state.

        `augment`, if given, is to be applied to the normalised features `[B, T, bins]`.
        """
        raise NotImplementedError

    def whole(
        self, samples: tf.Tensor, frame_lengths: tf.Tensor, training: bool = False, augment: Augment = None
    ) -> tf.Tensor:
        """Encode zero-padded `samples` `[B, N]`. Only a non-causal encoder needs `frame_lengths` `[B]`."""
        state = create_zero_state(self.state_shapes, tf.shape(samples)[0])
        return self.step(samples, state, training, augment)[0]

    def encode_utterances(
        self, samples: tf.Tensor, lengths: tf.Tensor, training: bool = False, augment: Augment = None
    ) -> tf.Tensor:
        """Encode zero-padded `samples` `[B, N]`, given the true `lengths` `[B]` in samples.

        Override it instead of `whole`, and set `takes_length`, for statistics over exactly the utterance.
        """
        return self.whole(samples, self.count_output_frames(lengths), training, augment)

    def call(
        self, audio: tf.Tensor, lengths: tf.Tensor, training: bool = False, augment: Augment = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Encode `audio` `[B, N]` of `lengths` `[B]` in samples. Return frames `[B, T, width]` and counts
        `[B]`.

        Each utterance is followed by zeros, as a stream is.
        """
        sample_count = get_shape(audio)[1]  # for XLA, no shape may depend on `lengths`
        is_valid = tf.reduce_all((lengths >= 0) & (lengths <= sample_count))
        message = ["audio_lengths must be between 0 and", sample_count, "but are", lengths]
        with tf.control_dependencies([tf.Assert(is_valid, message, 256)]):
            audio = tf.where(tf.sequence_mask(lengths, sample_count), audio, 0.0)
        padded_count = get_padded_length(sample_count, self.tail_samples, self.chunk_samples)
        samples = tf.pad(audio, [[0, 0], [0, padded_count - sample_count]])
        frames = self.encode_utterances(samples, lengths, training, augment)
        if self.look_ahead_frames:
            frames = frames[:, self.look_ahead_frames :]
        return frames, self.count_output_frames(lengths)
