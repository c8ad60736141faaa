"""Endpointing: split a stream's text into segments at pauses, and between words after a maximum duration."""

from collections.abc import Sequence

from tf_rnnt.decoding.emissions import Emission
from tf_rnnt.text.normalization import WORD_START

DEFAULT_PAUSE = 1.2  # seconds without a token
MAX_SEGMENT_SECONDS = 20.0  # after which the next word starts a new segment


class EndpointDetector:
    """Finds endpoints in committed emissions. No state is reset, so speech right after one is not lost.

    Args:
        pieces: the vocabulary.
        pause_frames: a segment ends after more than this many frames without a token.
        max_frames: a word that starts this many frames after a segment did starts the next.
    """

    def __init__(self, pieces: Sequence[str], pause_frames: int, max_frames: int) -> None:
        self.bounds = [0]  # segment i is `emissions[bounds[i] : bounds[i + 1]]`
        self._pieces, self._pause_frames, self._max_frames = pieces, pause_frames, max_frames
        self._read_count = 0
        self._open_segment: tuple[int, int] | None = None  # its first and last frame

    def update(self, emissions: Sequence[Emission], committed_frames: float) -> None:
        """Read the new `emissions`. No further emission may precede frame `committed_frames`."""
        for token, frame, _ in emissions[self._read_count :]:
            piece = self._pieces[token]
            self._detect_endpoint(frame, piece.startswith(WORD_START))
            if piece != WORD_START:  # a bare word mark may come anywhere in a pause
                self._open_segment = self._open_segment[0] if self._open_segment else frame, frame
            self._read_count += 1
        self._detect_endpoint(committed_frames, starts_word=False)

    def _detect_endpoint(self, frame: float, starts_word: bool) -> None:
        if self._open_segment:
            first, last = self._open_segment
            if frame - last > self._pause_frames or (starts_word and frame - first >= self._max_frames):
                self.bounds.append(self._read_count)
                self._open_segment = None
