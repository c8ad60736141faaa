"""However a batch is sharded, the weights equal those of a single process."""

import json
import re
import signal
import socket

import numpy as np
import pytest
import tensorflow as tf

from tests.train import fault_injection, toy
from tf_rnnt.errors import InputError
from tf_rnnt.train.cluster import Cluster
from tf_rnnt.train.tf_config import Task, read_task

OPTIONS = {"config": toy.RNNT, "validate": True}


@pytest.fixture(scope="module")
def assert_matches_single_process(manifest, tmp_path_factory):
    directory = tmp_path_factory.mktemp("alone")
    code, expected_log = toy.run_process(directory / "log", toy.train, manifest, directory / "run", **OPTIONS)
    assert code == 0, expected_log
    initial_weights = np.concatenate(
        [weight.ravel() for weight in toy.create_dense_model(toy.RNNT).get_weights()]
    )
    assert np.median(abs(toy.load_weights(directory / "run") - initial_weights)) > 1e-3

    def parse_last_scores(output):
        return [*map(float, re.findall(r"validation loss (\S+)  WER (\S+)%  CER (\S+)%", output)[-1])]

    def assert_matches(out, output):
        np.testing.assert_allclose(
            toy.load_weights(out), toy.load_weights(directory / "run"), rtol=0, atol=1e-4
        )
        np.testing.assert_allclose(parse_last_scores(output), parse_last_scores(expected_log), atol=2e-3)

    return assert_matches


def run_two_workers(manifest, directory, common_options=OPTIONS, **second_options):
    """Run two workers with separate output directories. Return their exit codes and logs."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]

    def start_worker(index, options):
        out = directory / f"run{index}"
        return toy.start_process(
            directory / f"log{index}",
            fault_injection.train_as_worker,
            index,
            addresses,
            manifest,
            out,
            **options,
        )

    with start_worker(0, common_options) as chief, start_worker(1, common_options | second_options) as second:
        pass
    return [chief.exitcode, second.exitcode], [(directory / f"log{index}").read_text() for index in (0, 1)]


def test_two_devices_with_gradient_accumulation(manifest, tmp_path, assert_matches_single_process):
    options = OPTIONS | {"config": toy.RNNT.changed({"training.accumulation_steps": 2})}
    code, output = toy.run_process(
        tmp_path / "log", fault_injection.train_on_two_devices, manifest, tmp_path / "run", **options
    )
    assert code == 0, output
    assert "on 2 devices" in output
    assert_matches_single_process(tmp_path / "run", output)


def test_two_workers_resume_after_sigkill_and_sigterm(manifest, tmp_path, assert_matches_single_process):
    codes, output = run_two_workers(manifest, tmp_path, signal_at=(2, signal.SIGKILL))
    assert codes == [1, -signal.SIGKILL], output
    assert "Error: another worker has stopped" in output[0]

    codes, output = run_two_workers(manifest, tmp_path, signal_at=(4, signal.SIGTERM))
    assert codes == [1, 128 + signal.SIGTERM], output
    assert all("Resuming from batch 3 of epoch 1" in log for log in output)

    codes, output = run_two_workers(manifest, tmp_path)
    assert codes == [0, 0], output
    assert all("Resuming from batch 2 of epoch 2" in log for log in output)
    assert not (tmp_path / "run1").exists()
    assert_matches_single_process(tmp_path / "run0", output[0])


def test_workers_with_different_settings_are_rejected(manifest, tmp_path):
    codes, output = run_two_workers(manifest, tmp_path, config=toy.RNNT.changed({"training.seed": 1}))
    assert codes == [1, 1], output
    assert all("worker 1 differs from the chief in: training.seed" in log for log in output)


def test_worker_that_reads_an_invalid_file_names_it(tmp_path):
    manifest = toy.write_corpus(tmp_path / "corpus")
    (tmp_path / "corpus/9.wav").write_bytes(b"not audio")
    codes, output = run_two_workers(manifest, tmp_path, {"audio_sample_size": 2})
    assert codes == [1, 1], output
    other_error, read_error = sorted(
        re.findall(r"^Error: (?:\S+jsonl, )?(.*)", "".join(output), re.MULTILINE)
    )
    assert other_error.startswith("another worker has stopped")
    assert read_error.startswith("line 10: ")
    assert (tmp_path / "run0/checkpoint.npz").exists()


@pytest.mark.parametrize("error_type", [OSError, InputError])
def test_run_on_chief_raises_an_error_with_an_empty_message(error_type):
    def raise_error():
        raise error_type

    with pytest.raises(error_type):
        Cluster(tf.distribute.get_strategy(), Task()).run_on_chief(raise_error)


def format_tf_config(kind="worker", index=0, **cluster):
    return json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{'cluster': 1}", "malformed"),
        ('{"cluster": {"worker": ["a:1", "b:1"]}}', "missing required field `task`"),
        (format_tf_config(worker=["a:1"], ps=["b:1"]), "unknown field `ps`"),
        (format_tf_config("evaluator", worker=["a:1"]), "'evaluator'"),
        (format_tf_config(worker="a:1"), "Expected `array`"),
        (format_tf_config(worker=["a:1", "b"]), "'b' is not HOST:PORT"),
        (format_tf_config(worker=["a:1", "b:70000"]), "is not HOST:PORT"),
        (format_tf_config(worker=["a:1", "a:1"]), "a:1 is listed twice"),
        (format_tf_config(index=2, worker=["a:1", "b:1"]), "no worker 2"),
        (format_tf_config(chief=["a:1", "b:1"], worker=["c:1"]), "2 chiefs"),
    ],
)
def test_invalid_tf_config_is_reported(monkeypatch, text, cause):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(InputError, match=f"^TF_CONFIG: .*{cause}"):
        read_task()


def test_chief_is_ranked_before_the_workers(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", format_tf_config(worker=["a:1", "[::1]:2"], chief=["c:1"]))
    assert read_task() == Task(rank=1, worker_count=3, address="a:1")
