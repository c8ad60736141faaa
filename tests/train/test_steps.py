"""The training step: gradient accumulation, mixed precision, and non-finite values."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_rnnt
from tests.small_models import SPEECH, make_batch
from tests.train import toy
from tf_rnnt.config import TrainingConfig
from tf_rnnt.convert.export import export
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.errors import InputError
from tf_rnnt.models.fitting import get_inner_optimizer, use_precision
from tf_rnnt.train import checkpoint_callback, hardware, run
from tf_rnnt.train.optimizer import FusedAdamW, make_optimizer

BATCH = make_batch([SPEECH[:9_000], SPEECH[9_000:21_000], SPEECH[:4_000]], [[1, 2], [1, 4, 1, 3], [2]])


def fit_batch(model, batch):
    history = model.fit(tf.data.Dataset.from_tensors(batch).repeat(2), shuffle=False, verbose=0).history
    return history["loss"][0]


@pytest.mark.parametrize("momentum", [0.0, 0.8])
def test_fused_optimizer_matches_keras_adamw(momentum):
    def train_weights(optimizer):
        rng = np.random.default_rng(0)
        weights = [
            keras.Variable(rng.normal(size=(3, 2)), dtype="float32", name=n) for n in ("kernel", "bias")
        ]
        for _ in range(6):
            optimizer.apply([tf.constant(rng.normal(size=(3, 2)), tf.float32) for _ in weights], weights)
        optimizer.finalize_variable_values(weights)
        return np.concatenate([np.ravel(variable) for variable in (*weights, *optimizer.variables)])

    schedule = keras.optimizers.schedules.CosineDecay(0.1, 10)
    reference = keras.optimizers.AdamW(
        schedule, 0.3, beta_2=0.98, use_ema=momentum > 0, ema_momentum=momentum
    )
    reference.exclude_from_weight_decay(var_names=["bias"])
    fused = FusedAdamW.from_config(FusedAdamW(schedule, 0.3, momentum).get_config())
    np.testing.assert_allclose(train_weights(fused), train_weights(reference), rtol=1e-5, atol=1e-6)


def test_plain_fit_traces_its_step_once(monkeypatch):
    model, traces = toy.create_dense_model(), []
    step = model.train_step
    monkeypatch.setattr(model, "train_step", lambda batch: traces.append(1) or step(batch))
    model.compile("sgd")
    fit_batch(model, BATCH)
    assert len(traces) == 1


@pytest.mark.parametrize("shape", [(1, 900), (1, 5, 8)], ids=["audio", "a frozen encoder's frames"])
def test_empty_shard_does_not_change_the_loss(shape):
    model = toy.create_dense_model(toy.RNNT)
    model.compile("sgd")
    batch = tf.ones(shape), tf.constant([shape[1]]), tf.constant([[1, 2]]), tf.constant([2])
    loss = model.test_step(batch)["loss"]
    assert model.test_step(tuple(part[:0] for part in batch))["loss"] == loss
    # The batch that `tf.distribute` gives a replica after the end of a dataset has no time axis either.
    assert model.test_step((batch[0][:0, :0], batch[1][:0], batch[2][:0, :0], batch[3][:0]))["loss"] == loss


def test_accumulated_gradients_equal_those_of_the_full_batch():
    def train_weights(parts):
        model = toy.create_dense_model(toy.CTC.changed({"training.accumulation_steps": parts}))
        model.compile(keras.optimizers.SGD(0.1))  # Adam would hide a wrong scale
        return [fit_batch(model, BATCH), *model.get_weights()]

    for accumulated, expected in zip(train_weights(2), train_weights(1), strict=True):
        np.testing.assert_allclose(accumulated, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
def test_non_finite_step_changes_no_state(policy):
    with use_precision(policy):
        model = toy.create_dense_model()
    optimizer = make_optimizer(TrainingConfig(), 100)
    is_scaled = policy == "mixed_float16"
    model.compile(keras.optimizers.LossScaleOptimizer(optimizer, 64.0) if is_scaled else optimizer)

    def get_state():
        return np.concatenate(
            [
                np.ravel(variable)
                for variable in (*model.weights, *get_inner_optimizer(model.optimizer).variables)
            ]
        )

    assert np.isfinite(fit_batch(model, BATCH))
    before, non_finite_audio = get_state(), BATCH[0].copy()
    non_finite_audio[1, 5_000] = np.inf
    assert np.isnan(fit_batch(model, (non_finite_audio, *BATCH[1:])))
    np.testing.assert_array_equal(get_state(), before)
    assert not is_scaled or model.optimizer.dynamic_scale.numpy() == 16
    assert np.isfinite(fit_batch(model, BATCH))
    assert optimizer.iterations.numpy() == 4


def test_skipped_steps_are_counted_and_stop_a_run_if_they_persist(tmp_path, monkeypatch, caplog):
    manifest, step = toy.write_corpus(tmp_path / "corpus"), toy.DenseEncoder.step

    def step_with_overflow(self, samples, *arguments):  # only on the longest utterance
        return step(self, samples / tf.cast(tf.shape(samples)[1] < 11_400, tf.float32), *arguments)

    monkeypatch.setattr(toy.DenseEncoder, "step", step_with_overflow)
    config = toy.CTC.changed({"augment": {"speed": 0, "trim_probability": 0, "join_probability": 0}})
    toy.train(manifest, tmp_path / "seldom", config)
    assert "Steps skipped for a non-finite loss: 3 of 18" in caplog.text
    assert np.isfinite(toy.load_weights(tmp_path / "seldom")).all()

    monkeypatch.setattr(toy.DenseEncoder, "step", lambda self, samples, *rest: step(self, samples / 0, *rest))
    monkeypatch.setattr(checkpoint_callback, "MAX_CONSECUTIVE_SKIPS", 8)
    with pytest.raises(InputError, match="8 consecutive steps had no finite loss"):
        toy.train(manifest, tmp_path / "always")
    assert not (tmp_path / "always/model.keras").exists()


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_gives_a_float32_model_that_exports(tmp_path, caplog, capsys, policy):
    utterances = read_corpus(toy.write_corpus(tmp_path / "corpus"))
    config = toy.RNNT.changed({"training": {"precision": policy, "learning_rate": 5e-3}})
    with caplog.at_level("INFO", "tf_rnnt"):
        path = run.train(config, utterances, utterances[:2], tmp_path / "run")
    assert f"in {policy}" in caplog.text
    losses = [
        float(line.split("validation loss")[1].split()[0]) for line in capsys.readouterr().err.splitlines()
    ]
    assert losses[-1] < 0.8 * losses[0]
    model = tf_rnnt.load_model(path)
    assert {layer.dtype_policy.name for layer in model._flatten_layers()} == {"float32"}
    if policy == "mixed_float16":  # one export suffices, since both files have the same structure
        export(model, tmp_path / "bundle")


@pytest.mark.parametrize(
    ("capabilities", "policy"),
    [([], "float32"), ([(8, 0), (9, 0)], "mixed_bfloat16"), ([(8, 6), (7, 5)], "mixed_float16")],
)
def test_oldest_gpu_determines_the_precision(monkeypatch, capabilities, policy):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: capabilities)
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda capability: {"compute_capability": capability}
    )
    assert hardware.resolve_precision(TrainingConfig()) == policy
