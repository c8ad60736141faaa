import io
from itertools import pairwise

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_rnnt.runtime.result import Word
from tf_rnnt.runtime.subtitles import to_srt, to_vtt

TEXTS = st.sampled_from(["a", "word", "well-intentioned", "end."])
GAPS = st.sampled_from([0, 0.3, 0.9, 3])


def decode_cues(subtitles):
    """Return the start, end and text of each cue, as FFmpeg decodes them."""
    with av.open(io.BytesIO(subtitles.encode())) as container:
        return [
            (packet.pts, packet.pts + packet.duration, cue.ass.decode().split(",", 8)[-1])
            for packet in container.demux()
            if packet.size
            for cue in packet.decode()
        ]


def test_srt_and_vtt_output():
    words = [Word("Hello,", 0.5, 0.9), Word("world.", 1.0, 1.75), Word("Bye", 3723.004, 3723.2)]
    assert to_srt(words, 3723.5) == (
        "1\n00:00:00,500 --> 00:00:01,750\nHello, world.\n\n2\n01:02:03,004 --> 01:02:03,500\nBye\n\n"
    )
    assert to_vtt(words) == (
        "WEBVTT\n\n00:00:00.500 --> 00:00:01.750\nHello, world.\n\n01:02:03.004 --> 01:02:04.004\nBye\n\n"
    )
    assert (to_srt([]), to_vtt([])) == ("", "WEBVTT\n\n")


def test_a_cue_ends_with_its_sentence():
    text = "Dr. Lee said “come in and sit.” So we did."
    words = [Word(word, index / 4, (index + 1) / 4) for index, word in enumerate(text.split())]
    assert [text for *_, text in decode_cues(to_srt(words))] == [
        "Dr. Lee said “come in and sit.”",
        "So we did.",
    ]


@pytest.mark.parametrize("format_subtitles", [to_srt, to_vtt])
@pytest.mark.parametrize("text", ["<i>a</i>", "<unk>", "AT&T &lt;", "00:00:01,000 --> 00:00:02,000"])
def test_markup_is_escaped(format_subtitles, text):
    subtitles = format_subtitles([Word(text, 0, 1)])
    assert subtitles.count("-->") == 1
    assert [decoded.replace("\u2060", "") for *_, decoded in decode_cues(subtitles)] == [text]


@pytest.mark.parametrize("format_subtitles", [to_srt, to_vtt])
@given(st.lists(st.tuples(TEXTS, GAPS), min_size=20))
def test_cues_are_within_limits_ordered_and_contain_every_word(format_subtitles, words_and_gaps):
    words, time = [], 0
    for text, gap in words_and_gaps:
        time += gap
        words.append(Word(text, time, time))
    cues = decode_cues(format_subtitles(words))
    lines = [text.split(r"\N") for *_, text in cues]
    assert " ".join(line for cue in lines for line in cue).split() == [word.text for word in words]
    assert all(len(cue) <= 2 and max(map(len, cue)) <= 42 for cue in lines)
    assert all(0 < end - start <= 7000 for start, end, _ in cues)
    assert all(first[1] <= second[0] for first, second in pairwise(cues))
