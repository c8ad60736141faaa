"""One recognition stream for a recording, or one for each of its channels."""

from collections.abc import Callable

import numpy as np

from tf_rnnt.audio.samples import Gap, create_gap
from tf_rnnt.runtime.result import Result
from tf_rnnt.runtime.stream import Stream


class ChannelStreams:
    """A `Stream` for each channel, created on demand. Both methods return a result for each channel."""

    def __init__(self, open_stream: Callable[[], Stream]) -> None:
        self._open_stream, self._streams, self._sample_count = open_stream, [open_stream()], 0

    def accept(self, block: np.ndarray) -> list[Result]:
        """Pass a mono `[N]` or multichannel `[N, channels]` block of samples to the streams."""
        channels = [] if isinstance(block, Gap) else [block] if block.ndim == 1 else [*block.T]
        while len(self._streams) < len(channels):
            self._streams.append(self._open_stream())
            self._streams[-1].accept(create_gap(self._sample_count))
        self._sample_count += len(block)
        channels += [create_gap(len(block)) for _ in self._streams[len(channels) :]]
        return [stream.accept(samples) for stream, samples in zip(self._streams, channels, strict=True)]

    def finish(self) -> list[Result]:
        return [stream.finish() for stream in self._streams]
