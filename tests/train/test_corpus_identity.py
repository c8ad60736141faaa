"""A run recognises its corpus at any location, and rejects any other corpus."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from tests.train import toy
from tf_rnnt.data.corpus import Utterance, read_corpus
from tf_rnnt.data.holdout import choose_hold_out
from tf_rnnt.errors import InputError
from tf_rnnt.train import fingerprints, run, run_directory
from tf_rnnt.train.validation import split_corpus

CONFIG = toy.CTC.changed({"training.epochs": 1, "training.batch_seconds": 8})
NEW_KEYS = (
    run_directory.HOLD_OUT,
    run_directory.UTTERANCE_COUNT,
    run_directory.AUDIO_SKETCH,
    run_directory.AUDIO_HASH,
)


@pytest.fixture(scope="module")
def stored_runs(tmp_path_factory):
    """A corpus, its run just before the model is saved, and the finished run."""
    root = tmp_path_factory.mktemp("runs")
    toy.write_corpus(root / "corpus", count=20)
    with (
        mock.patch.object(run, "save_model", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        run_training(root, "unfinished")
    shutil.copytree(root / "unfinished", root / "finished")
    run_training(root, "finished")
    return root


@pytest.fixture
def root(stored_runs, tmp_path, caplog):
    """Every test works on a moved copy."""
    caplog.set_level("INFO", "tf_rnnt")
    return shutil.copytree(stored_runs, tmp_path / "moved")


def run_training(root, name, validation=None):
    utterances = read_corpus(root / "corpus/train.jsonl")
    return run.train(CONFIG, utterances, validation, root / name, toy.create_dense_model(CONFIG))


def replace_audio(root, numbers):
    """Change the samples of the files with these `numbers`, but not the files' sizes."""
    for path in (root / f"corpus/{number}.wav" for number in numbers):
        path.write_bytes(path.read_bytes()[:44] + path.read_bytes()[46:] + b"\x01\x00")


def remove_new_keys(record):
    return {key: value for key, value in record.items() if key not in NEW_KEYS}


def test_finished_run_is_already_trained_only_on_the_same_audio(root, caplog):
    run_training(root, "finished")
    assert "already trained" in caplog.text
    replace_audio(root, [3, 4])
    with pytest.raises(InputError, match="finished run that differs in: training audio"):
        run_training(root, "finished")


def test_finished_run_detects_a_changed_file_outside_the_sample(root, monkeypatch):
    monkeypatch.setattr(fingerprints, "sample_audio", lambda *arguments: [])
    replace_audio(root, [3, 4])
    with pytest.raises(InputError, match="finished run that differs in: training audio"):
        run_training(root, "finished")


def test_run_resumes_with_a_few_replaced_files_but_not_with_other_audio(root, caplog):
    shutil.copytree(root / "unfinished", root / "second")
    replace_audio(root, range(3))
    run_training(root, "unfinished")
    assert "of the training utterances has changed" in caplog.text
    assert "Resuming from" in caplog.text
    assert "on one device: CPU." in caplog.text or "(GPU:0)" in caplog.text
    replace_audio(root, range(3, 20))
    with pytest.raises(InputError, match=r"differs in: training audio \(about 100%"):
        run_training(root, "second")


def test_finished_run_with_no_audio_hash_compares_modification_times(root, caplog):
    record = root / "finished/run.json"
    utterances, _ = choose_hold_out(read_corpus(root / "corpus/train.jsonl"), legacy=True)[1]
    record.write_text(
        json.dumps(
            remove_new_keys(run_directory.create_record(CONFIG, utterances, toy.create_dense_model(CONFIG)))
        )
    )
    model = run_training(root, "finished")
    assert "stored no hash of its audio" in caplog.text
    os.utime(utterances[0].audio, (model.stat().st_mtime + 9,) * 2)
    with pytest.raises(InputError, match=r"1 audio files are newer than its model\.keras"):
        run_training(root, "finished")


def test_validation_utterances_that_are_trained_on_are_counted(root, caplog):
    run_training(root, "unfinished", read_corpus(root / "corpus/train.jsonl")[:3])
    assert "3 of 3 validation utterances are also in the training data" in caplog.text


def test_training_data_with_no_text_is_rejected(root):
    utterances = [replace(item, text="") for item in read_corpus(root / "corpus/train.jsonl")]
    with pytest.raises(InputError, match="no text in the training data"):
        run.train(CONFIG, utterances, [], root / "new", toy.create_dense_model(CONFIG))


def make_speakers(count):
    return [
        Utterance(Path(f"{speaker}/{index}-{speaker % 7}.wav"), "a", speaker=f"Speaker {speaker}")
        for speaker in range(count)
        for index in range(3)
    ]


@pytest.mark.parametrize("had_speakers", [True, False])
def test_run_of_the_first_release_keeps_its_hold_out(had_speakers):
    utterances = make_speakers(60)
    legacy_utterances = utterances if had_speakers else [replace(item, speaker=None) for item in utterances]
    training, validation = choose_hold_out(legacy_utterances, legacy=True)[1]
    expected = [item.audio for item in validation]
    assert expected != [item.audio for item in choose_hold_out(utterances)[1][1]]

    choice, split = split_corpus(
        utterances, 0, remove_new_keys(run_directory.create_record(CONFIG, training, None))
    )
    assert [item.audio for item in split[1]] == expected
    assert split_corpus(utterances, 0, {run_directory.HOLD_OUT: choice})[1] == split


def test_removing_speakers_with_identical_file_names_is_a_large_change(tmp_path):
    (tmp_path / "run.json").write_text(
        json.dumps(run_directory.create_record(CONFIG, make_speakers(60), None))
    )
    (tmp_path / "checkpoint.npz").touch()
    with pytest.raises(InputError, match="differs in: training data"):
        run_directory.check_run_directory(
            tmp_path, run_directory.create_record(CONFIG, make_speakers(30), None)
        )
