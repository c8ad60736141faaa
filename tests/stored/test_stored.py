"""Files that an earlier release stored load completely, and reproduce that release's outputs."""

import json
import logging
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

from tests.stored import make
from tf_rnnt import load_model
from tf_rnnt.train.run_directory import check_run_directory


def parametrize_stored(file_name):
    directories = sorted(path.parent for path in Path(__file__).parent.glob(f"*/{file_name}"))
    return pytest.mark.parametrize("directory", directories, ids=lambda path: path.name)


def read_expected(directory, name):
    return np.load(directory / "answers.npz").get(name)


@parametrize_stored("model.keras")
@pytest.mark.parametrize("load", [load_model, keras.saving.load_model], ids=["tf_rnnt", "keras"])
def test_a_model_reproduces_its_loss(directory, load):
    loss = make.compute_loss(load(directory / "model.keras"), directory)
    np.testing.assert_allclose(loss, read_expected(directory, "loss"), rtol=1e-4)


@parametrize_stored("compiled.keras")
def test_a_compiled_model_keeps_its_optimizer_state(directory):
    step = make.measure_optimizer_step(keras.saving.load_model(directory / "compiled.keras"))
    np.testing.assert_allclose(step, read_expected(directory, "optimizer_step"), rtol=0.01, atol=1e-7)


@parametrize_stored("bundle.zip")
def test_a_bundle_reproduces_its_logits(directory):
    # Processors round int8's activations a little differently.
    logits = make.compute_logits(directory / "bundle.zip")
    np.testing.assert_allclose(logits, read_expected(directory, "logits"), atol=0.03)


@parametrize_stored("run")
def test_resuming_the_final_checkpoint_reproduces_the_model(directory, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("tf_rnnt"), "propagate", True)
    run_directory = shutil.copytree(directory / "run", tmp_path / "run")
    with caplog.at_level(logging.INFO, "tf_rnnt"):
        trained = make.train(directory, run_directory)
    assert "from batch 1 of epoch 25" in caplog.text
    expected = load_model(directory / "model.keras")
    for actual, stored in zip(
        load_model(run_directory / "model.keras").weights, expected.weights, strict=True
    ):
        np.testing.assert_array_equal(actual, stored)
    if (step := read_expected(directory, "optimizer_step")) is not None:
        np.testing.assert_allclose(make.measure_optimizer_step(trained), step, rtol=0.01, atol=1e-7)


def test_a_setting_that_a_run_predates_counts_as_its_default(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "0.1.0/run", tmp_path / "run")
    current = json.loads((run / "run.json").read_bytes())
    (run / "run.json").write_text(json.dumps(current | {"augment": {}}), encoding="utf-8")
    assert check_run_directory(run, current) is False
