"""Check every example against the real options and names, including those that are too slow to run."""

import ast
import importlib
import importlib.util
import re
import shlex
import sys

import click
import pytest

from tests.docs.markdown import PAGES, ROOT, get_code_blocks, parse_shell_commands
from tf_rnnt.cli import commands
from tf_rnnt.config import DEFAULT_PRESET, Config, parse_yaml

DOCUMENTED_COMMANDS = [(page, words) for page in PAGES for words in parse_shell_commands(page)]


def select_commands(*prefix):
    matches = [(page, words) for page, words in DOCUMENTED_COMMANDS if tuple(words[: len(prefix)]) == prefix]
    assert matches
    return [pytest.param(words, id=f"{page}: {' '.join(words)[:80]}") for page, words in matches]


def parse_command(words):
    """Raise if click rejects the options, or if `train` would reject the settings."""
    _, name, *arguments = words
    parameters = commands.commands[name].make_context(name, arguments).params
    if name == "train":
        file = ROOT / (parameters["config_file"] or "none")
        config = (
            Config.from_file(file)
            if file.exists()
            else Config.from_preset(parameters["preset"] or DEFAULT_PRESET)
        )
        pairs = [setting.split("=", 1) for setting in parameters["settings"]]
        config.changed({key: parse_yaml(value) for key, value in pairs})


@pytest.mark.parametrize("words", select_commands("tf-rnnt"))
def test_commands_parse(words):
    parse_command(words)


@pytest.mark.parametrize("command", [commands, *commands.commands.values()], ids=lambda command: command.name)
def test_every_help_has_an_example_that_parses(command):
    help_text = command.get_help(click.Context(command))
    (example,) = re.findall(r"Example: (.+?)\n\n", help_text, re.DOTALL)
    parse_command(words := shlex.split(example))
    assert command is commands or words[1] == command.name


@pytest.mark.parametrize("words", select_commands("python", "-m", "benchmarks"))
def test_benchmark_commands_parse(words, monkeypatch):
    from benchmarks.__main__ import SUITES, main

    calls = []
    monkeypatch.setattr(f"benchmarks.{SUITES[words[3]]}.run", lambda arguments: calls.append(arguments) or [])
    monkeypatch.setattr(sys, "argv", words[2:])
    main()
    assert calls


@pytest.mark.parametrize("words", select_commands("python"))
def test_scripts_exist(words):
    if words[1] == "-m":
        assert importlib.util.find_spec(words[2])
    elif "/" in words[1]:
        assert (ROOT / words[1]).is_file()


@pytest.mark.parametrize("page", [page for page in PAGES if get_code_blocks(page, "python")])
def test_python_examples_import_real_names(page):
    for block in get_code_blocks(page, "python"):
        for node in ast.walk(ast.parse("" if block.startswith(">>>") else block)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tf_rnnt"):
                module = importlib.import_module(node.module)
                assert all(hasattr(module, alias.name) for alias in node.names)


@pytest.mark.parametrize("page", [page for page in PAGES if get_code_blocks(page, "yaml")])
def test_settings_files_load(page, tmp_path):
    for block in get_code_blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(block, encoding="utf-8")
        assert Config.from_file(tmp_path / "config.yaml") != Config()
