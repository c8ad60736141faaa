import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_rnnt.audio.reading import read_audio, read_blocks, resample
from tf_rnnt.audio.samples import MonoResampler, convert_to_mono
from tf_rnnt.errors import InputError


def create_tone(rate, seconds=1.0):
    return (0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)).astype(np.float32)


def write_wav(path, channels, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(np.stack(channels, axis=1) * 32768).astype(np.int16).tobytes())
    return path


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 48_000])
def test_a_resampled_tone_is_the_same_tone(rate):
    np.testing.assert_allclose(
        resample(create_tone(rate), rate)[100:-100], create_tone(16_000)[100:-100], atol=1e-3
    )


@given(st.sampled_from([8_000, 16_000, 44_100]), st.lists(st.integers(0, 4_000), max_size=8))
def test_resampling_does_not_depend_on_block_sizes(rate, split_indices):
    samples, resampler = create_tone(rate, 0.5), MonoResampler()
    blocks = [resampler.convert(block, rate) for block in np.split(samples, sorted(split_indices))]
    np.testing.assert_array_equal(np.concatenate([*blocks, resampler.flush()]), resample(samples, rate))


def test_the_sample_rate_may_change_within_a_stream():
    resampler = MonoResampler()
    blocks = [resampler.convert(create_tone(rate), rate) for rate in (8_000, 16_000, 48_000)]
    assert len(np.concatenate([*blocks, resampler.flush()])) == 3 * 16_000


@pytest.mark.parametrize("channels", [2, 6, 10])
def test_channels_are_averaged(tmp_path, channels):
    path = write_wav(tmp_path / "a.wav", [create_tone(16_000), *[np.zeros(16_000)] * (channels - 1)], 16_000)
    np.testing.assert_allclose(read_audio(path), create_tone(16_000) / channels, atol=1e-4)


@pytest.mark.parametrize("offset", [0.25, 1.0, 2.345])
def test_an_offset_is_sample_accurate(tmp_path, offset):
    path = write_wav(tmp_path / "a.wav", [np.random.default_rng(0).uniform(-0.5, 0.5, 64_000)], 16_000)
    rest = np.concatenate(list(read_blocks(path, offset)))
    np.testing.assert_array_equal(rest, read_audio(path)[round(offset * 16_000) :])


@pytest.mark.parametrize("rate", [48_000.0, np.int64(48_000), np.float32(48_000)])
def test_a_rate_may_be_an_integer_of_any_numeric_type(rate):
    np.testing.assert_array_equal(resample(create_tone(48_000), rate), resample(create_tone(48_000), 48_000))


@pytest.mark.parametrize("rate", [44_100.5, float("nan"), float("inf"), "16000", None, 0])
def test_any_other_rate_is_refused(rate):
    with pytest.raises(InputError, match="the sample rate"):
        resample(create_tone(16_000), rate)


def test_a_file_with_an_out_of_range_rate_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.wav: the sample rate"):
        read_audio(write_wav(tmp_path / "a.wav", [create_tone(2_000)], 1))


def test_a_playlist_does_not_open_other_files(tmp_path):
    write_wav(tmp_path / "other.wav", [create_tone(16_000)], 16_000)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match=r"list\.wav"):
        read_audio(tmp_path / "list.wav")


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(9, np.int32), "int16 or float"),
        (b"\0\0", "frombuffer"),
        (np.zeros((2, 500)), "shape"),
        (np.float32([0, np.nan]), "NaN"),
        (np.float32([12_000, -9_000]), "between -1 and 1"),
    ],
)
def test_invalid_samples_are_refused(samples, message):
    with pytest.raises(InputError, match=message):
        convert_to_mono(samples)


def test_random_bytes_named_as_mp3_are_refused(tmp_path):
    (tmp_path / "a.mp3").write_bytes(np.random.default_rng(1).bytes(120_000))
    with pytest.raises(InputError, match=r"a\.mp3: the file is damaged"):
        read_audio(tmp_path / "a.mp3")


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_every_sample_width_has_the_same_scale(tmp_path, width):
    levels = np.arange(-128, 128)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, width, 16_000, 0, "NONE", ""))
        file.writeframes(
            b"".join(bytes(width - 1) + bytes([(level + 128 * (width == 1)) % 256]) for level in levels)
        )
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav"), levels / 128)


def test_a_title_in_a_windows_code_page_is_ignored(tmp_path):
    content = (path := write_wav(tmp_path / "a.wav", [create_tone(16_000)], 16_000)).read_bytes()
    path.write_bytes(content[:36] + b"LIST\x12\0\0\0INFOINAM\6\0\0\0caf\xe9!\0" + content[36:])
    assert len(read_audio(path)) == 16_000
