import errno
import json
import subprocess
import sys
import zipfile
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_rnnt
from tests.small_models import SPEECH, make_batch, make_small_model, make_small_preset, perturb_weights
from tf_rnnt.config import AugmentConfig
from tf_rnnt.errors import InputError
from tf_rnnt.layers.base import create_zero_state
from tf_rnnt.layers.spec_augment import augment_features
from tf_rnnt.models.saving import load_model

RECORDINGS, TEXTS = [SPEECH[:9_000], SPEECH[9_000:25_000], SPEECH[:4_000]], [[1, 2, 2], [1, 4, 1, 3], []]
BATCH = make_batch(RECORDINGS, TEXTS)


def test_model_loss_equals_rnnt_loss_of_its_logits():
    model = perturb_weights(make_small_model({"loss.ctc_weight": 0}))
    audio, audio_lengths, labels, label_lengths = BATCH
    frames, frame_lengths = model.encoder(audio, audio_lengths)
    predictions, _ = model.predictor(
        np.pad(labels, [(0, 0), (1, 0)]), create_zero_state(model.predictor.state_shapes, 3)
    )
    joiner = model.joiner
    logits = joiner(
        joiner.encoder_projection(frames)[:, :, None], joiner.predictor_projection(predictions)[:, None]
    )
    np.testing.assert_allclose(
        model(BATCH), tf_rnnt.rnnt_loss(logits, labels, frame_lengths, label_lengths), 1e-5
    )


@pytest.mark.parametrize("changes", [{}, {"loss.kind": "pruned", "predictor.kind": "lstm"}])
def test_loss_does_not_depend_on_other_utterances_or_padding(changes):
    model = perturb_weights(make_small_model(changes))
    unbatched = [model(make_batch([audio], [text]))[0] for audio, text in zip(RECORDINGS, TEXTS, strict=True)]
    np.testing.assert_allclose(model(make_batch(RECORDINGS, TEXTS, padding=np.nan)), unbatched, 1e-4)


@pytest.mark.parametrize("preset", ["conformer-tiny", "ctc"])
@pytest.mark.parametrize("label", [0, 99])
def test_an_invalid_label_is_named(preset, label):
    with pytest.raises((tf.errors.InvalidArgumentError, InputError), match=f"label.*{label}"):
        make_small_preset(preset, tf_rnnt.Tokenizer.from_texts(["abc"]))(
            make_batch([SPEECH[:9_000]], [[1, label]])
        )


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
def test_plain_compile_fit_and_save(tmp_path, policy):
    keras.mixed_precision.set_global_policy(policy)
    try:
        model = make_small_model(tokenizer=tf_rnnt.Tokenizer.from_texts(["abc cab"], units="sentencepiece"))
    finally:
        keras.mixed_precision.set_global_policy("float32")
    dataset = tf.data.Dataset.from_tensors(BATCH).repeat(5)
    model.compile(optimizer="adamw")
    history = model.fit(dataset, validation_data=dataset.take(1), epochs=2, shuffle=False).history
    assert history["val_loss"][1] < history["val_loss"][0]
    model.save(tmp_path / "model.keras")
    for load in (keras.saving.load_model, load_model):
        loaded = load(tmp_path / "model.keras")
        np.testing.assert_allclose(loaded(BATCH), model(BATCH), 1e-5 if policy == "float32" else 0.05)
        assert loaded.tokenizer.encode("cab abc") == model.tokenizer.encode("cab abc")


def test_training_on_two_replicas_matches_one():
    subprocess.run([sys.executable, "-m", "tests.models.mirrored"], check=True)


def test_a_file_that_names_another_class_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.keras", "w") as archive:
        archive.writestr("config.json", json.dumps({"class_name": "Lambda", "registered_name": None}))
    with pytest.raises(InputError, match=r"other\.keras: it contains a Lambda"):
        load_model(tmp_path / "other.keras")


def test_a_full_disk_is_not_reported_as_a_damaged_file(tmp_path, monkeypatch):
    make_small_model().save(tmp_path / "model.keras")
    monkeypatch.setattr(zipfile.ZipFile, "extract", mock.Mock(side_effect=OSError(errno.ENOSPC, "full")))
    with pytest.raises(InputError, match="no space to unpack"):
        load_model(tmp_path / "model.keras")


def test_feature_augmentation_scales_with_strength():
    keras.utils.set_random_seed(0)
    features, lengths = tf.random.normal([16, 300, 80]), tf.fill([16], 32_000)
    np.testing.assert_allclose(augment_features(features, lengths, AugmentConfig(), 0.0), features, atol=1e-6)
    masked = augment_features(features, lengths, AugmentConfig(), 1.0).numpy() == 0
    assert 0 < masked.all(axis=1).sum(axis=1).max() <= 2 * 15
    assert 0 < masked.all(axis=2).sum(axis=1).max() <= 2 * 12
    assert not masked.all(axis=2)[:, 200:].any()
