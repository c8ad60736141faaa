"""wav2vec 2.0 (Baevski et al. 2020), adapted to stream with its published weights."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.layers.attention import get_block_state_shapes, run_blocks
from tf_rnnt.layers.base import Augment, State, create_zero_state, get_shape, prepend_cache
from tf_rnnt.layers.dense import Dense
from tf_rnnt.layers.normalization import LayerNorm
from tf_rnnt.models.encoder import Encoder
from tf_rnnt.models.wav2vec2.blocks import PositionConvolution, Wav2Vec2Block
from tf_rnnt.models.wav2vec2.config import Wav2Vec2Config
from tf_rnnt.models.wav2vec2.ctc_hints import CtcHints
from tf_rnnt.models.wav2vec2.feature_extractor import FRAME_SAMPLES, FeatureExtractor
from tf_rnnt.models.wav2vec2.music_gate import MusicGate
from tf_rnnt.text.normalization import WORD_START

MASK_VALUE = -1e9  # added to a masked score; the others are unbounded
PAUSE_FRAMES = 100  # with no token or at a steady level, after which the attention cache is reset
MAX_STEADY_POWER_RATIO = 6.0  # of the loudest frame of a pause to the quietest
MAX_STEADY_DIFFERENCE_POWER_RATIO = 2.0  # lower, since differencing also favours hiss over speech
POWER_FLOOR = 1e-9  # about that of 16-bit rounding
DISABLED_BLANK_BIAS = -1e4


class Wav2Vec2(Encoder):
    """A step encodes one chunk with the look-ahead after it, and attends to cached earlier frames."""

    def __init__(self, config: Wav2Vec2Config, vocabulary: Sequence[str] = ()) -> None:
        super().__init__()
        self.chunk = config.chunk_ms // config.frame_ms
        left_frames = config.left_context_ms // config.frame_ms
        self.look_ahead_frames = config.look_ahead_ms // config.frame_ms
        self.frame_samples, self.chunk_samples = FRAME_SAMPLES, self.chunk * FRAME_SAMPLES
        self.tail_samples = (config.look_ahead_ms + config.tail_ms) * SAMPLE_RATE // 1000
        self.norm_first = config.norm_first

        self.front_end = FeatureExtractor(config)
        self.front_end.trainable = False  # as in the paper's fine-tuning
        self.feature_norm = LayerNorm(config.convolution_channels, "feature_norm")
        self.projection = Dense(config.convolution_channels, config.width, "projection")
        self.position = PositionConvolution(config)
        self.norm = LayerNorm(config.width, "norm")
        self.blocks = [
            Wav2Vec2Block(config, self.chunk, left_frames, f"block_{index}") for index in range(config.blocks)
        ]
        self.ctc_head = Dense(config.width, config.ctc_tokens, "ctc_head") if config.ctc_tokens else None
        self.hints = CtcHints(config.width, config.ctc_tokens) if config.ctc_hints else None
        self.music_gate = None
        if config.ctc_hints and len(vocabulary) == config.ctc_tokens and WORD_START in vocabulary:
            sizes = self.chunk, self.look_ahead_frames
            self.music_gate = MusicGate(config.ctc_tokens, vocabulary.index(WORD_START), *sizes)
        self.has_outlier_frames = config.ctc_hints  # where two tokens tie
        # Beside the weights that apply the hints, int8 would round the learned ones to zero.
        self.keeps_head_float = config.ctc_hints
        self.width = self.hints.width if self.hints else config.width
        self.state_shapes = {
            **self.front_end.state_shapes,
            **(self.hints.state_shapes if self.hints else {}),
            **({"blanks": (max(PAUSE_FRAMES - self.look_ahead_frames, 1),)} if self.ctc_head else {}),
            **(self.music_gate.state_shapes if self.music_gate else {}),
            "powers": (max(PAUSE_FRAMES - self.chunk, 1), 2),
            "features": (self.position.left_frames + self.look_ahead_frames, config.width),
            "filled": (left_frames + self.look_ahead_frames,),
            **get_block_state_shapes(self.blocks),
        }

    def step(
        self, samples: tf.Tensor, state: State, training: bool = False, augment: Augment = None
    ) -> tuple[tf.Tensor, State]:
        """Encode exactly one chunk. `augment` is for spectral features, so it is not applied."""
        features, next_state = self.front_end(samples, state)
        features = self.projection(self.feature_norm(features))
        x, next_state["features"] = prepend_cache(state["features"], features)
        ones = tf.ones([get_shape(x)[0], self.chunk])
        is_valid, next_state["filled"] = prepend_cache(state["filled"], ones)
        mask = (1.0 - is_valid[:, None, None]) * MASK_VALUE

        x = self.position(x) if self.norm_first else self.norm(self.position(x))
        x, caches = run_blocks(self.blocks, x, mask, state, training)
        next_state |= caches
        x = self.norm(x) if self.norm_first else x
        frames = x[:, : self.chunk]
        is_pause, next_state["powers"] = self._detect_steady_level(samples, state["powers"])
        if self.ctc_head:
            logits = tf.cast(self.ctc_head(x), tf.float32)
            is_blank, next_state["blanks"] = self._detect_blank_run(logits, is_valid, state["blanks"])
            is_pause = tf.maximum(is_pause, is_blank)
            if self.music_gate:
                logits, gate_state = self.music_gate(samples, logits, state)
                next_state |= gate_state
            if self.hints:
                logits = logits[:, : self.chunk]
                frames, next_state["last_token"] = self.hints(frames, logits, state["last_token"])
        next_state |= self._reset_context(is_pause, next_state)
        return tf.cast(frames, self.compute_dtype), next_state

    def disable_ctc_pause_detection(self) -> None:
        """Call before training the encoder without its CTC head, which could then score speech as blank."""
        if self.ctc_head:
            kernel, bias = self.ctc_head.get_weights()
            self.ctc_head.set_weights([kernel, np.r_[DISABLED_BLANK_BIAS, bias[1:]]])

    def _detect_steady_level(self, samples: tf.Tensor, powers: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `[B, 1]`, 1 after `PAUSE_FRAMES` of silence or stationary noise, and the next `powers`.

        Either the signal or its first difference may be steady. The difference removes low-frequency noise.
        """
        frames = tf.reshape(samples, [get_shape(samples)[0], self.chunk, FRAME_SAMPLES])
        signals = frames, frames[..., 1:] - frames[..., :-1]
        power = tf.stack([tf.reduce_mean(tf.square(signal), -1) for signal in signals], -1) + POWER_FLOOR
        recent, powers = prepend_cache(powers, power)
        limits = np.array([MAX_STEADY_POWER_RATIO, MAX_STEADY_DIFFERENCE_POWER_RATIO], np.float32)
        is_steady = tf.reduce_max(recent, 1) < limits * tf.reduce_min(recent, 1)
        return tf.reduce_max(tf.cast(is_steady, tf.float32), -1, keepdims=True), powers

    def _detect_blank_run(
        self, logits: tf.Tensor, is_valid: tf.Tensor, blanks: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `[B, 1]`, 1 after `PAUSE_FRAMES` of only blanks from the CTC head, and the next `blanks`."""
        is_blank = logits[..., 0] > tf.reduce_max(logits[..., 1:], -1)
        is_blank = tf.cast(is_blank, tf.float32) * is_valid[:, -logits.shape[1] :]
        _, blanks = prepend_cache(blanks, is_blank[:, : self.chunk])
        return tf.reduce_min(tf.concat([blanks, is_blank], 1), 1, keepdims=True), blanks

    def _reset_context(self, is_pause: tf.Tensor, state: State) -> State:
        """Clear the context in a pause: the model was not trained on long pauses, and errs after them."""
        filled, is_speech = state["filled"], 1.0 - is_pause
        is_look_ahead = np.arange(filled.shape[1]) >= filled.shape[1] - self.look_ahead_frames
        return {
            "filled": filled * tf.maximum(is_speech, np.float32(is_look_ahead)),
            "moments": state["moments"] * is_speech[..., None],
        }

    def whole(
        self, samples: tf.Tensor, frame_lengths: tf.Tensor, training: bool = False, augment: Augment = None
    ) -> tf.Tensor:
        """Encode chunk by chunk: under a mask alone, the look-ahead would grow with each block."""
        batch_size = get_shape(samples)[0]
        chunks = tf.reshape(samples, [batch_size, -1, self.chunk_samples])
        count = tf.shape(chunks)[1]

        def encode_chunk(index: tf.Tensor, frames: tf.TensorArray, state: State) -> tuple[object, ...]:
            encoded, state = self.step(chunks[:, index], state, training)
            state = {name: tf.cast(value, tf.float32) for name, value in state.items()}
            return index + 1, frames.write(index, encoded), state

        state = create_zero_state(self.state_shapes, batch_size)
        initial = 0, tf.TensorArray(self.compute_dtype, count), state
        frames = tf.while_loop(lambda index, *_: index < count, encode_chunk, initial)[1].stack()
        return tf.reshape(tf.transpose(frames, [1, 0, 2, 3]), [batch_size, -1, self.width])
