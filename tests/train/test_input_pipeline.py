"""Validation before training, batching, and the worker processes that read audio."""

import logging
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.train import toy
from tf_rnnt import Tokenizer, alignment
from tf_rnnt.alignment.topology import get_topology
from tf_rnnt.config import TextConfig
from tf_rnnt.data.batching import Batches
from tf_rnnt.data.corpus import Utterance, read_corpus
from tf_rnnt.data.dataset import make_dataset
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.data.texts import TranscriptValidator
from tf_rnnt.data.worker_pool import WorkerPool
from tf_rnnt.errors import InputError
from tf_rnnt.models.fine_tuning import create_fine_tuner
from tf_rnnt.train import vocabulary
from tf_rnnt.train.distributed_input import DistributedInput

ENCODE = Tokenizer.from_texts(["abc"]).encode
PIECES = Tokenizer.from_texts(["a a a ab ab b'a ffi \u00e1"], units="sentencepiece")


def get_rows(*batches):
    return sorted(
        (audio[:length].tobytes(), labels[:count].tolist())
        for batch in batches
        for audio, length, labels, count in zip(*batch, strict=True)
    )


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.text("aab  '.-z\ufb03\u0301\u200b\u00a0", max_size=9), st.integers(1, 9)), max_size=4
    ),
    st.sampled_from(["rnnt", "monotonic", "ctc"]),
    st.sampled_from([ENCODE, PIECES.encode]),
)
def test_word_level_validation_matches_per_text_validation(lines, topology, encode):
    def is_invalid(text, frames):
        try:
            return not alignment.count(encode(text), frames, topology)
        except InputError:
            return True

    utterances, frames = (
        [Utterance(Path("a.wav"), text) for text, _ in lines],
        np.array([n for _, n in lines]),
    )
    errors = TranscriptValidator(utterances).find_errors(utterances, encode, get_topology(topology), frames)
    assert [*errors] == [index for index, line in enumerate(lines) if is_invalid(*line)]


def test_vocabulary_from_a_sample_covers_every_text(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_SAMPLE_CHARACTERS", 100)
    texts = [*["ab ba"] * 99, "b'a", *["ab ba"] * 99, "\u4f60 A\u0301"]
    utterances = [Utterance(Path("a.wav"), text) for text in texts]
    sample = vocabulary.sample_vocabulary_texts(
        utterances, TranscriptValidator(utterances).words, TextConfig()
    )
    assert len(sample) < 30
    assert Tokenizer.from_texts(sample).pieces == Tokenizer.from_texts(texts).pieces


def test_headers_give_the_lengths_that_a_listing_lacks(tmp_path, monkeypatch):
    utterances = read_corpus(toy.write_corpus(tmp_path, durations=False))
    (tmp_path / "4.wav").write_bytes(b"not audio")
    decoded, samples = [], Utterance.read_samples
    monkeypatch.setattr(
        Utterance, "read_samples", lambda self: decoded.append(self.audio.stem) or samples(self)
    )
    recordings = Recordings(utterances, skip=True, sample_size=2)
    assert decoded == ["0", "4", "6", "12"]
    assert recordings.lengths.tolist() == [5_000 + 500 * number for number in range(13) if number != 4]


def test_any_number_of_shards_form_the_same_batch(tmp_path):
    config = toy.CTC.changed({"augment.join_probability": 0.5})
    batches = Batches(Recordings(read_corpus(toy.write_corpus(tmp_path))), ENCODE, config)
    for index in range(len(batches)):
        for shard_count in (2, 5):
            parts = [
                batches.read_batch(len(batches) + index, shard, shard_count) for shard in range(shard_count)
            ]
            assert get_rows(*parts) == get_rows(batches.read_batch(len(batches) + index))


def test_scoring_shards_are_no_larger_than_training_shards(tmp_path):
    config = toy.CTC.changed({"training.batch_seconds": 100})
    batches = Batches(Recordings(read_corpus(toy.write_corpus(tmp_path))), ENCODE, config, training=False)
    pieces = list(
        DistributedInput(batches, SimpleNamespace(replica_count=2))
        .create_local_dataset(3)
        .as_numpy_iterator()
    )
    assert [len(shard[0]) for shard in pieces] == [3, 2, 2, 2, 2, 2]
    assert get_rows(*pieces) == get_rows(batches.read_batch(0))


def test_workers_import_neither_the_main_script_nor_tensorflow(tmp_path):
    (tmp_path / "tensorflow.py").write_text("print('tensorflow')")
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import tensorflow\n"
        "from tf_rnnt.data.collate import collate\n"
        "from tf_rnnt.data.worker_pool import WorkerPool\n"
        "print('script', WorkerPool(1).run(collate, [], (), None, 1.0)[1])"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "tensorflow\nscript []\n"


def test_workers_exit_when_the_parent_is_killed():
    script = (
        "import os, signal; from tf_rnnt.data.worker_pool import WorkerPool; pool = WorkerPool(2); "
        "print(pool.run(abs, -2), flush=True); os.kill(os.getpid(), signal.SIGKILL)"
    )
    # The workers inherit the output pipe, so `run` times out unless all of them exit.
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=False)
    assert (result.returncode, result.stdout) == (-signal.SIGKILL, b"2\n")


def test_worker_ignores_sigint_and_its_exit_is_an_input_error():
    with closing(WorkerPool(1)) as pool:
        pid = pool.run(os.getpid)
        pool.run(signal.raise_signal, signal.SIGINT)
        assert pool.run(os.getpid) == pid != os.getpid()
        with pytest.raises(InputError, match=r"worker process .* has died; .* lower training\.readers"):
            pool.run(signal.raise_signal, signal.SIGKILL)


def test_workers_read_the_same_batches_and_forward_warnings(tmp_path, caplog):
    manifest = toy.write_corpus(tmp_path, durations=False)
    with closing(WorkerPool(2)) as pool:
        recordings = Recordings(read_corpus(manifest), sample_size=2, pool=pool)
        actual = list(make_dataset(recordings, ENCODE, toy.CTC, pool=pool).as_numpy_iterator())
        pool.run(logging.getLogger("tf_rnnt").warning, "logged in a worker")
    assert "logged in a worker" in caplog.text
    expected = make_dataset(recordings, ENCODE, toy.CTC).as_numpy_iterator()
    assert [*map(get_rows, actual)] == [*map(get_rows, expected)]


def test_truncated_file_is_an_invalid_utterance(tmp_path):
    manifest = toy.write_corpus(tmp_path, durations=False)
    (tmp_path / "5.wav").write_bytes((tmp_path / "5.wav").read_bytes()[:-4_000])
    with pytest.raises(InputError, match=r"line 6: .*5\.wav: .*truncated"):
        Recordings(read_corpus(manifest))


def test_fine_tuning_resets_machine_specific_settings():
    settings = {
        "training.precision": "mixed_float16",
        "training.readers": 64,
        "augment.noise_files": ["a.wav"],
    }
    config = create_fine_tuner(toy.create_dense_model(toy.CTC.changed(settings))).get_default_config(
        frozen=False
    )
    assert config == toy.CTC
