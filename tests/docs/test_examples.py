"""Run the documentation's examples verbatim, on built-in speech, with `an4` substituted for `english`."""

import doctest
import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import tf_rnnt
from tests.docs.markdown import PAGES, get_code_blocks, parse_shell_commands
from tf_rnnt.cli import commands
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.cache import get_bundle_directory

SPEECH, WORDS = ASSETS / "check.opus", "one two three"
FAST_COMMANDS = {"transcribe", "evaluate", "align", "check", "lm"}
SHORT_RUN_OPTIONS = "--epochs", "1", "--set", "encoder.blocks=1"
# A microphone, a pipe, a user's corpus, or weights from Hugging Face.
UNAVAILABLE_INPUT = re.compile(r"--mic|-|.*\$.*|(nvidia|facebook|LibriSpeech)/.*")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    shutil.copytree(ASSETS / "an4", get_bundle_directory("english"))


def create_input(name):
    """Create the input file that an example assumes. Return `name`, with any * replaced."""
    path = Path(name.replace("*", "any"))
    if path.exists():
        pass
    elif path.suffix in (".wav", ".m4a", ".mp4", ".flac"):
        shutil.copy(SPEECH, path)  # FFmpeg detects the format from the content
    elif path.suffix == ".txt":
        path.write_text(WORDS, encoding="utf-8")
    elif path.suffix == ".jsonl":
        path.write_text(2 * (json.dumps({"audio_filepath": str(SPEECH), "text": WORDS}) + "\n"), "utf-8")
    elif name.endswith(".arpa.gz"):
        run_command(["tf-rnnt", "lm", "words.txt", "--out", name])
    elif name.endswith("/"):
        path.mkdir()
        for stem in "abc":
            create_input(f"{name}{stem}.wav"), create_input(f"{name}{stem}.txt")
    elif name == "bundle":
        shutil.copytree(ASSETS / "an4", path)
    return str(path)


def run_command(words):
    arguments = [word if previous == "--out" else create_input(word) for previous, word in pairwise(words)]
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    outputs = [Path(word) for previous, word in pairwise(words) if previous in ("--out", "--plot")]
    assert all(map(Path.exists, outputs)) and (outputs or result.stdout)


def get_runnable_commands(page):
    candidates = (words for words in parse_shell_commands(page) if words[0] == "tf-rnnt")
    return [words for words in candidates if not any(map(UNAVAILABLE_INPUT.fullmatch, words))]


@pytest.mark.parametrize(
    "words",
    [words for page in PAGES for words in get_runnable_commands(page) if words[1] in FAST_COMMANDS],
    ids=" ".join,
)
def test_fast_commands(words):
    run_command(words)


def test_readme_commands_train_export_and_evaluate():
    (steps,) = [block for block in get_code_blocks("README.md", "sh") if "tf-rnnt train" in block]
    for words in (words for words in get_runnable_commands("README.md") if " ".join(words) in steps):
        run_command([*words, *SHORT_RUN_OPTIONS] if words[1] == "train" else words)
    assert Path("run/model.keras").exists() and Path("bundle/encoder.tflite").exists()


@pytest.mark.parametrize("page", [page for page in PAGES if get_code_blocks(page, "python")])
def test_python_examples(page):
    """The examples of one page share a namespace, as in an interactive session."""
    namespace = {
        "tf_rnnt": tf_rnnt,
        "microphone": np.zeros((3, 4800), np.int16),
        "type_out": print,
        "show": print,
    }
    for block in get_code_blocks(page, "python"):
        for name in re.findall(r'"([\w-]+\.[\w.]+)"', block):
            create_input(name)
        if block.startswith(">>>"):
            examples = doctest.DocTestParser().get_doctest(block, namespace, page, page, 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            namespace = examples.globs
        else:
            exec(compile(block, page, "exec"), namespace)
