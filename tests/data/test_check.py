import json
import os
import wave

import numpy as np
import pytest

from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.errors import InputError


def test_every_error_is_listed_with_its_line(cli, shared):
    result = cli("check", shared / "cases/manifests/faulty.jsonl", "--json")
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert [error["line"] for error in report["problems"]] == [2, 3, 4, 5, 6, 7]
    assert (report["utterances"], report["seconds"], report["words"]) == (2, 4.6, 6)


def test_statistics_of_valid_corpora(cli, write):
    write("a.wav", 0.5)
    write("b.wav", 4)
    table = write("one.csv", "path,text,speaker\na.wav,Éa b!,ann\na.wav,,ann")
    manifest = write("two.jsonl", '{"audio_filepath": "b.wav", "text": "bb"}')
    assert json.loads(cli("check", table, manifest, "--json").stdout) == {
        **{"utterances": 3, "seconds": 5, "words": 3, "speakers": 1, "without_text": 1},
        **{"shortest": 0.5, "median": 0.5, "longest": 4, "characters": {"b": 3, "é": 1, "a": 1}},
        "problems": [],
    }
    result = cli("check", table, manifest)
    assert (result.returncode, result.stderr) == (0, "")
    assert "0.50 to 4.00 s" in result.stdout


def test_out_of_vocabulary_text_is_reported_without_the_train_extra(cli, write, tmp_path):
    for package in ("tensorflow", "keras", "sentencepiece", "yaml"):
        write(f"absent/{package}.py", "raise ImportError")
    write("a.wav")
    write("long.wav", 61)
    table = write("a.csv", "path,text\na.wav,Go!\na.wav,7 cafés\nlong.wav,stop")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "absent")}
    result = cli("check", table, tmp_path / "none.csv", "--model", "an4", "--json", env=environment)
    out_of_vocabulary, too_long, missing = json.loads(result.stdout)["problems"]
    assert out_of_vocabulary == {
        "line": 3,
        "message": f"{table}, line 3: the vocabulary cannot spell '7', 'é'",
    }
    assert "line 4: a training utterance may last at most 60 s" in too_long["message"]
    assert missing["line"] is None


@pytest.mark.parametrize("amplitude", [0, 1])
def test_silent_file_is_an_error_only_with_a_transcript(cli, write, tmp_path, amplitude):
    with wave.open(str(tmp_path / "silent.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(
            np.random.default_rng(0).integers(-amplitude, amplitude + 1, 16_000, np.int16).tobytes()
        )
    write("a.wav")
    table = write("a.csv", "path,text\na.wav,go\nsilent.wav,\nsilent.wav,stop")
    result = cli("check", table, "--json")
    [error] = json.loads(result.stdout)["problems"]
    assert (result.returncode, error["line"]) == (1, 4)
    assert "silent.wav is silent, but has a transcript" in error["message"]
    with pytest.raises(InputError, match=r"line 4: .* is silent"):  # as training reads it
        Recordings(read_corpus(table))


def test_corpus_with_no_text_is_an_error_unless_another_has_text(cli, write):
    write("a.wav")
    noise = write("noise.csv", "path,text\na.wav,\na.wav,...")
    result = cli("check", noise)
    assert result.returncode == 1
    assert "noise.csv: no utterance has any text" in result.stdout
    assert cli("check", noise, write("speech.csv", "path,text\na.wav,go")).returncode == 0


def test_symbols_are_listed_and_speakers_are_counted_once(cli, write):
    write("a.wav")
    rows = ["rock & roll;Zo\u00eb", "50% of it's;zo\u00eb ", "1,000 or 3.5, or 2.5.;Zoe\u0308", "no;Zoe"]
    result = cli("check", write("a.csv", "path;text;speaker\n" + "\n".join(f"a.wav;{row}" for row in rows)))
    assert "Speakers    2\n" in result.stdout
    assert "Symbols     . (2), & (1), % (1), , (1)\n" in result.stdout
