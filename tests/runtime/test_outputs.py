"""Where `transcribe` writes, and how the command ends on output errors and interrupts."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tf_rnnt.cli import commands, options
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS, write_atomically

SPEECH, TEXT = ASSETS / "check.opus", "one seven"
COMMAND = [sys.executable, "-m", "tf_rnnt", "transcribe", "--model", "an4"]


def run_transcribe(*arguments):
    return CliRunner().invoke(commands, [*COMMAND[3:], *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("name", ["x" * 245 + ".opus", "語" * 82 + ".wav", "x" * 252 + ".au"])
def test_a_long_file_name_is_written(tmp_path, name):
    outcome = run_transcribe(
        shutil.copy(SPEECH, tmp_path / name), SPEECH, "--out", tmp_path / "out", "--format", "json"
    )
    written = sorted((tmp_path / "out").iterdir())
    assert (outcome.exit_code, [path.name[:3] for path in written]) == (0, ["che", name[:3]])
    assert all(TEXT in json.loads(path.read_bytes())["text"] for path in written)


@pytest.mark.parametrize(
    ("name", "arguments", "start"),
    [
        ("one.srt", ["--format", "srt"], "1\n00:"),
        ("one.VTT", [], "WEBVTT"),
        ("one.txt", ["--format", "json"], "{"),
    ],
)
def test_out_names_a_file_for_one_recording(tmp_path, name, arguments, start):
    assert run_transcribe(SPEECH, "--out", tmp_path / "new" / name, *arguments).exit_code == 0
    assert (tmp_path / "new" / name).read_text().startswith(start)
    assert "already exists" in run_transcribe(SPEECH, "--out", tmp_path / "new" / name, *arguments).stderr


def test_out_with_a_trailing_slash_names_a_directory(tmp_path):
    run_transcribe(SPEECH, "--out", f"{tmp_path}/one.srt/")
    assert TEXT in (tmp_path / "one.srt/check.txt").read_text()


@pytest.mark.parametrize("is_directory", [False, True])
def test_the_second_of_two_writers_is_refused(tmp_path, is_directory):
    def write_output(path, text):
        if is_directory:
            path.mkdir()
        (path / "file" if is_directory else path).write_text(text)

    target = tmp_path / "out"
    with (
        pytest.raises(InputError, match="already exists"),
        write_atomically(target, overwrite=False) as slower,
    ):
        write_output(slower, "slower")
        with write_atomically(target, overwrite=False) as faster:
            write_output(faster, "faster")
    assert (target / "file" if is_directory else target).read_text() == "faster"
    assert [*tmp_path.iterdir()] == [target]


def test_a_concurrently_created_output_is_kept_and_the_result_is_printed(tmp_path, monkeypatch):
    def open_after_another_process(open_recognizer=options.open_recognizer, **settings):
        (tmp_path / "check.txt").write_text("theirs")
        return open_recognizer(**settings)

    monkeypatch.setattr(options, "open_recognizer", open_after_another_process)
    outcome = run_transcribe(SPEECH, "--out", tmp_path)
    assert (outcome.exit_code, outcome.stdout[: len(TEXT)], (tmp_path / "check.txt").read_text()) == (
        1,
        TEXT,
        "theirs",
    )
    assert "check.txt: already exists" in outcome.stderr


def test_a_latin_1_file_name_gives_valid_json(tmp_path):
    path = shutil.copy(SPEECH, tmp_path / os.fsdecode(b"caf\xe9.opus"))
    output = subprocess.check_output([*COMMAND, path, "--format", "json"])
    assert json.loads(output.decode("utf-8"))["file"] == f"{tmp_path}/caf\\xe9.opus"


@pytest.mark.parametrize(
    ("redirection", "message"),
    [(">&-", "Error: standard output is closed"), (">/dev/full", "Error: [Errno 28] No space left")],
)
def test_an_unwritable_standard_output_is_one_error(redirection, message):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    outcome = subprocess.run(
        [*shell, *COMMAND, SPEECH], capture_output=True, text=True, env=environment, check=False
    )
    assert (outcome.returncode, outcome.stderr[: len(message)], outcome.stderr.count("\n")) == (1, message, 1)


def test_files_are_written_with_all_standard_descriptors_closed(tmp_path):
    subprocess.run(
        ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *COMMAND, SPEECH, "--out", tmp_path], check=True
    )
    assert (tmp_path / "check.txt").read_text().startswith(TEXT)


def test_a_broken_pipe_gives_no_traceback():
    read_end, write_end = os.pipe()
    os.close(read_end)
    outcome = subprocess.run([*COMMAND, SPEECH], stdout=write_end, stderr=subprocess.PIPE, check=False)
    os.close(write_end)
    assert (outcome.returncode, outcome.stderr) == (1, b"")


@pytest.mark.parametrize("module", ["click", "av"])
@pytest.mark.parametrize(
    "program",
    [
        "interrupt()",
        "try: interrupt()\nexcept KeyboardInterrupt: raise ImportError",
        "import time, weakref\nweakref.finalize(set(), interrupt)\ntime.sleep(30)",
    ],
    ids=["plain", "as ImportError", "in a callback"],
)
def test_ctrl_c_during_an_import_gives_no_traceback(tmp_path, module, program):
    prelude = f"import signal\ndef interrupt(): signal.raise_signal({signal.SIGINT:d})\n"
    (tmp_path / f"{module}.py").write_text(prelude + program)
    outcome = subprocess.run(
        [*COMMAND, SPEECH],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=20,
        check=False,
    )
    assert (outcome.returncode, b"Traceback" in outcome.stderr) == (130, False)
