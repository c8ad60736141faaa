"""`transcribe` and `evaluate`, run as a user runs them."""

import fcntl
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import sys
import termios
import time
import wave
from contextlib import suppress

import numpy as np
import pytest

from tf_rnnt.audio.reading import read_audio
from tf_rnnt.cli.display import render_results
from tf_rnnt.cli.layout import format_alignment
from tf_rnnt.decoding.emissions import Emission
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.loading import load_inference_model
from tf_rnnt.runtime.bundle import load_bundle
from tf_rnnt.runtime.result import Result
from tf_rnnt.text.error_rates import ErrorCounts

TRANSCRIPT = "u m n y h six"
TRANSCRIBE = "transcribe", "--model", "an4"

# It plays a file of 48 kHz samples into the callback. Then it sends silence, or with STALLS nothing.
FAKE_SOUNDDEVICE = """
import os, threading, time, types
import numpy as np

class PortAudioError(Exception): pass

def query_devices(kind):
    if "SPEECH" not in os.environ:
        raise PortAudioError("Error querying device -1")
    return {"default_samplerate": 48000.0}

class InputStream:
    def __init__(self, samplerate, blocksize, channels, dtype, callback):
        self.buffer, self.callback, self.open = np.zeros((blocksize, channels), dtype), callback, True
    def __enter__(self):
        threading.Thread(target=self.play, daemon=True).start()
    def __exit__(self, *error):
        self.open = False
    def play(self):
        for index, block in enumerate(np.load(os.environ["SPEECH"]).reshape(-1, *self.buffer.shape)):
            self.buffer[:] = block
            overflows = str(index) == os.environ.get("OVERFLOW_BLOCK")
            self.callback(self.buffer, len(block), None, types.SimpleNamespace(input_overflow=overflows))
        while self.open and "STALLS" not in os.environ:
            time.sleep(0.05)
            self.callback(self.buffer[:0], 0, None, None)
"""


@pytest.fixture(scope="module")
def reference(shared):
    return shared / "cases/audio/reference.flac"


@pytest.fixture(scope="module")
def repeated_speech(reference):
    """The sentence, a pause, and the sentence again with no pause after it."""
    speech = read_audio(reference)
    return np.concatenate([speech, np.tile(speech[:3_200], 8), speech])


@pytest.fixture
def microphone(tmp_path, repeated_speech):
    (tmp_path / "sounddevice.py").write_text(FAKE_SOUNDDEVICE)
    np.save(tmp_path / "speech.npy", np.repeat(repeated_speech, 3))
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "SPEECH": str(tmp_path / "speech.npy")}


@pytest.fixture
def chinese_bundle(tmp_path):
    """The built-in model, with tokens that transcribe the reference as 一 二 三 四 五 六七八."""
    tokens = shutil.copytree(ASSETS / "an4", tmp_path / "chinese") / "tokens.txt"
    translation = str.maketrans("umnyhsix", "一二三四五六七八")
    tokens.write_text(tokens.read_text("utf-8").translate(translation), "utf-8")
    return tokens.parent


def write_wav(path, samples, repeat_count=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples * 32768).astype(np.int16).tobytes() * repeat_count)
    return path


def start_transcribe(*arguments, **options):
    command = [sys.executable, "-m", "tf_rnnt", *TRANSCRIBE, *map(str, arguments)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})


def start_with_terminal(*arguments, width=80, **options):
    """Start with standard error on a pseudo-terminal. Return the process and the master descriptor."""
    master_fd, slave_fd = pty.openpty()
    fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    process = start_transcribe(*arguments, stderr=slave_fd, **options)
    os.close(slave_fd)
    return process, master_fd


def wait_for_output(master_fd, pattern):
    output = b""
    with suppress(OSError):  # the process has ended
        while not re.search(pattern, output):
            output += os.read(master_fd, 4096)
    assert re.search(pattern, output), output


def interrupt_process(process):
    for _ in range(2):  # as under a wrapper that passes the signal on
        process.send_signal(signal.SIGINT)
        time.sleep(0.002)
    process.wait(30)
    return process.returncode, process.stdout.read().decode()


def test_json_has_a_line_for_each_file_in_order(cli, tmp_path, repeated_speech, reference):
    files = [write_wav(tmp_path / "long.wav", repeated_speech, 3), reference]
    process = cli(*TRANSCRIBE, *files, "--format", "JSON", "--nbest", 2, "--jobs", 2)
    long, short = map(json.loads, process.stdout.splitlines())
    assert [long["file"], short["file"]] == [*map(str, files)]
    assert (short["text"], short["duration"], len(short["nbest"])) == (TRANSCRIPT, 2.6, 2)
    assert [word["text"] for word in short["words"] if word["confidence"] > 0.9] == TRANSCRIPT.split()
    assert (long["segments"][0]["text"], len(long["segments"])) == (TRANSCRIPT, 4)


def test_subtitles_are_written_to_a_directory_without_overwriting(cli, tmp_path, repeated_speech, reference):
    arguments = *TRANSCRIBE, write_wav(tmp_path / "a.wav", repeated_speech), reference, "--format", "srt"
    assert "--out" in cli(*arguments).stderr
    assert cli(*arguments, "--out", tmp_path / "out").returncode == 0
    cues = (tmp_path / "out/a.srt").read_text().strip().split("\n\n")
    assert [cue.splitlines()[2] for cue in cues] == [TRANSCRIPT] * 2
    assert TRANSCRIPT in (tmp_path / "out/reference.srt").read_text()
    assert "a.srt: already exists" in cli(*arguments, "--out", tmp_path / "out").stderr
    same_stem = shutil.copy(reference, tmp_path / "A.flac")
    assert "would both be written" in cli(*arguments, same_stem, "--out", tmp_path / "new").stderr


def test_hotwords_are_read_from_a_spreadsheet_csv(cli, tmp_path, reference):
    (hotword_path := tmp_path / "names.csv").write_text(
        "Yes;No\r\n\r\nenter,U. M. M. Y.\r\n", encoding="utf-8-sig"
    )
    process = cli(*TRANSCRIBE, reference, "--hotwords", hotword_path, "--hotword-weight", 3)
    assert (process.stdout, process.stderr) == ("u m m y h six\n", "")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("piped-unknown-length.wav", TRANSCRIPT), ("podcast.mp3", TRANSCRIPT), ("video.mp4", "cannot carry")],
)
def test_standard_input_is_transcribed_unless_it_needs_seeking(shared, name, expected):
    process = start_transcribe("-", stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert expected in process.communicate((shared / "cases/audio" / name).read_bytes())[0].decode()
    assert process.returncode == (expected != TRANSCRIPT)


def test_a_live_pipe_gives_segments_while_it_is_open_and_the_rest_on_ctrl_c(tmp_path, repeated_speech):
    content = write_wav(tmp_path / "a.wav", repeated_speech, 2).read_bytes()
    process, master_fd = start_with_terminal("-", "--live", stdin=subprocess.PIPE)
    process.stdin.write(content[: len(content) // 2 + 12_000])
    process.stdin.flush()
    assert process.stdout.readline().decode() == TRANSCRIPT + "\n"
    wait_for_output(master_fd, b"six.*Ku m\r")  # the second sentence has begun
    status, remaining_text = interrupt_process(process)
    assert (status, remaining_text[:3]) == (130, "u m")


def test_ctrl_c_in_a_long_file_keeps_the_text_so_far(tmp_path, repeated_speech):
    path = write_wav(tmp_path / "long.wav", repeated_speech, 530)  # an hour
    process, master_fd = start_with_terminal(path, "--out", tmp_path / "out", "--beam", 8)
    wait_for_output(master_fd, b"left")  # the progress bar
    status, text = interrupt_process(process)
    assert (status, text[: len(TRANSCRIPT)]) == (130, TRANSCRIPT)
    assert text.count("six") < 1000
    assert not [*(tmp_path / "out").iterdir()]


def test_the_microphone_shows_partial_text_and_ctrl_c_ends_it(microphone):
    process, master_fd = start_with_terminal("--mic", env=microphone)
    wait_for_output(master_fd, b"Ku m n")
    assert process.stdout.readline().decode() == TRANSCRIPT + "\n"
    assert interrupt_process(process) == (0, TRANSCRIPT + "\n")


def test_partial_text_fits_the_terminal_in_wide_characters(microphone, chinese_bundle):
    process, master_fd = start_with_terminal("--mic", "--model", chinese_bundle, width=6, env=microphone)
    try:
        wait_for_output(master_fd, "K一 二\r.*K二 三\r".encode())
    finally:
        interrupt_process(process)


def test_an_empty_file_name_does_not_open_the_microphone(cli, microphone):
    process = cli(*TRANSCRIBE, "--live", "", env=microphone | {"STALLS": "1"})
    assert (process.returncode, process.stdout) == (2, "")


def test_a_microphone_that_is_unplugged_loses_no_text(cli, microphone):
    process = cli(*TRANSCRIBE, "--mic", env=microphone | {"STALLS": "1"})
    assert (process.returncode, process.stdout.splitlines()) == (1, [TRANSCRIPT] * 2)
    assert "unplugged" in process.stderr


def test_a_microphone_overflow_is_reported_with_its_time(microphone):
    process = start_transcribe("--mic", env=microphone | {"OVERFLOW_BLOCK": "60"})
    assert process.stdout.readline().decode() == TRANSCRIPT + "\n"
    assert interrupt_process(process) == (1, TRANSCRIPT + "\n")
    assert "overflowed and audio was lost at 3.0 s" in process.stderr.read().decode()


def test_a_missing_microphone_or_library_is_reported(cli, microphone, tmp_path):
    del microphone["SPEECH"]
    process = cli(*TRANSCRIBE, "--mic", env=microphone)
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.startswith("Error: no microphone could be opened")
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    assert "install libportaudio2" in cli(*TRANSCRIBE, "--mic", env=microphone).stderr


def test_evaluate_shows_the_worst_utterance_aligned(cli, tmp_path, reference):
    lines = [
        {"audio_filepath": str(reference), "text": text} for text in ("U M N Y H ten", "m n why h six two")
    ]
    (manifest := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    output = cli("evaluate", "--model", "an4", manifest, "--worst", 1).stdout.splitlines()
    assert output[0].startswith("WER 33.33% (4 errors in 12 words)")
    assert output[1] == "Words: substitutions 2, deletions 1, insertions 1"
    assert output[-4:] == [
        f"{reference} ({manifest}, line 2), word errors: 3",
        "  said  * m n why h six two",
        "  heard u m n y   h six ***",
        "        I     S         D",
    ]


def test_cer_is_the_headline_for_text_without_spaces(cli, tmp_path, reference, chinese_bundle):
    texts = "一二三四五六七八", "一 二 三 四 五 六九八", "一 二 三 四 五 九九八 ok"
    lines = [json.dumps({"audio_filepath": str(reference), "text": text}) for text in texts]
    (manifest := tmp_path / "a.jsonl").write_text("\n".join(lines))
    report = json.loads(cli("evaluate", "--model", chinese_bundle, manifest, "--json").stdout)
    assert (report["headline"], [utterance["character_errors"] for utterance in report["worst"]]) == (
        "cer",
        [4, 1],
    )
    output = cli("evaluate", "--model", chinese_bundle, manifest).stdout.splitlines()
    assert output[0].startswith("CER 19.23% (5 errors in 26 characters), WER")
    assert output[-4:] == [
        f"{reference} ({manifest}, line 2), character errors: 1",
        "  said  一 二 三 四 五 六 九 八",
        "  heard 一 二 三 四 五 六 七 八",
        "                          S",
    ]


def test_subtitles_without_spaces_end_at_pauses_and_stay_short():
    emissions = [Emission(1, frame) for frame in [*range(5), *range(100, 200)]]
    result = Result(emissions, (), ["<blank>", "字"], 0.1, 20.0, bounds=[0, 5, 105])
    assert [cue.splitlines()[1:] for cue in render_results([result], "srt", "", 0).strip().split("\n\n")] == [
        ["00:00:00,000 --> 00:00:01,000", "字" * 5],
        ["00:00:10,000 --> 00:00:15,000", "字" * 42, "字" * 8],
        ["00:00:15,000 --> 00:00:20,000", "字" * 42, "字" * 8],
    ]


def test_character_errors_are_counted_by_kind():
    error_counts = ErrorCounts()
    error_counts.add("kitten", "sitting")
    error_counts.add("你好\uff0c世界", "你好世")
    assert error_counts.character_edits == {"substitutions": 2, "insertions": 1, "deletions": 1}


def test_long_and_wide_texts_stay_aligned():
    assert format_alignment("你好 bb cc", "a bb cc", width=8) == [
        *("  said  你好 bb", "  heard a    bb", "        S"),
        *("  said  cc", "  heard cc", ""),
    ]


def test_trailing_whitespace_in_tokens_txt_is_ignored(tmp_path):
    tokens = shutil.copytree(ASSETS / "an4", tmp_path / "edited") / "tokens.txt"
    tokens.write_bytes(tokens.read_bytes().replace(b"\n", b" \t\r\n") + b" \r\n")
    assert load_bundle(tokens.parent).tokens == load_bundle(ASSETS / "an4").tokens


def test_a_run_directory_is_refused_with_the_path_of_its_model(tmp_path):
    (tmp_path / "model.keras").touch()
    with pytest.raises(InputError, match=r"pass .*model\.keras, or its `tf-rnnt export` output"):
        load_inference_model(tmp_path)
