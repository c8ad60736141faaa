"""wav2vec 2.0 resets its context in a pause, even without a reliable CTC head."""

import numpy as np
import pytest

from tests.small_models import SPEECH
from tf_rnnt import Tokenizer
from tf_rnnt.layers.base import create_zero_state
from tf_rnnt.models.fine_tuning import create_fine_tuner

NOISE = np.random.default_rng(0).normal(0, 0.01, 48_000).astype(np.float32)
PAUSES = {"silence": 0 * NOISE, "hiss": NOISE, "rumble": np.cumsum(NOISE) / 10}
LOOK_AHEAD_FRAMES = 25


def count_context_frames(encoder, samples):
    """Count the frames to which the step after `samples` may attend."""
    state = create_zero_state(encoder.state_shapes, 1)
    for chunk in samples.reshape(-1, 1, encoder.chunk_samples):
        _, state = encoder.step(chunk, state)
    return int(np.sum(state["filled"]))


@pytest.fixture(scope="module")
def headless_encoder(import_fixture):
    source = import_fixture("wav2vec2-group")
    return source.create_variant(source.config.changed({"encoder.ctc_tokens": 0}), source.tokenizer).encoder


@pytest.mark.parametrize("name", PAUSES)
def test_a_pause_resets_an_encoder_without_a_ctc_head(headless_encoder, name):
    samples = np.concatenate([SPEECH[:16_000], PAUSES[name]])
    assert count_context_frames(headless_encoder, samples) == LOOK_AHEAD_FRAMES


def test_noisy_speech_with_a_short_pause_resets_nothing(headless_encoder):
    samples = np.concatenate([SPEECH[:16_000], np.zeros(16_000, np.float32), SPEECH[16_000:32_000]])
    assert count_context_frames(headless_encoder, samples + NOISE) == 150


@pytest.mark.parametrize(("frozen", "expected"), [(True, LOOK_AHEAD_FRAMES), (False, 150)])
def test_a_stale_ctc_head_cannot_reset_the_context(import_fixture, frozen, expected):
    original = import_fixture("wav2vec2-group")
    source = create_fine_tuner(original).create_model(
        original.config.changed({"training.freeze_encoder": True})
    )
    source.encoder.ctc_head.bias.assign([100, 0, 0, 0, 0])  # it scores all speech as blank
    config = create_fine_tuner(source).get_default_config(frozen, new_vocabulary=True)
    model = create_fine_tuner(source).create_model(config, Tokenizer.from_texts(["xyz"]))
    assert count_context_frames(model.encoder, SPEECH[:48_000]) == expected
