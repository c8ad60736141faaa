"""Mix channels to mono without cancelling a signal that some of them have with inverted polarity."""

import numpy as np

WINDOWS_PER_SECOND = 20
POWER_DECAY = 0.9  # per window: about half a second of memory
# The power of the channels' sum over the sum of their powers: 1 if they are unrelated, 0 if they cancel.
CANCELLING_RATIO, RESTORING_RATIO = 0.3, 0.7
MIN_CORRELATION = -0.5  # with the loudest channel, for a channel to stay in the mix


class ChannelMixer:
    """Takes the mean of the channels. While they cancel, it leaves out those that oppose the loudest.

    It decides for fixed windows of 50 ms, so the output does not depend on the input's block sizes.
    """

    def __init__(self, sample_rate: int) -> None:
        self._window_size = sample_rate // WINDOWS_PER_SECOND
        self._pending = np.empty((0, 1), np.float32)
        self._sum_power = self._channel_power = 0.0
        self._selected: np.ndarray | None = None

    def mix(self, block: np.ndarray) -> np.ndarray:
        """Take `[time, channels]` samples, and return the mono samples of the windows that they complete."""
        if block.shape[1] != self._pending.shape[1]:
            flushed, self._pending, self._selected = self.flush(), block[:0], None
            return np.concatenate([flushed, self.mix(block)])
        if block.shape[1] == 1:
            return block[:, 0]
        if len(self._pending):
            block = np.concatenate([self._pending, block])
        size = len(block) - len(block) % self._window_size
        self._pending = block[size:].copy()
        return self._mix_windows(block[:size], self._window_size)

    def flush(self) -> np.ndarray:
        """Return the mono samples of the incomplete last window."""
        block, self._pending = self._pending, self._pending[:0]
        return self._mix_windows(block, len(block))

    def _mix_windows(self, block: np.ndarray, window_size: int) -> np.ndarray:
        if not len(block):
            return np.empty(0, np.float32)
        windows = np.ascontiguousarray(block.T).reshape(block.shape[1], -1, window_size)
        total = windows.sum(axis=0)
        mono = total / np.float32(len(windows))  # FFmpeg's own downmix is 3 dB louder than the mean
        powers = zip(_get_power(total).tolist(), _get_power(windows).sum(axis=0).tolist(), strict=True)
        for index, (sum_power, channel_power) in enumerate(powers):
            self._sum_power = POWER_DECAY * self._sum_power + sum_power
            self._channel_power = POWER_DECAY * self._channel_power + channel_power
            if self._sum_power > RESTORING_RATIO * self._channel_power:
                self._selected = None
            elif self._selected is None and self._sum_power < CANCELLING_RATIO * self._channel_power:
                self._selected = _select_channels(windows[:, index])
            if self._selected is not None:
                mono[index] = windows[self._selected, index].mean(axis=0)
        return mono.ravel()


def _get_power(windows: np.ndarray) -> np.ndarray:
    """Return the energy along the last axis, without that of a DC offset."""
    centred = windows - windows.mean(axis=-1, keepdims=True)
    return np.einsum("...i,...i->...", centred, centred)


def _select_channels(window: np.ndarray) -> np.ndarray:
    covariance = np.cov(window, bias=True)
    powers = covariance.diagonal()
    loudest = powers.argmax()
    return covariance[loudest] >= MIN_CORRELATION * np.sqrt(powers * powers[loudest])
