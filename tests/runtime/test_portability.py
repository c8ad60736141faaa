"""No command assumes a UTF-8 locale or plain paths, or writes into the package."""

import gzip
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import tf_rnnt
from tf_rnnt.cli.quickstart import quote_path
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.text.lines import read_text_lines

# An EncodingWarning from the package becomes an error.
ASCII_LOCALE = {
    "LC_ALL": "C",
    "PYTHONUTF8": "0",
    "PYTHONCOERCECLOCALE": "0",
    "PYTHONWARNDEFAULTENCODING": "1",
    "PYTHONWARNINGS": "error::EncodingWarning",
}


def get_package_mtimes():
    files = (path for path in Path(tf_rnnt.__file__).parent.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files if path.is_file() and path.suffix != ".py"}


@pytest.mark.parametrize("locale", [ASCII_LOCALE, {}], ids=["ascii", "usual"])
def test_commands_accept_paths_with_spaces_and_non_ascii_characters(cli, tmp_path, locale):
    (directory := tmp_path / "mes données 日本").mkdir()
    initial_mtimes, speech = (
        get_package_mtimes(),
        shutil.copy(ASSETS / "check.opus", directory / "été 1.opus"),
    )
    model = shutil.copytree(ASSETS / "an4", directory / "modèle")
    (model / "tokens.txt").write_text(
        (model / "tokens.txt").read_text("utf-8").replace("\ne", "\né"), "utf-8"
    )
    (text := directory / "mots é.txt").write_text("Oné, two!", "utf-8")
    shutil.copy(speech, directory / "a b.opus")
    line = json.dumps({"audio_filepath": "a b.opus", "text": "Oné"}, ensure_ascii=False)
    (corpus := directory / "liste é.jsonl").write_text(line, "utf-8")

    def run_command(*arguments):
        process = cli(*arguments, env=os.environ | locale)
        assert process.returncode == 0, process.stderr
        return process.stdout

    run_command("lm", text, "--out", lm_path := directory / "é.arpa.gz")
    run_command(
        "transcribe",
        "--model",
        model,
        speech,
        "--lm",
        lm_path,
        "--hotwords",
        text,
        "--format",
        "json",
        "--out",
        directory,
    )
    assert "é" in (directory / "été 1.json").read_text("utf-8")
    assert "\tOné,\n" in run_command("align", "--model", model, speech, "--text", text)
    assert "é" in run_command("check", "--model", model, corpus)
    assert "said" in run_command("evaluate", "--model", model, corpus)
    assert get_package_mtimes() == initial_mtimes


@pytest.mark.parametrize(("name", "compress"), [("a.txt", bytes), ("a.txt.gz", gzip.compress)])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_byte_of_another_encoding_is_reported_with_its_line(tmp_path, name, compress, newline):
    (tmp_path / name).write_bytes(compress(f"café{newline}".encode() * 5000 + "café".encode("cp1252")))
    with pytest.raises(InputError, match=f"{name}: not UTF-8 text, first on line 5001;"):
        list(read_text_lines(tmp_path / name, "words"))


@pytest.mark.parametrize(("platform", "expected"), [("win32", '"R&D work"'), ("linux", "'R&D work'")])
def test_the_quickstart_quotes_paths_for_the_platforms_shell(monkeypatch, platform, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert quote_path(Path("R&D work")) == expected
