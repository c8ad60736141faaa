import json
import os

import numpy as np
import pytest
from click.testing import CliRunner

from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio
from tf_rnnt.cli import commands
from tf_rnnt.files import ASSETS
from tf_rnnt.forced_alignment import align

ALIGN_ARGUMENTS = ["align", "--model", "an4", str(ASSETS / "check.opus")]


@pytest.fixture
def run_align(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(commands, [*ALIGN_ARGUMENTS, *arguments])


def test_align_runs_without_tensorflow(cli):
    result = cli(
        *ALIGN_ARGUMENTS,
        "--text",
        "One, two!",
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "TF_RNNT_VERBOSE": "1"},
    )
    assert [line.split("\t")[2] for line in result.stdout.splitlines()] == ["One,", "two!"]
    assert "tf_rnnt.forced_alignment" in result.stderr and " tensorflow\n" not in result.stderr


def test_every_format_gives_the_same_words(run_align):
    text, report, srt, vtt = (
        run_align("--text", "One, two!", "--format", name).stdout for name in ("text", "json", "srt", "vtt")
    )
    report = json.loads(report)
    assert text == "".join("{start:.3f}\t{end:.3f}\t{text}\n".format(**word) for word in report["words"])
    assert report["text"] == "One, two!" and report["words"][-1]["end"] <= report["duration"]
    assert srt.startswith("1\n00:00:") and "two!" in srt
    assert vtt.startswith("WEBVTT\n\n00:00:") and "two!" in vtt


def test_a_file_with_bom_and_crlf_matches_inline_text(run_align, tmp_path):
    (tmp_path / "my words.txt").write_bytes("One,\r\n\r\ntwo!\r\n".encode("utf-8-sig"))
    assert run_align("--text", "my words.txt").stdout == run_align("--text", "One, two!").stdout != ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wrods.txt", "wrods.txt: No such file"),
        ("texts/words", "texts/words: No such file"),
        ("./words", "words: not UTF-8"),
        ("words", "write './words' for the file"),
        ("room 101", "cannot spell '101'"),
        ("one " * 2000, "check.opus: the transcript's"),
    ],
    ids=range(6),
)
def test_invalid_text_is_rejected(run_align, tmp_path, text, message):
    (tmp_path / "words").write_text("one", encoding="utf-16")
    result = run_align("--text", text)
    assert (result.exit_code, result.stdout) == (1, "") and message in result.stderr


def test_plot_replaces_a_file_only_with_overwrite(run_align, tmp_path):
    plot_path = tmp_path / "path.png"
    plot_path.write_bytes(b"existing")
    assert "already exists" in run_align("--text", "one", "--plot", "path.png").stderr
    assert plot_path.read_bytes() == b"existing"
    assert run_align("--text", "one", "--plot", "path.png", "--overwrite").exit_code == 0
    assert plot_path.read_bytes().startswith(b"\x89PNG")
    assert "must end in" in run_align("--text", "one", "--plot", "path").stderr


def test_words_of_concatenated_recordings_are_within_their_utterances(shared):
    corpus = shared / "data" / "an4"
    recordings, words, spans = [], [], []
    for index, line in enumerate((corpus / "test.jsonl").read_text().splitlines()[:100:5]):
        utterance = json.loads(line)
        samples = read_audio(corpus / utterance["audio_filepath"])
        start = sum(map(len, recordings)) / SAMPLE_RATE
        recordings += [samples, np.zeros(30 * SAMPLE_RATE if index == 10 else 0, np.float32)]
        words += utterance["text"].split()
        spans += [(start, start + len(samples) / SAMPLE_RATE)] * len(utterance["text"].split())
    aligned = align("an4", np.concatenate(recordings), " ".join(words))
    in_span = [
        start <= word.end <= end + 0.3 for word, (start, end) in zip(aligned.words, spans, strict=True)
    ]
    assert np.mean(in_span) >= 0.95
