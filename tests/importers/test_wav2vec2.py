"""wav2vec 2.0, against logits that transformers gave for two tiny models."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tests.small_models import SPEECH, make_batch
from tf_rnnt import Recognizer
from tf_rnnt.convert.export import export
from tf_rnnt.data.corpus import Utterance
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.importers.checkpoint import import_model
from tf_rnnt.layers.base import create_zero_state
from tf_rnnt.models.fine_tuning import create_fine_tuner
from tf_rnnt.models.fitting import use_precision
from tf_rnnt.models.saving import load_model
from tf_rnnt.models.step_functions import create_inference_model
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.train import frozen
from tf_rnnt.train.run import train

TOKEN_IDS = [5, 0, 1, 2, 3]  # the fixtures' blank, letters and word end
SHORT_CONTEXT = {"chunk_ms": 200, "other_chunks_ms": [], "look_ahead_ms": 300, "left_context_ms": 400}


def copy_with_encoder_settings(model, settings):
    changed = model.create_variant(model.config.changed({"encoder": settings}), model.tokenizer)
    changed.set_weights(model.get_weights())
    return changed


def encode_stream(inference_model, samples):
    stream = FrameStream(inference_model)
    return stream.encode_all([samples])


@pytest.fixture
def directory(fixture_directory, tmp_path):
    return shutil.copytree(fixture_directory / "wav2vec2-group", tmp_path / "checkpoint")


@pytest.fixture
def source(import_fixture):
    return import_fixture("wav2vec2-group")


def edit_weights(directory, edit):
    path = directory / "model.safetensors"
    safetensors.numpy.save_file(edit(safetensors.numpy.load_file(path)), path)


@pytest.mark.parametrize("variant", ["group", "layer"])
def test_full_context_logits_match_transformers(fixture_directory, import_fixture, variant):
    model = copy_with_encoder_settings(import_fixture(f"wav2vec2-{variant}"), {"look_ahead_ms": 0})
    speech = np.load(fixture_directory / "speech.npy")[None, :16_080] / np.float32(32768)
    start = create_zero_state(model.encoder.state_shapes, 1) | {"overlap": speech[:, :80]}
    frames, _ = model.encoder.step(speech[:, 80:], start)
    expected = np.load(fixture_directory / f"wav2vec2-{variant}/logits.npy")[:, TOKEN_IDS]
    np.testing.assert_allclose(model.joiner.encoder_projection(frames)[0], expected, atol=1e-4)
    assert model.tokenizer.pieces[1:] == ["a", "b", "c", "▁"]
    assert model.tokenizer.encode("Ab c") == [1, 2, 4, 3, 4]


@pytest.mark.parametrize("variant", ["group", "layer"])
def test_streaming_bundle_matches_a_padded_batch(import_fixture, tmp_path, variant):
    model = copy_with_encoder_settings(import_fixture(f"wav2vec2-{variant}"), SHORT_CONTEXT)
    export(model, tmp_path / "bundle", "none")
    recordings = [SPEECH[:9_001], SPEECH[5_000:40_000]]
    frames, counts = model.encoder(*make_batch(recordings, [[1]] * 2, padding=np.nan)[:2])
    for row, samples in enumerate(recordings):
        expected = model.joiner.encoder_projection(frames)[row, : counts[row]]
        np.testing.assert_allclose(
            encode_stream(Recognizer(tmp_path / "bundle").steps, samples), expected, atol=1e-3
        )


def test_empty_cache_stays_masked_under_very_low_scores(source, directory):
    """A key's bias moves all of a query's scores alike, so it cannot matter."""
    expected = encode_stream(create_inference_model(source), SPEECH)
    name = "wav2vec2.encoder.layers.1.attention.k_proj.bias"
    edit_weights(directory, lambda weights: weights | {name: weights[name] + 100_000})
    np.testing.assert_allclose(
        encode_stream(create_inference_model(import_model(directory)), SPEECH), expected, atol=0.05
    )


def test_a_frame_depends_on_its_look_ahead_and_no_later_audio(source):
    inference_model = create_inference_model(copy_with_encoder_settings(source, SHORT_CONTEXT))
    sample_count = 16_000  # the end of the fifth step, which gives frames 25 to 34
    is_equal = np.isclose(
        encode_stream(inference_model, SPEECH)[:45],
        encode_stream(inference_model, SPEECH[:sample_count])[:45],
    ).all(axis=1)
    assert is_equal.tolist() == [True] * 35 + [False] * 10


def test_loud_noise_outside_the_context_has_no_effect(source):
    inference_model = create_inference_model(
        copy_with_encoder_settings(source, SHORT_CONTEXT | {"statistics_ms": 600})
    )
    noise = np.random.default_rng(0).uniform(-1, 1, 16_000).astype(np.float32)
    after_noise, after_silence = (
        encode_stream(inference_model, np.concatenate([start, SPEECH])) for start in (noise, 0 * noise)
    )
    np.testing.assert_allclose(after_noise[-20:], after_silence[-20:], atol=1e-4)


def test_new_transducer_head_emits_the_tokens_of_the_ctc_head(directory):
    source = import_model(directory)
    head = source.joiner.encoder_projection
    logits = encode_stream(create_inference_model(source), SPEECH)
    # Centred, so that every token is the argmax of some frames; sharp, as a trained model is.
    head.set_weights([head.kernel * 1000, (head.bias - logits.mean(axis=0)) * 1000])
    source.encoder.ctc_head.set_weights(head.get_weights())
    model = create_fine_tuner(source).create_model(create_fine_tuner(source).get_default_config(frozen=True))
    assert model.config.loss.topology == "monotonic"

    def decode_tokens(inference_model):
        search = GreedySearch(inference_model)
        search.advance(encode_stream(inference_model, SPEECH))
        return [(emission.token, emission.frame) for emission in search.emissions]

    expected = decode_tokens(create_inference_model(source))
    assert len(expected) > 20
    assert decode_tokens(create_inference_model(model)) == expected


@pytest.mark.parametrize("freeze", [True, False])
def test_fine_tuning_trains_a_transducer_head(source, tmp_path, monkeypatch, freeze):
    encode_calls, encode = [], frozen._encode_recordings
    monkeypatch.setattr(
        frozen, "_encode_recordings", lambda *arguments: encode_calls.append(1) or encode(*arguments)
    )
    config = (
        create_fine_tuner(source)
        .get_default_config(freeze)
        .changed({"training.epochs": 3, "encoder.dropout": 0})
    )
    utterances = [Utterance(ASSETS / "check.opus", "cab")]
    (tmp_path / "run").mkdir()
    (tmp_path / "run/frames-user.npy").touch()
    tuned = load_model(train(config, utterances, [], tmp_path / "run", source))

    before, after = (model.encoder.blocks[0].expand.kernel.numpy() for model in (source, tuned))
    assert np.array_equal(before, after) == freeze
    assert len(encode_calls) == freeze
    assert [path.name for path in tmp_path.glob("run/*.npy")] == ["frames-user.npy"]
    batch = tuple(map(tf.constant, make_batch([SPEECH], [source.tokenizer.encode("cab")])))
    assert tuned(batch) < create_fine_tuner(source).create_model(config)(batch)


@pytest.mark.parametrize(("variant", "policy"), [("group", "mixed_float16"), ("layer", "mixed_bfloat16")])
def test_in_mixed_precision_the_loss_and_gradient_stay_close(import_fixture, variant, policy):
    source, results = import_fixture(f"wav2vec2-{variant}"), []
    batch = tuple(map(tf.constant, make_batch([SPEECH[:20_000]], [source.tokenizer.encode("cab")])))
    for precision in ("float32", policy):
        with use_precision(precision):
            model = create_fine_tuner(source).create_model(
                create_fine_tuner(source).get_default_config(frozen=False)
            )
        with tf.GradientTape() as tape:
            loss = model(batch)
        results.append((loss, tape.gradient(loss, model.encoder.projection.kernel.value).numpy().ravel()))
    (exact_loss, exact_gradient), (loss, gradient) = results
    np.testing.assert_allclose(loss, exact_loss, rtol=0.05)
    assert np.corrcoef(gradient, exact_gradient)[0, 1] > 0.9


def test_int8_leaves_a_head_with_ctc_hints_in_float(source, tmp_path):
    model = create_fine_tuner(source).create_model(create_fine_tuner(source).get_default_config(frozen=True))
    kernel = model.joiner.output_projection.kernel
    kernel.assign_add(np.random.default_rng(0).normal(0, 1e-3, kernel.shape))
    errors = export(model, tmp_path / "bundle")
    assert max(errors["predictor"], errors["joiner"]) < 1e-5
    graph = Interpreter(str(tmp_path / "bundle/encoder.tflite"))
    quantized = [tensor["shape"] for tensor in graph.get_tensor_details() if tensor["dtype"] == np.int8]
    assert not any(model.joiner.width in shape for shape in quantized)


def test_two_imports_are_equal_so_a_run_can_resume(source, directory):
    """Also from shards, and beside another file of weights."""
    weights = safetensors.numpy.load_file(directory / "model.safetensors")
    (directory / "model.safetensors").unlink()
    for index in range(2):
        shard = dict(list(weights.items())[index::2])
        safetensors.numpy.save_file(shard, directory / f"model-0000{index + 1}-of-00002.safetensors")
    doubled = {name: 2 * tensor for name, tensor in weights.items()}
    safetensors.numpy.save_file(doubled, directory / "model_old.safetensors")
    for first, second in zip(source.get_weights(), import_model(directory).get_weights(), strict=True):
        np.testing.assert_array_equal(first, second)


def test_start_token_is_detected_as_blank(directory):
    (directory / "vocab.json").write_text(json.dumps({"<s>": 0, "[PAD]": 5, "İ": 6, "ß": 1, "C": 2, "\n": 3}))
    (directory / "special_tokens_map.json").write_text(json.dumps({"pad_token": {"content": "[PAD]"}}))
    edit_weights(directory, lambda weights: weights | {"lm_head.bias": np.float32([99, 1, 2, 3, 4, 5, 6, 7])})
    model = import_model(directory)
    assert model.joiner.encoder_projection.bias.numpy().tolist() == [99, 1, 2, 3, 6]
    assert model.tokenizer.encode("İßc") == [4, 1, 2, 3]


def test_headless_encoder_must_be_trained_before_export(directory, tmp_path):
    edit_weights(
        directory, lambda weights: {name: tensor for name, tensor in weights.items() if "lm_head" not in name}
    )
    source = import_model(directory)
    with pytest.raises(InputError, match="only an encoder"):
        export(source, tmp_path / "bundle")
    config = create_fine_tuner(source).get_default_config(frozen=True).changed({"training.epochs": 1})
    tuned = load_model(train(config, [Utterance(ASSETS / "check.opus", "ŵy")], [], tmp_path / "run", source))
    assert tuned.tokenizer.pieces[1:] == ["▁", "y", "ŵ"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "whisper"}, "`model_type` is 'whisper'"),
        ({"add_adapter": True}, "`add_adapter`"),
        ({"conv_stride": [5, 2, 2, 2, 2, 2, 1]}, "`conv_stride`"),
        ({"hidden_act": "relu"}, "`hidden_act`"),
        ({"num_hidden_layers": 3}, "lack encoder.layers.2"),
        ({"num_hidden_layers": 1}, "contain encoder.layers.1"),
        ({"hidden_size": 8192}, "settings imply"),
    ],
)
def test_unsupported_setting_is_refused_by_name(directory, settings, message):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    with pytest.raises(InputError, match=f"checkpoint: .*{message}"):
        import_model(directory)


@pytest.mark.parametrize("name", ["config.json", "vocab.json", "model.safetensors"])
def test_truncated_file_is_named(directory, name):
    (directory / name).write_bytes((directory / name).read_bytes()[:-20])
    with pytest.raises(InputError, match=name):
        import_model(directory)
