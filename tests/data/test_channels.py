"""A listing that selects a channel gets only that channel."""

import json
import wave

import numpy as np
import pytest

from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.errors import InputError

LEFT, RIGHT = np.random.default_rng(0).integers(-9000, 9000, (2, 16_000), np.int16)


@pytest.fixture(autouse=True)
def write_recordings(tmp_path):
    for name, channels in {"call.wav": [LEFT, RIGHT], "mono.wav": [LEFT]}.items():
        with wave.open(str(tmp_path / name), "wb") as file:
            file.setparams((len(channels), 2, 16_000, 0, "NONE", ""))
            file.writeframes(np.stack(channels, 1).tobytes())


def assert_channels(path, *expected):
    for utterance, samples in zip(read_corpus(path), expected, strict=True):
        np.testing.assert_allclose(utterance.read_samples(), samples / 32768, atol=1e-4)


def test_kaldi_segment_channels_are_zero_based(write, tmp_path):
    write("wav.scp", "call call.wav\nmono mono.wav")
    write("text", "a x\nb y\nc z")
    write("segments", "a call 0 1 0\nb call 0.5 1 1\nc mono 0 1 0")
    assert_channels(tmp_path, LEFT, RIGHT[8_000:], LEFT)

    write("segments", "a call 0 1 2\nb call 0 1 0\nc mono 0 1 0")
    with pytest.raises(InputError, match=r"line 1: .*call\.wav.*channel"):
        read_corpus(tmp_path)[0].read_samples()


def test_kaldi_reco2file_and_channel_selects_a_channel(write, tmp_path):
    write("wav.scp", "a call.wav\nb call.wav\nc mono.wav")
    write("text", "a x\nb y\nc z")
    write("reco2file_and_channel", "a call A\nb call\tB\nc other B")
    assert_channels(tmp_path, LEFT, RIGHT, LEFT)


def test_lhotse_channels_of_one_file(write):
    recording = {"id": "r", "sources": [{"type": "file", "channels": [2, 3], "source": "call.wav"}]}
    supervision = {"recording_id": "r", "start": 0, "duration": 1}
    cuts = [
        {"type": "MonoCut", "start": 0, "recording": recording, "channel": channel}
        | {"supervisions": [supervision | extra]}
        for channel, extra in [
            (2, {"channel": 2, "text": "yes"}),
            (3, {"channel": 3, "text": "yes"}),
            (3, {"channel": [2, 3], "text": "both"}),
            (3, {"text": "unstated"}),
        ]
    ]
    assert_channels(write("cuts.jsonl", "\n".join(map(json.dumps, cuts))), LEFT, RIGHT, RIGHT, RIGHT)


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("channel", 0, 1),
        ("Channel", 1, 2),
        ("channel", "A", "B"),
        ("channel_id", "left", "Right"),
        ("channel_selector", 0, 1),
    ],
)
def test_channel_column_selects_a_channel(write, name, left, right):
    assert_channels(write("a.csv", f"path,text,{name}\ncall.wav,x,{right}\ncall.wav,y,{left}"), RIGHT, LEFT)
    records = [json.dumps({"audio": "call.wav", "text": "x", name: value}) for value in (left, right)]
    assert_channels(write("a.jsonl", "\n".join(records)), LEFT, RIGHT)


@pytest.mark.parametrize("number", [1, 2])
def test_channel_number_with_an_unknown_base_is_rejected(write, number):
    with pytest.raises(InputError, match=r"line 2: .*from 0 or from 1"):
        read_corpus(write("a.csv", f"path,text,channel\ncall.wav,x,{number}"))


def test_channel_column_that_selects_nothing_is_ignored(write):
    table = "path,text,channel,channels\nmono.wav,x,1,1\nmono.wav,x,B,1\ncall.wav,x,phone,2\ncall.wav,x,,2"
    assert [item.channel for item in read_corpus(write("a.csv", table))] == [None] * 4


@pytest.mark.parametrize("extra", [{"channel_id": 4711}, {"channel": 4}, {"channel_selector": [0, 1]}])
def test_broadcast_channel_id_or_list_of_all_channels_selects_nothing(write, extra):
    (utterance,) = read_corpus(write("a.jsonl", json.dumps({"audio": "call.wav", "text": "x"} | extra)))
    assert utterance.channel is None
