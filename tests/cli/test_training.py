import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.small_models import SMALL, make_small_model, perturb_weights
from tf_rnnt.config import Config
from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.digits import write_digits
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS, write_atomically
from tf_rnnt.models.saving import load_model
from tf_rnnt.train.run import train


def test_quickstart_learns_digits_with_a_non_ascii_directory_and_ascii_locale(cli, tmp_path):
    output_directory, ascii_locale = (
        tmp_path / "é 日本",
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )
    result = cli("quickstart", "--out", output_directory, env=os.environ | ascii_locale)
    assert result.returncode == 0, result.stderr
    assert re.search(r"validation loss .* WER", result.stderr)
    assert not re.search(r"tensorflow|absl|cuda|XNNPACK|Warning", result.stderr, re.IGNORECASE)
    assert list((output_directory / "logs/validation").glob("events.*"))
    for model in ("bundle", "model.keras"):
        report = cli(
            "evaluate", "--model", output_directory / model, output_directory / "digits/test.jsonl", "--json"
        )
        assert json.loads(report.stdout)["wer"] <= 0.05


def test_interrupted_run_resumes_and_other_settings_are_rejected(cli, tmp_path):
    write_digits(tmp_path / "digits")
    settings = [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]
    command = ["train", "--train", f"{tmp_path}/digits/valid.jsonl", "--out", f"{tmp_path}/run", *settings]
    program = [sys.executable, "-m", "tf_rnnt", *command, "--epochs", "20"]
    with subprocess.Popen(program, stderr=subprocess.PIPE, text=True) as process:
        first_epoch = next(line for line in process.stderr if line.startswith("epoch 1/"))
        process.send_signal(signal.SIGTERM)

    assert "differs in: training.epochs" in cli(*command, "--epochs", "21").stderr
    result = cli(*command, "--epochs", "20", "--set", "training.readers=2")
    resumed = int(re.search(r"Resuming from batch \d+ of epoch (\d+)", result.stderr)[1])
    assert resumed > 1
    assert re.findall(r"epoch (\d+)/", result.stderr) == [str(epoch) for epoch in range(resumed, 21)]
    losses = [float(loss) for loss in re.findall(r" s  loss ([\d.]+)", first_epoch + result.stderr)]
    assert losses[1] < losses[0]  # a restarted run would repeat the first epoch's loss
    assert (result.returncode, result.stdout) == (0, f"{tmp_path / 'run/model.keras'}\n")


def test_transcript_longer_than_its_frames_raises(tmp_path):
    with pytest.raises(InputError, match="301 tokens do not fit"):
        train(Config.from_preset("ctc"), [Utterance(ASSETS / "check.opus", "abc" * 100)], [], tmp_path)


def test_invalid_utterances_are_skipped_only_with_skip(tmp_path, caplog):
    source = make_small_model()
    speech = ASSETS / "check.opus"
    utterances = [
        Utterance(speech, "cab"),
        Utterance(speech, "xyz"),
        Utterance(ASSETS / "an4/tokens.txt", "a"),
    ]
    config = source.config.changed({"training.epochs": 1})
    with pytest.raises(InputError, match=r"tokens\.txt"):
        train(config, utterances, [], tmp_path, source)
    with caplog.at_level("INFO", "tf_rnnt"):
        train(config, utterances, [], tmp_path, source, skip=True)
    assert "on 1 utterances" in caplog.text


def test_file_created_during_an_atomic_write_is_preserved(tmp_path):
    with pytest.raises(OSError, match="not empty"), write_atomically(tmp_path) as temporary_path:
        temporary_path.mkdir()
        (tmp_path / "notes.txt").write_text("mine")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_directory_is_restored_if_its_replacement_fails(tmp_path):
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle/tokens.txt").write_text("mine")
    with pytest.raises(FileNotFoundError), write_atomically(tmp_path / "bundle", replace_directory=True):
        pass  # nothing is written to the temporary path, so the last rename fails
    assert (tmp_path / "bundle/tokens.txt").read_text() == "mine"


@pytest.mark.parametrize("new_vocabulary", [False, True])
def test_fine_tuning(tmp_path, new_vocabulary):
    source = perturb_weights(make_small_model())
    utterances = [Utterance(ASSETS / "check.opus", "xyz" if new_vocabulary else "cab")]
    changes = {"epochs": 2, "learning_rate": 1e-4, "freeze_encoder": new_vocabulary}
    config = source.config.changed({"training": changes})
    tuned = load_model(train(config, utterances, [], tmp_path, source, new_vocabulary))

    with pytest.raises(InputError, match="differs in: --new-vocabulary;"):
        train(config, utterances, [], tmp_path, source, not new_vocabulary)

    def get_max_change(name):
        pairs = zip(getattr(source, name).get_weights(), getattr(tuned, name).get_weights(), strict=True)
        return max(abs(before - after).max() for before, after in pairs)

    assert tuned.tokenizer.pieces[2:] == list("xyz" if new_vocabulary else "abc")
    if new_vocabulary:
        assert get_max_change("encoder") == 0
        assert tuned.encoder.trainable_weights
    else:
        assert all(
            0 < get_max_change(name) < 1e-3 for name in ("encoder", "predictor", "joiner", "objective")
        )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "--train", "absent.jsonl", "--out", "run"], "absent.jsonl: No such file"),
        (["train", "--train", "a", "--out", "run", "--set", "encoder.blokcs=2"], "encoder.blokcs"),
        (["train", "--train", "a", "--out", "run", "--set", "blocks"], "KEY=VALUE"),
        (["transcribe", "--model", "absent", "a.wav"], "absent: no such"),
    ],
)
def test_invalid_arguments_print_one_line_and_write_nothing(cli, tmp_path, arguments, cause):
    result = cli(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_missing_extra_is_named(tmp_path):
    program = (
        "import sys; sys.modules['tensorflow'] = None; from tf_rnnt.cli import main; main(['quickstart'])"
    )
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert (
        result.stderr
        == 'Error: This command needs tensorflow, from the "train" extra: pip install ".[train]"\n'
    )
