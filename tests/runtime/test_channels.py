"""The choice of an audio track and of a channel, and the mix of channels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.media import RATE, Track, find_beeps, make_beeps, write_media, write_wav
from tf_rnnt.audio.reading import read_audio, read_blocks, resample
from tf_rnnt.audio.samples import MonoResampler, convert_to_mono
from tf_rnnt.errors import InputError

FIRST, SECOND = make_beeps([0.5], 3), make_beeps([2.0], 3)
NOISE = np.random.default_rng(1).normal(0, 0.1, (2 * RATE, 4)).astype(np.float32)


@pytest.mark.parametrize("suffix", ["mka", "mkv", "mp4"])
def test_the_default_track_is_read_unless_another_is_chosen(tmp_path, caplog, suffix):
    path = write_media(tmp_path / f"a.{suffix}", FIRST, Track(SECOND, is_default=True))
    assert find_beeps(read_blocks(path, log_notices=True)) == pytest.approx([2.0], abs=0.05)
    assert find_beeps(read_blocks(path, track=1, log_notices=True)) == pytest.approx([0.5], abs=0.05)
    assert caplog.messages == [f"{path}: using audio track 2 of 2; --audio-track chooses another"]
    for track in (0, 3):
        with pytest.raises(InputError, match=f"no audio track {track}; the file has 2"):
            next(read_blocks(path, track=track))


def test_one_channel_is_selected(tmp_path):
    path = write_wav(tmp_path / "a.wav", NOISE)
    for channel in (1, 4):
        samples = np.concatenate([*read_blocks(path, 1.0, channel=channel)])
        np.testing.assert_allclose(samples, NOISE[RATE:, channel - 1], atol=2e-5)
    with pytest.raises(InputError, match=r"a\.wav: there is no channel 5; the audio has 4"):
        next(read_blocks(path, channel=5))
    with pytest.raises(InputError, match="a number from 1, not 0"):
        next(read_blocks(path, channel=0))


@pytest.mark.parametrize("gains", [(1, -1), (-0.6, 1), (1, -1, 1, -1), (1, -1, 0)])
def test_channels_that_cancel_keep_their_signal(tmp_path, gains):
    channels = NOISE[:, :1] * np.float32(gains) + 0.02 * NOISE[::-1, : len(gains)]
    for mixed in (convert_to_mono(channels), read_audio(write_wav(tmp_path / "a.wav", channels))):
        assert abs(np.corrcoef(mixed, NOISE[:, 0])[0, 1]) > 0.99
        assert mixed.std() > 0.045


def test_polarity_may_change_within_a_recording():
    signal = NOISE.T.ravel()
    polarity = np.repeat(np.float32([1, -1, 1, -1]), 2 * RATE)
    mixed = convert_to_mono(np.stack([signal, signal * polarity], axis=1))
    assert np.isclose(np.abs(mixed), np.abs(signal)).reshape(4, -1)[:, RATE:].all()


def test_unrelated_channels_and_opposite_dc_offsets_are_averaged():
    channels = NOISE[:, :2] + np.float32([0.4, -0.4])
    np.testing.assert_allclose(convert_to_mono(channels), channels.mean(axis=1), atol=1e-7)


@given(st.sampled_from([8_000, 16_000, 44_100]), st.lists(st.integers(0, 2 * RATE), max_size=8))
def test_the_mix_does_not_depend_on_block_sizes(rate, split_indices):
    channels = np.stack(
        [NOISE[:, 0], np.where(np.arange(2 * RATE) < 3000, NOISE[:, 1], -NOISE[:, 0])], axis=1
    )
    resampler = MonoResampler()
    blocks = [resampler.convert(block, rate) for block in np.split(channels, sorted(split_indices))]
    np.testing.assert_array_equal(np.concatenate([*blocks, resampler.flush()]), resample(channels, rate))
