from pathlib import Path

from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.identity import count_shared_utterances


def test_an_utterance_is_shared_under_another_path_or_text_or_as_a_copy(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training = [Utterance(write("ann/yes.wav", 1), "yes"), Utterance(write("ann/no.wav", 2), "no")]
    validation = [
        Utterance(Path("ann/../ann/yes.wav"), "Yes!"),
        Utterance(write("copy/renamed.wav", 2), "no"),
        Utterance(other := write("bob/yes.wav", 1), "yes"),
    ]
    other.write_bytes(other.read_bytes()[:-2] + b"\x01\x02")
    assert count_shared_utterances(training, validation) == 2


def test_segments_are_shared_only_if_they_overlap_in_time_and_channel(write):
    path = write("call.wav", 9)
    training = [Utterance(path, "a", 3, 2, channel=1)]
    shared = [Utterance(path, "a", 3, 2.1), Utterance(path, "whole")]
    separate = [Utterance(path, "a", 3, 4.9, channel=1), Utterance(path, "a", 3, 2, channel=2)]
    assert [count_shared_utterances(training, part) for part in (shared, separate)] == [2, 0]
