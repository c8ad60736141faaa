"""However a run is stopped, resuming it gives exactly the weights of an uninterrupted run."""

import json
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.train import fault_injection, toy
from tf_rnnt import Transducer, load_model
from tf_rnnt.data.corpus import Utterance, read_corpus
from tf_rnnt.errors import InputError
from tf_rnnt.train import run
from tf_rnnt.train.run_directory import check_run_directory, create_record, lock_run_directory

OPTIONS = {"dropout": 0.2}
LONG_CHECKPOINT_INTERVAL = toy.CTC.changed({"training.checkpoint_seconds": 10**6})


@pytest.fixture(scope="module")
def baseline(manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    toy.train(manifest, out, validate=True, **OPTIONS)  # validation must not affect the weights either
    return out


def assert_resumes_exactly(manifest, out, baseline, **options):
    toy.train(manifest, out, **OPTIONS, **options)
    np.testing.assert_array_equal(toy.load_weights(out), toy.load_weights(baseline))
    assert {path.name for path in out.iterdir()} - {".lock"} == {"logs", "model.keras", "run.json"}


def test_resumes_after_twenty_kills(manifest, baseline, tmp_path):
    rng, out, kill_count = np.random.default_rng(0), tmp_path / "run", 0
    while kill_count < 20:
        kill_point = int(rng.integers(60)), rng.choice([0, rng.uniform(0, 0.01)])
        code, output = toy.run_process(
            tmp_path / "log", fault_injection.train_with_kill, *kill_point, manifest, out, **OPTIONS
        )
        assert code in (0, -signal.SIGKILL), output
        kill_count += code != 0
        if (out / "model.keras").exists():
            assert_resumes_exactly(manifest, out, baseline)
            shutil.rmtree(out)
    assert_resumes_exactly(manifest, out, baseline)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_loses_no_step(manifest, baseline, tmp_path, caplog, number):
    out = tmp_path / "run"
    code, _ = toy.run_process(
        tmp_path / "log",
        fault_injection.train_with_signal,
        6,
        number,
        manifest,
        out,
        LONG_CHECKPOINT_INTERVAL,
        **OPTIONS,
    )
    assert code != 0
    with caplog.at_level("INFO", "tf_rnnt"):
        assert_resumes_exactly(manifest, out, baseline)
    assert "Resuming from batch 2 of epoch 2" in caplog.text


def test_resumes_after_full_disk_changed_settings_and_damaged_checkpoint(manifest, baseline, tmp_path):
    out = tmp_path / "run"
    code, output = toy.run_process(
        tmp_path / "log", fault_injection.train_with_full_disk, 2, manifest, out, **OPTIONS
    )
    assert code == 1
    assert f"Error: {out}: File too large; free disk space" in output

    with pytest.raises(InputError, match=r"differs in: training\.learning_rate;"):
        toy.train(manifest, out, toy.CTC.changed({"training.learning_rate": 1e-4}), **OPTIONS)
    with pytest.raises(InputError, match="differs in: training data;"):
        run.train(toy.CTC, read_corpus(manifest)[2:], [], out, toy.create_dense_model(**OPTIONS))

    intact = (out / "checkpoint.npz").read_bytes()
    with np.load(out / "checkpoint.npz") as arrays:
        weights = (array for name, array in arrays.items() if name.startswith("model/"))
        offset = intact.index(max(weights, key=np.size).tobytes())
    flipped = intact[:offset] + bytes([intact[offset] ^ 1]) + intact[offset + 1 :]
    for damaged in (b"", intact[:offset], flipped):
        (out / "checkpoint.npz").write_bytes(damaged)
        with pytest.raises(InputError, match=r"checkpoint\.npz: is damaged"):
            toy.train(manifest, out, **OPTIONS)
    (out / "checkpoint.npz").write_bytes(intact)
    assert_resumes_exactly(manifest, out, baseline)


def test_invalid_file_read_during_training_is_named_and_can_be_repaired(
    manifest, baseline, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(run, "AUDIO_SAMPLE_SIZE", 2)
    damaged_manifest = toy.write_corpus(tmp_path / "corpus")
    (tmp_path / "corpus/11.wav").write_bytes(b"not audio")
    with pytest.raises(InputError, match=r"^\S+train\.jsonl, line 12: \S+11\.wav: the file is damaged.*$"):
        toy.train(damaged_manifest, tmp_path / "run", LONG_CHECKPOINT_INTERVAL, **OPTIONS)

    shutil.copytree(tmp_path / "run", tmp_path / "skipping")
    with caplog.at_level("INFO", "tf_rnnt"):
        toy.train(damaged_manifest, tmp_path / "skipping", skip=True, **OPTIONS)
    assert "Resuming from batch" in caplog.text
    assert caplog.text.count("line 12") == 1
    assert caplog.messages[-1] == "Utterances skipped for their audio or text: 1"

    toy.write_corpus(tmp_path / "corpus")
    assert_resumes_exactly(damaged_manifest, tmp_path / "run", baseline)


def test_run_resumes_with_its_vocabulary_after_the_invalid_line_is_deleted(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(run, "AUDIO_SAMPLE_SIZE", 2)
    monkeypatch.setattr(run, "Transducer", lambda *parts: Transducer(*parts, toy.DenseEncoder()))
    utterances, out = read_corpus(toy.write_corpus(tmp_path / "corpus")), tmp_path / "run"
    utterances[11] = replace(utterances[11], text="z")
    utterances[11].audio.write_bytes(b"not audio")
    with pytest.raises(InputError, match=r"line 12: .*delete its line"):
        run.train(toy.CTC, utterances, [], out)

    del utterances[11]
    with caplog.at_level("INFO", "tf_rnnt"):
        model = load_model(run.train(toy.CTC, utterances, [], out))
    assert "data has changed slightly" in caplog.text
    assert "Resuming from batch" in caplog.text
    assert model.tokenizer.pieces[2:] == list("abcz")
    with pytest.raises(InputError, match="finished run that differs in: training data;"):
        run.train(toy.CTC, utterances[1:], [], out)


def test_large_corpus_must_keep_the_minimum_overlap(tmp_path):
    def make_record(*numbers):
        return create_record(
            toy.CTC, [Utterance(Path(f"{number}.wav"), "a") for number in range(*numbers)], None
        )

    (tmp_path / "run.json").write_text(json.dumps(make_record(10_000)))
    (tmp_path / "checkpoint.npz").touch()
    assert not check_run_directory(tmp_path, make_record(200, 10_200))
    for other in (make_record(8_000), make_record(12_500), make_record(1_000, 11_000)):
        with pytest.raises(InputError, match=r"differs in: training data; .* 90% of the same utterances"):
            check_run_directory(tmp_path, other)


def test_directory_is_locked_by_one_run(manifest, tmp_path):
    with (
        lock_run_directory(tmp_path, {"training data": ""}),
        pytest.raises(InputError, match="another run is training"),
    ):
        toy.train(manifest, tmp_path)


@pytest.mark.parametrize("name", ["model.keras", "run.json", "checkpoint.npz"])
def test_unrelated_file_is_not_overwritten(manifest, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="files that training would replace"):
        toy.train(manifest, tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]
