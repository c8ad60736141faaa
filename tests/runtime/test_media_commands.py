"""`transcribe` and `align` on late, damaged and multi-channel recordings, with the built-in model."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from tests.runtime.media import RATE, Track, truncate, write_media, write_wav, zero_bytes
from tf_rnnt import Recognizer
from tf_rnnt.audio.reading import read_audio
from tf_rnnt.audio.samples import create_gap
from tf_rnnt.cli import commands
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.forced_alignment import align
from tf_rnnt.runtime.frames import FrameStream

PAUSE = np.random.default_rng(0).normal(0, 1e-3, round(2.8 * RATE)).astype(np.float32)
TEXT, WORD_TIME = "four seven", 0.48


def make_phrase():
    """Return 2.8 s in which one of the quickstart's voices says `TEXT`."""
    spans = json.loads((ASSETS / "digits/digits.json").read_bytes())["voices"][8]["spans"]
    digits = read_audio(ASSETS / "digits/digits.opus")
    speech = np.concatenate(
        [np.zeros(RATE // 5, np.float32), *(digits[slice(*spans[digit])] for digit in (4, 7))]
    )
    return PAUSE + np.pad(speech, (0, len(PAUSE) - len(speech)))


PHRASE = make_phrase()


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer("an4")


def run_command(command, *arguments):
    return CliRunner().invoke(
        commands, [command, "--model", "an4", *map(str, arguments)], catch_exceptions=False
    )


def get_phrase_times(words):
    assert " ".join(word.text for word in words) == " ".join([TEXT] * (len(words) // 2))
    return pytest.approx([word.start - WORD_TIME for word in words[::2]], abs=0.15)


@pytest.mark.parametrize("gap", [3, 5 * 3600])
def test_words_after_a_late_start_and_a_gap_have_the_player_s_times(tmp_path, recognizer, gap):
    track = Track(np.tile(PHRASE, 2), lambda time: time + 4 + gap * (time > 2))
    path = write_media(tmp_path / "a.mkv", track, video_seconds=1)
    result, expected = recognizer.transcribe(path), [4, 6.8 + gap]
    assert get_phrase_times(result.words) == expected
    assert (len(result.segments), result.duration) == (2, pytest.approx(9.6 + gap, abs=0.1))
    assert get_phrase_times(align(recognizer.steps, path, f"{TEXT} {TEXT}").words) == expected
    assert "\n00:00:04," in run_command("transcribe", path, "--format", "srt").stdout


def test_the_encoder_skips_a_long_gap(recognizer):
    stream = FrameStream(recognizer.steps)
    frames = stream.encode_all([PHRASE, create_gap(10 * 3600 * RATE), PHRASE])
    assert len(frames) < recognizer.steps.count_frames(14)


@pytest.mark.parametrize("beam", [None, 4])
def test_a_skipped_gap_gives_the_words_of_as_many_zeros(beam):
    recognizer, words = Recognizer("an4", beam=beam), []
    for silence in (create_gap(40 * RATE + 7), np.zeros(40 * RATE + 7)):
        stream = recognizer.stream()
        for block in (PHRASE, silence, PHRASE, silence, PHRASE):
            stream.accept(block)
        words.append(stream.finish().words)
    assert words[0] == words[1]
    assert get_phrase_times(words[0]) == [0, 42.8, 85.6]


def test_a_damaged_file_is_written_with_a_warning_and_a_failure_status(tmp_path):
    path = zero_bytes(write_media(tmp_path / "a.m4a", np.tile(PHRASE, 3)), 0.53, 600)
    outcome = run_command("transcribe", path, "--out", tmp_path / "out", "--format", "json")
    report = json.loads((tmp_path / "out/a.json").read_text())
    start = report["damage"][0]["start"]
    assert (outcome.exit_code, report["text"]) == (1, " ".join([TEXT] * 3))
    assert 3.6 < start < 5.6
    assert outcome.stderr.startswith(f"Warning: {path}: the file is damaged at {start:.1f} s")
    for arguments in (["transcribe", "--live"], ["align", "--text", report["text"]]):
        outcome = run_command(*arguments, path)
        assert (outcome.exit_code, outcome.stdout.count("seven")) == (1, 3)


def test_transcribe_returns_the_text_of_a_truncated_file_with_a_warning(tmp_path, recognizer, caplog):
    path = truncate(write_wav(tmp_path / "a.wav", np.tile(PHRASE, 2)), 0.4)
    result = recognizer.transcribe(path)
    assert (result.text, result.damage) == (
        TEXT,
        [(pytest.approx(2.24, abs=0.01), None, "the file is truncated")],
    )
    assert caplog.messages == [f"{path}: the file is truncated at 2.2 s"]


def test_a_stale_header_loses_no_audio_and_exits_with_0(tmp_path):
    header = write_wav(tmp_path / "a.wav", PHRASE[:RATE]).read_bytes()[:44]
    (path := tmp_path / "a.wav").write_bytes(header + write_wav(path, np.tile(PHRASE, 2)).read_bytes()[44:])
    outcome = run_command("transcribe", path)
    assert (outcome.exit_code, outcome.stdout) == (0, f"{TEXT} {TEXT}\n")


def test_the_audio_track_option_selects_a_track(tmp_path):
    path = write_media(tmp_path / "a.mka", np.tile(PHRASE, 2), Track(PHRASE, is_default=True))
    assert run_command("transcribe", path).stdout == f"{TEXT}\n"
    assert run_command("transcribe", path, "--audio-track", 1).stdout == f"{TEXT} {TEXT}\n"
    assert (
        run_command("align", path, "--audio-track", 1, "--text", f"{TEXT} {TEXT}").stdout.split()[6][:2]
        == "3."
    )
    assert "no audio track 3" in run_command("transcribe", path, "--audio-track", 3).stderr


def test_inverted_stereo_is_recognised(tmp_path, recognizer):
    channels = np.stack([PHRASE, -PHRASE], axis=1)
    stream = recognizer.stream()
    for block in np.array_split(channels, 100):
        stream.accept(block)
    assert stream.finish().text == recognizer.transcribe(write_wav(tmp_path / "a.wav", channels)).text == TEXT


@pytest.fixture
def stereo_call(tmp_path):
    """Channel 2 speaks at 0 s and 5.6 s, and channel 1 at 2.8 s."""
    channels = np.concatenate([PAUSE, PHRASE, PAUSE]), np.concatenate([PHRASE, PAUSE, PHRASE])
    return np.stack(channels, axis=1), write_wav(tmp_path / "call.wav", np.stack(channels, axis=1))


def test_the_channel_option_selects_one_channel(recognizer, stereo_call):
    for audio in stereo_call:
        assert get_phrase_times(recognizer.transcribe(audio, channel=1).words) == [2.8]
        assert get_phrase_times(align(recognizer.steps, audio, TEXT, channel=1).words) == [2.8]
        with pytest.raises(InputError, match="no channel 3"):
            recognizer.transcribe(audio, channel=3)
    assert run_command("transcribe", stereo_call[1], "--channel", 2).stdout == f"{TEXT} {TEXT}\n"
    assert "from 1, or each" in run_command("transcribe", stereo_call[1], "--channel", 0).stderr


def test_channel_each_labels_the_turns_in_every_format(stereo_call):
    arguments, turns = (
        ("transcribe", stereo_call[1], "--channel", "each"),
        [f"[{number}] {TEXT}" for number in (2, 1, 2)],
    )
    assert (
        run_command(*arguments).stdout.splitlines()
        == run_command(*arguments, "--live").stdout.splitlines()
        == turns
    )
    assert run_command(*arguments, stereo_call[1]).stdout.splitlines() == [
        f"{stereo_call[1]}\t{turn}" for turn in turns * 2
    ]
    assert run_command(*arguments, "--format", "srt").stdout.splitlines()[2::4] == turns
    reports = map(json.loads, run_command(*arguments, "--format", "json").stdout.splitlines())
    assert [(report["channel"], report["text"]) for report in reports] == [(1, TEXT), (2, f"{TEXT} {TEXT}")]
    command = [sys.executable, "-m", "tf_rnnt", "transcribe", "--model", "an4", "--channel", "each", "-"]
    assert subprocess.check_output(command, input=stereo_call[1].read_bytes()).decode().splitlines() == turns


def test_align_refuses_far_too_much_text_before_tokenising_it(recognizer, monkeypatch):
    monkeypatch.delattr("tf_rnnt.forced_alignment.aligner.Transcript")
    with pytest.raises(InputError, match=r"40,000,000 characters cannot fit in 4\.92 s"):
        align(recognizer.steps, ASSETS / "check.opus", "one " * 10**7)


def test_align_lists_damage_in_json(tmp_path):
    path = truncate(write_wav(tmp_path / "a.wav", PHRASE), 0.8)
    result = run_command("align", path, "--text", TEXT, "--format", "json")
    assert result.exit_code == 1
    assert [loss["cause"] for loss in json.loads(result.stdout)["damage"]] == ["the file is truncated"]
