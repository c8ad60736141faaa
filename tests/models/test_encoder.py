import numpy as np
import pytest
import tensorflow as tf

from tests.small_models import SPEECH, make_batch, make_small_model, perturb_weights
from tf_rnnt.errors import InputError
from tf_rnnt.layers.attention import ChunkedAttentionWindow
from tf_rnnt.layers.base import create_zero_state
from tf_rnnt.layers.log_mel import LogMel
from tf_rnnt.layers.mel_filters import create_slaney_filters


def test_log_mel_matches_a_reference_stft():
    samples = SPEECH[:16_000].astype(np.float64)
    padded = np.pad(np.append(samples[0], samples[1:] - 0.97 * samples[:-1]), 256)
    window = np.pad(np.hanning(400), 56)
    power = [np.abs(np.fft.rfft(padded[160 * t : 160 * t + 512] * window)) ** 2 for t in range(99)]
    layer = LogMel(80)
    state = create_zero_state(layer.state_shapes, 1)
    features = layer(tf.constant(SPEECH[None, :16_000]), state)[0].numpy()[0]
    assert not features[0].any()
    np.testing.assert_allclose(features[1:], np.log(power @ create_slaney_filters(80) + 2.0**-24), atol=2e-3)


def test_feature_statistics_are_the_same_from_int16_and_need_some_audio():
    samples, layers = np.int16(SPEECH * 30_000), [LogMel(80), LogMel(80)]
    layers[0].adapt([samples])
    layers[1].adapt([samples / 32768])
    np.testing.assert_allclose(layers[0].get_weights(), layers[1].get_weights(), atol=1e-5)
    with pytest.raises(InputError, match="no audio"):
        layers[0].adapt([])


def test_a_tail_must_cover_the_look_ahead():
    encoder = make_small_model().encoder
    encoder.look_ahead_frames = 7  # 280 ms, and the tail is 240
    with pytest.raises(InputError, match="must cover"):
        encoder.check_sizes()


def test_mel_filters_have_unit_area_and_rise_in_frequency():
    filters = create_slaney_filters(80)
    np.testing.assert_allclose(filters.sum(axis=0)[40:] * 16_000 / 512, 1, atol=0.05)
    assert (np.diff(filters.argmax(axis=0)) > 0).all()


def test_position_scores_are_indexed_by_distance():
    chunk, left, frames = 3, 6, 9
    window = ChunkedAttentionWindow(chunk, left, 4)
    distances = left + chunk - 1.0 - np.arange(left + frames + chunk)
    key_scores = window.shift_relative(
        tf.constant(np.broadcast_to(distances, (1, 1, frames, len(distances))))
    )[0, 0]
    visible = window.create_mask(tf.ones([1, left]), frames)[0][0, 0].numpy() == 0
    query, key = np.indices(visible.shape)
    assert (visible.sum(axis=1) == left + chunk).all()
    np.testing.assert_array_equal(key_scores.numpy()[visible], (left + query - key)[visible])


@pytest.mark.parametrize("subsampling", [4, 8])
def test_frames_do_not_depend_on_other_utterances_or_padding(subsampling):
    encoder = perturb_weights(make_small_model({"encoder.subsampling": subsampling})).encoder
    recordings = [SPEECH[:7_001], SPEECH[:30_000], SPEECH[:0]]
    batched, lengths = encoder(*make_batch(recordings, [[1]] * 3, padding=np.nan)[:2])
    for row, samples in enumerate(recordings):
        unbatched, _ = encoder(samples[None], np.int32([len(samples)]))
        np.testing.assert_allclose(batched[row, : lengths[row]], unbatched[0], atol=1e-4)


@pytest.mark.parametrize(("subsampling", "bins"), [(4, 80), (8, 23)])
def test_training_and_inference_frames_match(subsampling, bins):
    encoder = perturb_weights(
        make_small_model({"encoder": {"subsampling": subsampling, "mel_bins": bins}})
    ).encoder
    batch = make_batch([SPEECH[:7_001], SPEECH[:20_000]], [[1]] * 2)[:2]
    np.testing.assert_allclose(encoder(*batch, training=True)[0], encoder(*batch)[0], atol=1e-4)


@pytest.mark.parametrize("length", [-1, 4_001])
def test_a_length_outside_the_audio_is_named(length):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"(?s)audio_lengths.*{length}"):
        make_small_model().encoder(SPEECH[None, :4_000], np.int32([length]))
