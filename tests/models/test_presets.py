"""Every type of model must train, reload, export, and decode identically from its bundle."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_rnnt
from tests.small_models import make_batch, make_small_model, make_small_preset
from tf_rnnt.config import TrainingConfig, list_presets
from tf_rnnt.convert.export import export
from tf_rnnt.errors import InputError
from tf_rnnt.models.fine_tuning import create_fine_tuner
from tf_rnnt.models.saving import load_model, save_model
from tf_rnnt.train.optimizer import make_optimizer

FREQUENCIES = {"a": 400, "b": 1200, "c": 3000}
TOKENIZER = tf_rnnt.Tokenizer.from_texts(["abc"])
NO_AUGMENTATION = {
    "augment": {"warp": 0, "equalizer_db": 0, "frequency_masks": 0, "time_masks_per_second": 0}
}
# At reduced size these presets resemble conformer-tiny, so they cover the other losses.
LOSSES = {"conformer-small": {"loss.topology": "monotonic"}, "conformer-large": {"loss.kind": "pruned"}}
TEXTS = ["a", "b", "c", "ab", "ca", "bc", "cb", "ac", "bac", "cba"]


def synthesize_tones(text):
    """The toy task: a tone for each letter."""
    rng = np.random.default_rng(list(text.encode()))
    tones = [np.sin(2 * np.pi * FREQUENCIES[letter] * np.arange(1_600) / 16_000) for letter in text]
    samples = np.concatenate([np.pad(0.2 * tone, (rng.integers(300, 2_500), 300)) for tone in tones])
    return (samples + rng.normal(0, 0.01, len(samples))).astype(np.float32)


@keras.saving.register_keras_serializable("tests")
class AmplitudeEncoder(tf_rnnt.Encoder):
    """A custom encoder: the amplitudes of a few frequencies, in this frame and the previous one."""

    def __init__(self, width, **kwargs):
        super().__init__(**kwargs)
        self.width, self.frame_samples, self.chunk_samples, self.tail_samples = width, 640, 1280, 640
        self.state_shapes = {"last": (1, 6)}
        self.dense = keras.layers.Dense(width, "relu")
        self.dense.build((None, 12))
        angles = 2 * np.pi * np.outer(np.arange(640) / 16_000, [*FREQUENCIES.values()])
        self.basis = np.float32(np.hstack([np.sin(angles), np.cos(angles)]) / 20)

    def step(self, samples, state, training=False, augment=None):
        amplitudes = tf.abs(tf.reshape(samples, [tf.shape(samples)[0], -1, 640]) @ self.basis)
        with_cache = tf.concat([state["last"], amplitudes], axis=1)
        return self.dense(tf.concat([with_cache[:, :-1], amplitudes], axis=-1)), {"last": with_cache[:, -1:]}

    def get_config(self):
        return {"width": self.width}


def create_model(name):
    if name == "custom encoder":
        return tf_rnnt.Transducer(make_small_model(NO_AUGMENTATION).config, TOKENIZER, AmplitudeEncoder(32))
    return make_small_preset(name, TOKENIZER, NO_AUGMENTATION | LOSSES.get(name, {}))


@pytest.mark.parametrize("name", [*list_presets(), "custom encoder"])
def test_it_learns_reloads_exports_and_decodes(tmp_path, name):
    model, recordings = create_model(name), [synthesize_tones(text) for text in TEXTS]
    model.adapt(recordings)
    model.compile(make_optimizer(TrainingConfig(learning_rate=8e-3), 240))
    batch = make_batch(recordings, [TOKENIZER.encode(text) for text in TEXTS])
    model.fit(tf.data.Dataset.from_tensors(batch).repeat(240), shuffle=False, verbose=0)

    save_model(model, tmp_path / "model.keras")
    export(load_model(tmp_path / "model.keras"), tmp_path / "bundle")
    for path, beam in [("model.keras", None), ("bundle", None), ("bundle", 4)]:
        recognizer = tf_rnnt.Recognizer(tmp_path / path, beam=beam)
        assert [recognizer.transcribe(samples).text for samples in recordings] == TEXTS

    stream = recognizer.stream()
    assert bool(stream.accept(np.pad(recordings[0], (0, 16_000))).text) == model.encoder.streaming


def test_a_bidirectional_encoder_ignores_other_utterances_in_the_batch():
    encoder = make_small_preset("graves-2013", TOKENIZER).encoder
    recordings = [synthesize_tones("ab"), synthesize_tones("abc" * 5)]
    batched, lengths = encoder(*make_batch(recordings, [[1]] * 2, padding=np.nan)[:2], training=True)
    for row, samples in enumerate(recordings):
        unbatched, _ = encoder(samples[None], np.int32([len(samples)]))
        np.testing.assert_allclose(batched[row, : lengths[row]], unbatched[0], atol=1e-4)


def test_a_custom_encoder_can_be_fine_tuned():
    source = create_model("custom encoder")
    np.testing.assert_array_equal(
        create_fine_tuner(source).create_model(source.config).encoder.dense.kernel,
        source.encoder.dense.kernel,
    )


@pytest.mark.parametrize("state_name", ["length", "tokens"])
def test_a_custom_state_may_have_the_name_of_an_int32_input(tmp_path, state_name):
    class RenamedStateEncoder(AmplitudeEncoder):
        def step(self, samples, state, training=False, augment=None):
            frames, next_state = super().step(samples, {"last": state[state_name]})
            return frames, {state_name: next_state["last"]}

    encoder = RenamedStateEncoder(32)
    encoder.state_shapes = {state_name: (1, 6)}
    model = tf_rnnt.Transducer(make_small_model().config, TOKENIZER, encoder)
    assert export(model, tmp_path / "bundle", "none")["encoder"] < 1e-4


def test_an_encoder_class_is_never_imported_for_a_file():
    config = create_model("custom encoder").get_config()
    config["encoder"] |= {"module": "os", "class_name": "getcwd", "registered_name": "getcwd"}
    with pytest.raises(InputError, match="import and register"):
        tf_rnnt.Transducer.from_config(config)
