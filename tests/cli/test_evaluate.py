import json
import shutil

import pytest

from tf_rnnt import Recognizer
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.errors import InputError
from tf_rnnt.evaluation import evaluate
from tf_rnnt.files import ASSETS


@pytest.fixture
def write_manifest(tmp_path):
    shutil.copy(ASSETS / "check.opus", tmp_path / "good.opus")
    (tmp_path / "damaged.wav").write_bytes(b"not audio")

    def write_lines(*names):
        lines = [json.dumps({"audio_filepath": name, "text": "one two"}) if name else "{" for name in names]
        (tmp_path / "test.jsonl").write_text("\n".join(lines))
        return tmp_path / "test.jsonl"

    return write_lines


def test_invalid_utterances_are_reported_and_the_rest_are_scored(cli, write_manifest, tmp_path):
    expected = evaluate(Recognizer("an4"), read_corpus(write_manifest("good.opus", "good.opus")))
    manifest = write_manifest("good.opus", "damaged.wav", "missing.wav", None, "good.opus")
    process = cli("evaluate", "--model", "an4", "--json", tmp_path / "absent.csv", manifest)
    report = json.loads(process.stdout)
    assert process.returncode == 1
    assert [problem["line"] for problem in report["problems"]] == [None, 2, 3, 4]
    assert all(name in process.stderr for name in ("absent.csv", "damaged.wav", "missing.wav", "line 4"))
    for key in expected.keys() - {"rtf", "worst", "problems"}:
        assert report[key] == expected[key]


def test_no_score_is_printed_if_every_utterance_is_unreadable(cli, write_manifest):
    process = cli("evaluate", "--model", "an4", write_manifest("damaged.wav"))
    assert (process.returncode, process.stdout) == (1, "")
    assert "damaged.wav" in process.stderr


def test_evaluate_raises_without_skip(write_manifest):
    with pytest.raises(InputError, match=r"line 2: .*damaged\.wav"):
        evaluate(Recognizer("an4"), read_corpus(write_manifest("good.opus", "damaged.wav")))
