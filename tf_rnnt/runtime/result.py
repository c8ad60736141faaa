"""Recognition results: text, word timestamps, segments and n-best lists."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

from tf_rnnt.decoding.emissions import Emission, get_tokens
from tf_rnnt.text.normalization import WORD_START
from tf_rnnt.text.tokens import append_tokens, detokenize

if TYPE_CHECKING:
    from tf_rnnt.audio.timeline import Damage


class _TimedText(NamedTuple):
    text: str
    start: float
    end: float


class Word(_TimedText):
    """A word, and the seconds at which the model emitted its first token and finished its last.

    Its `confidence`, from 0 to 1, is the minimum over its tokens. It is not part of the tuple, so rounding
    differences do not affect equality.
    """

    confidence = 1.0

    def __new__(cls, text: str, start: float, end: float, confidence: float = 1.0) -> Self:
        word = super().__new__(cls, text, start, end)
        word.confidence = confidence
        return word


class _SegmentFields(NamedTuple):
    text: str
    start: float
    end: float
    words: list[Word]


class Segment(_SegmentFields):
    """The words between two endpoints. It is final: no later audio changes it.

    `continues_word` is true if the endpoint before it fell inside a word. It is not part of the tuple.
    """

    continues_word = False


class Alternative(NamedTuple):
    """One text of an n-best list. A higher score is better."""

    text: str
    score: float
    words: list[Word]
    tokens: list[int]


class TextCache:
    """Caches a stream's committed text, so that each partial result detokenises only the new tokens."""

    _entry = 0, ""  # an emission count and its text, in one attribute so that they are replaced atomically

    def get_text(self, emissions: Sequence[Emission], count: int, pieces: Sequence[str]) -> str:
        """Return the text of `emissions[:count]`, with a final word break kept as a space."""
        entry = self._entry
        cached_count, text = entry if entry[0] <= count else (0, "")
        for start in range(cached_count, count, 10_000):  # hours of emissions at once would take much memory
            text = append_tokens(text, get_tokens(emissions[start : min(start + 10_000, count)]), pieces)
        self._entry = count, text
        return text


class Result:
    """A partial or final recognition result. Its properties are lazy, so an unread one costs nothing.

    Args:
        committed: the final emissions.
        pending: the emissions after them, which may still change.
        pieces: the vocabulary.
        frame_seconds: the time between two encoder frames.
        duration: the seconds of audio so far.
        text_cache: shared by the results of one stream.
        skips: `FrameStream.skips`.
        bounds: the index in `committed` of each segment boundary.
        first_new_segment: the number of segments in the stream's previous result.
        alternatives: a function that gives the score and emissions of each n-best candidate.
    """

    def __init__(
        self,
        committed: Sequence[Emission],
        pending: Sequence[Emission],
        pieces: Sequence[str],
        frame_seconds: float,
        duration: float,
        text_cache: TextCache | None = None,
        *,
        skips: Sequence[tuple[int, int]] = (),
        bounds: Sequence[int] = (0,),
        first_new_segment: int = 0,
        alternatives: Callable[[], Iterable[tuple[float, Sequence[Emission]]]] | None = None,
    ) -> None:
        self.duration, self._text_cache, self._skips = duration, text_cache or TextCache(), skips
        self.damage: Sequence[Damage] = ()  # of the file that `Recognizer.transcribe` read
        # The stream may keep appending, so the counts fix which emissions and bounds belong to this result.
        self._committed, self._committed_count, self._pending = committed, len(committed), pending
        self._bounds, self._bound_count, self._first_new_segment = bounds, len(bounds), first_new_segment
        self._pieces, self._frame_seconds, self._alternatives = pieces, frame_seconds, alternatives

    @cached_property
    def text(self) -> str:
        """The transcript so far."""
        text = self._text_cache.get_text(self._committed, self._committed_count, self._pieces)
        return append_tokens(text, get_tokens(self._pending), self._pieces).rstrip(" ")

    @cached_property
    def words(self) -> list[Word]:
        """The words of `text`, with timestamps and confidences."""
        return self._group_words(self._get_emissions())

    @cached_property
    def tokens(self) -> list[int]:
        """Token ids: line numbers, from 0, in the bundle's `tokens.txt`."""
        return get_tokens(self._get_emissions())

    @cached_property
    def segments(self) -> list[Segment]:
        """Every final segment. After `finish`, they contain all of the text."""
        return self._create_segments(0)

    @cached_property
    def new_segments(self) -> list[Segment]:
        """The segments that became final since the stream's previous result."""
        return self._create_segments(self._first_new_segment)

    @cached_property
    def partial(self) -> str:
        """The text after the last final segment, which may still change."""
        return detokenize(get_tokens(self._get_emissions(self._bounds[self._bound_count - 1])), self._pieces)

    @cached_property
    def nbest(self) -> list[Alternative]:
        """Distinct texts, best first. Only a finished beam search has more than one, and scores them."""
        candidates = self._alternatives() if self._alternatives else [(0.0, self._get_emissions())]
        texts: dict[str, Alternative] = {}
        for score, emissions in sorted(candidates, key=lambda candidate: -candidate[0]):
            if (text := detokenize(get_tokens(emissions), self._pieces)) not in texts:
                texts[text] = Alternative(text, score, self._group_words(emissions), get_tokens(emissions))
        return list(texts.values())

    def _get_emissions(self, start: int = 0) -> list[Emission]:
        return [*self._committed[start : self._committed_count], *self._pending]

    def _create_segments(self, first: int) -> list[Segment]:
        return [self._create_segment(*span) for span in pairwise(self._bounds[first : self._bound_count])]

    def _create_segment(self, start: int, end: int) -> Segment:
        words = self._group_words(self._committed[start:end])
        segment = Segment(" ".join(word.text for word in words), words[0].start, words[-1].end, words)
        if start:
            previous, first = (self._pieces[self._committed[index].token] for index in (start - 1, start))
            segment.continues_word = previous != WORD_START and not first.startswith(WORD_START)
        return segment

    def _group_words(self, emissions: Sequence[Emission]) -> list[Word]:
        groups: list[list[Emission]] = [[]]
        for emission in emissions:
            piece = self._pieces[emission.token]
            if piece.startswith(WORD_START):
                groups.append([])
            if piece != WORD_START:  # a bare word mark may come long before its word
                groups[-1].append(emission)
        return [self._create_word(group) for group in groups if group]

    def _create_word(self, emissions: list[Emission]) -> Word:
        tokens, frames, confidences = zip(*emissions, strict=True)
        start, end = self._get_timestamp(frames[0]), self._get_timestamp(frames[-1], 1)
        return Word(detokenize(tokens, self._pieces), start, end, round(min(confidences), 3))

    def _get_timestamp(self, frame: int, offset: int = 0) -> float:
        """Return the time in seconds, `offset` frames after the start of encoder frame `frame`."""
        if index := bisect_right(self._skips, frame, key=lambda skip: skip[0]):
            frame += self._skips[index - 1][1]
        return min(round((frame + offset) * self._frame_seconds, 3), self.duration)  # the tail is padding

    def __repr__(self) -> str:
        return f"Result({self.text!r})"
