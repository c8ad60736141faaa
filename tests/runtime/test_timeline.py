"""Samples lie at the times that a player shows, and lost audio is reported. Tones mark the times."""

import os
import re
import struct
import threading
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.media import (
    CODECS,
    RATE,
    Track,
    find_beeps,
    make_beeps,
    truncate,
    write_media,
    write_wav,
    zero_bytes,
)
from tf_rnnt.audio.reading import read_audio, read_blocks, read_stated_duration
from tf_rnnt.errors import InputError

TIMES = [0.5, 2.5, 9.5, 11.5]
KEEP_NEGATIVE_TIMES = {"avoid_negative_ts": "disabled"}
BEEPS = make_beeps(TIMES, 12)
COMPRESSED = [suffix for suffix, codec in CODECS.items() if not codec.startswith("pcm")]


def read_damaged(path, offset=0.0):
    """Return the times of the tones, and the damage."""
    damage = []
    return find_beeps(read_blocks(path, offset, on_damage=damage.append)), damage


def approximate_times(times, tolerance=0.06):
    return pytest.approx(times, abs=tolerance)


def create_pipe(directory, content):
    os.mkfifo(path := directory / "pipe")
    threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    return path


@pytest.mark.parametrize("suffix", CODECS)
def test_a_clean_file_has_no_damage_at_any_offset(tmp_path, suffix):
    path = write_media(tmp_path / f"a.{suffix}", BEEPS)
    assert read_damaged(path) == (approximate_times(TIMES), [])
    assert read_damaged(path, 9.0) == (approximate_times([0.5, 2.5]), [])


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
def test_audio_that_starts_after_the_video_keeps_its_offset(tmp_path, suffix):
    path = write_media(tmp_path / f"a.{suffix}", Track(BEEPS, lambda time: time + 4), video_seconds=20)
    assert read_damaged(path) == (approximate_times([4.5, 6.5, 13.5, 15.5]), [])
    assert read_damaged(path, 2.0) == (approximate_times([2.5, 4.5, 11.5, 13.5]), [])
    assert read_damaged(path, 13.0) == (approximate_times([0.5, 2.5]), [])


@pytest.mark.parametrize("suffix", ["mkv", "webm", "mka", "ts", "flv", "m4a"])
@pytest.mark.parametrize("gap", [0.5, 6, 5 * 3600])
def test_a_gap_shifts_later_audio_and_takes_no_memory(tmp_path, suffix, gap):
    path = write_media(tmp_path / f"a.{suffix}", Track(BEEPS, lambda time: time + gap * (time > 5)))
    tracemalloc.start()
    actual = read_damaged(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert actual == (approximate_times([0.5, 2.5, 9.5 + gap, 11.5 + gap]), [])
    assert peak_bytes < 5e6
    assert read_damaged(path, 9 + gap)[0] == approximate_times([0.5, 2.5])
    assert read_damaged(path, 5 + gap / 2)[0] == approximate_times([4.5 + gap / 2, 6.5 + gap / 2])


@pytest.mark.parametrize("speed", [0.993, 1.02])
def test_a_drifting_clock_is_followed(tmp_path, speed):
    path = write_media(
        tmp_path / "a.mka", Track(make_beeps([1, 55], 60), lambda time: time * speed), rate=RATE
    )
    assert read_damaged(path) == (approximate_times([speed, 55 * speed], 0.12), [])


def test_jitter_in_timestamps_changes_no_sample(tmp_path):
    jittery = write_media(tmp_path / "a.mka", Track(BEEPS, lambda time: time + 0.04 * np.sin(time) ** 2))
    np.testing.assert_array_equal(read_audio(jittery), read_audio(write_media(tmp_path / "b.mka", BEEPS)))


def test_one_corrupt_timestamp_shifts_nothing(tmp_path):
    content = bytearray((path := write_media(tmp_path / "a.flv", BEEPS)).read_bytes())
    offset = 13
    for _ in range(200):  # an FLV tag has 11 bytes of header, and its size again at the end
        offset += 15 + int.from_bytes(content[offset + 1 : offset + 4], "big")
    content[offset + 4] = 0x7F  # the high byte of its milliseconds
    path.write_bytes(content)
    assert read_damaged(path)[0] == approximate_times(TIMES)


@pytest.mark.parametrize("suffix", COMPRESSED)
@pytest.mark.parametrize("fraction", [0.4, 0.47])
def test_audio_after_zeroed_bytes_keeps_its_time(tmp_path, suffix, fraction):
    path = zero_bytes(write_media(tmp_path / f"a.{suffix}", BEEPS), fraction, 6000)
    times, damage = read_damaged(path)
    start, end = damage[0].start, damage[-1].end  # Matroska loses the rest of a cluster, of up to 5 s
    assert 3 < start < 7 and end < 10.1
    expected = [time for time in TIMES if not start < time < end]
    assert [time for time in times if not start - 0.1 < time < end + 0.1] == approximate_times(expected, 0.12)
    assert read_damaged(path, 11.0) == (approximate_times([0.5], 0.12), [])
    with pytest.raises(InputError, match=rf"a\.{suffix}: .* at \d\.\d"):
        read_audio(path)


@pytest.mark.parametrize("suffix", ["opus", "oga"])
@pytest.mark.parametrize("fraction", [0.02, 0.3, 0.6, 0.96])
def test_the_ogg_page_after_a_lost_one_keeps_its_time(tmp_path, suffix, fraction):
    expected = np.arange(12) + 0.4
    path = zero_bytes(write_media(tmp_path / f"a.{suffix}", make_beeps(expected, 12)), fraction, 50)
    times, (damage,) = read_damaged(path)
    remaining = [time for time in expected if not damage.start <= time < (damage.end or 12)]
    assert times == approximate_times(remaining)
    assert len(remaining) >= 10


@pytest.mark.parametrize("suffix", [name for name in CODECS if name not in ("ac3", "ts")])
def test_a_truncated_file_gives_its_first_half(tmp_path, suffix):
    options = {"movflags": "faststart"} if suffix in ("m4a", "mp4") else None
    path = truncate(write_media(tmp_path / f"a.{suffix}", BEEPS, options=options), 0.5)
    times, (damage,) = read_damaged(path)
    assert (times, damage.end) == (approximate_times(TIMES[:2]), None)
    assert 4.5 < damage.start < 7
    with pytest.raises(InputError, match=rf"a\.{suffix}: the file is truncated at"):
        read_audio(path)


@pytest.mark.parametrize("suffix", ["wav", "mp3", "webm", "flac"])
def test_truncation_is_found_in_a_pipe(tmp_path, suffix):
    content = truncate(write_media(tmp_path / f"a.{suffix}", BEEPS), 0.5).read_bytes()
    times, damage = read_damaged(create_pipe(tmp_path, content))
    assert (times, [loss.end for loss in damage]) == (approximate_times(TIMES[:2]), [None])


def test_audio_may_end_before_the_video(tmp_path):
    assert read_damaged(write_media(tmp_path / "a.mkv", BEEPS, video_seconds=30))[1] == []


@pytest.mark.parametrize("suffix", ["mp3", "webm", "wav"])
def test_a_preallocated_partial_download_gives_its_first_half(tmp_path, suffix):
    path = write_media(tmp_path / f"a.{suffix}", BEEPS)
    times, damage = read_damaged(zero_bytes(path, 0.5, path.stat().st_size // 2))
    assert times == approximate_times(TIMES[:2])
    assert bool(damage) == (suffix != "wav")  # in PCM, zeros are silence


@pytest.mark.parametrize("header_seconds", [0, 2])
@pytest.mark.parametrize("suffix", ["wav", "aiff", "caf", "w64"])
def test_a_stale_header_is_read_past(tmp_path, caplog, suffix, header_seconds):
    complete = (path := write_media(tmp_path / f"a.{suffix}", BEEPS, rate=RATE)).read_bytes()
    expected, header_size = read_audio(path), len(complete) - 2 * len(BEEPS)
    stale = write_media(tmp_path / f"b.{suffix}", BEEPS[: header_seconds * RATE + 4], rate=RATE).read_bytes()
    path.write_bytes(stale[:header_size] + complete[header_size:])
    np.testing.assert_array_equal(np.concatenate([*read_blocks(path, log_notices=True)]), expected)
    np.testing.assert_array_equal(np.concatenate([*read_blocks(path, 9.0)]), expected[9 * RATE :])
    assert caplog.messages == [f"{path}: the header understates the length; reading to the end of the file"]
    assert read_stated_duration(path) is None


def test_a_stale_header_is_read_past_in_a_pipe(tmp_path):
    header = write_wav(tmp_path / "a.wav", BEEPS[:RATE]).read_bytes()[:44]
    content = header + write_wav(tmp_path / "a.wav", BEEPS).read_bytes()[44:]
    assert read_damaged(create_pipe(tmp_path, content)) == (approximate_times(TIMES), [])


@pytest.mark.parametrize("signature", [b"LIST", b"id3 ", b"bext", b"ID3\x04"])
def test_metadata_after_the_data_is_not_audio(tmp_path, signature):
    path = write_wav(tmp_path / "a.wav", BEEPS)
    path.write_bytes(path.read_bytes() + signature + struct.pack("<I", 9000) + b"\x7f" * 9000)
    assert len(read_audio(path)) == len(BEEPS)


@pytest.mark.parametrize(
    ("suffix", "rates"),
    [
        ("oga", (44_100, 16_000)),
        ("opus", (48_000, 48_000)),
        ("wav", (8_000, 16_000)),
        ("mp3", (44_100, 44_100)),
        ("mp3", (44_100, 22_050)),
        ("aac", (48_000, 48_000)),
        ("ts", (48_000, 48_000)),
    ],
)
def test_concatenated_files_follow_each_other(tmp_path, suffix, rates):
    parts = [write_media(tmp_path / f"a.{suffix}", BEEPS, rate=rate).read_bytes() for rate in rates]
    (path := tmp_path / f"a.{suffix}").write_bytes(b"".join(parts))
    times, damage = read_damaged(path)
    assert (times, damage) == (approximate_times([*TIMES, *np.add(TIMES, 12)], 0.12), [])
    assert read_damaged(path, 21.0) == (approximate_times(np.subtract(times[-2:], 21), 0.01), [])


@pytest.mark.parametrize(
    "filler",
    [b"TAG" + bytes(125), bytes(4096), b"ID3\4\0\0\0\2\0\0" + np.random.default_rng(0).bytes(2**15)],
    ids=["ID3v1", "padding", "cover art"],
)
def test_tags_and_padding_in_an_mp3_take_no_time(tmp_path, filler):
    content = (path := write_media(tmp_path / "a.mp3", BEEPS)).read_bytes()
    path.write_bytes(content + filler)
    assert read_damaged(path) == (approximate_times(TIMES), [])
    path.write_bytes(content + filler + content)
    assert read_damaged(path) == (approximate_times([*TIMES, *np.add(TIMES, 12)], 0.12), [])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_one_invalid_float_sample_loses_nothing_else(tmp_path, value):
    samples = BEEPS.copy()
    samples[5 * RATE] = value
    header = struct.pack("<4sI4s4sIHHIIHH", b"RIFF", 0, b"WAVE", b"fmt ", 16, 3, 1, RATE, 4 * RATE, 4, 32)
    (path := tmp_path / "a.wav").write_bytes(
        header + b"data" + struct.pack("<I", samples.nbytes) + samples.tobytes()
    )
    times, (damage,) = read_damaged(path)
    assert (times, damage.start) == (approximate_times(TIMES), 5.0)


@pytest.fixture(scope="module")
def media_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("media")
    return {suffix: write_media(directory / f"a.{suffix}", BEEPS[: 2 * RATE]) for suffix in CODECS}


@given(st.data())
def test_any_corruption_gives_samples_or_an_input_error(media_files, data):
    for source in media_files.values():
        content = bytearray(source.read_bytes())
        start = data.draw(st.integers(0, 100) | st.integers(0, len(content) - 1))
        content[start : start + data.draw(st.integers(0, 40))] = data.draw(st.binary(max_size=40))
        (path := source.with_stem("corrupt")).write_bytes(content)
        try:
            blocks = [block[:RATE] for block in read_blocks(path, on_damage=lambda _: None)]
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
        else:
            assert all(block.dtype == np.float32 and np.isfinite(block).all() for block in blocks)


def write_with_codec(path, codec):
    """Encode `BEEPS` at 64 kbit/s, since the WMA encoder has no default rate."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=48_000, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(BEEPS[None], "flt", "mono")
        frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("suffix", ["opus", "oga"])
@pytest.mark.parametrize("start_time", [5, 7200])
def test_a_recording_of_a_live_ogg_stream_starts_at_zero(tmp_path, suffix, start_time):
    path = write_media(tmp_path / f"a.{suffix}", Track(BEEPS, lambda time: time + start_time))
    assert read_damaged(path) == (approximate_times(TIMES), [])
    assert read_damaged(path, 9.0) == (approximate_times([0.5, 2.5]), [])
    if start_time > 30:  # in a pipe, a shorter jump may be a lost page
        assert read_damaged(create_pipe(tmp_path, path.read_bytes())) == (approximate_times(TIMES), [])


def test_an_ogg_stream_copy_with_a_negative_start_keeps_every_sample(tmp_path):
    original = write_media(tmp_path / "a.oga", BEEPS)
    path = write_media(tmp_path / "b.oga", Track(BEEPS, lambda time: time - 0.8), options=KEEP_NEGATIVE_TIMES)
    np.testing.assert_array_equal(read_audio(path), read_audio(original))
    assert read_damaged(path, 9.0) == (approximate_times([0.5, 2.5]), [])


def test_a_zeroed_cluster_timestamp_shifts_nothing(tmp_path):
    path = write_media(tmp_path / "a.mkv", BEEPS, options={"cluster_time_limit": "2000"})
    content = bytearray(path.read_bytes())
    _, second_match, *_ = re.finditer(rb"(?s)\x1f\x43\xb6\x75.{1,14}?\xe7\x82", content)
    content[second_match.end() : second_match.end() + 2] = bytes(2)
    path.write_bytes(content)
    assert read_damaged(path)[0] == approximate_times(TIMES)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("avi", "libmp3lame"), ("nut", "libmp3lame"), ("wma", "wmav2")]
)
def test_a_loss_in_other_containers_has_its_time(tmp_path, suffix, codec):
    path = write_with_codec(tmp_path / f"a.{suffix}", codec)
    assert read_damaged(path) == (approximate_times(TIMES, 0.1), [])
    times, damage = read_damaged(zero_bytes(path, 0.4, 8000))
    assert times == approximate_times(TIMES, 0.1)
    assert 3 < damage[0].start < damage[-1].end < 9.5


@pytest.mark.parametrize(("suffix", "codec"), [("avi", "libmp3lame"), ("wma", "wmav2")])
def test_truncation_of_avi_and_asf_is_found(tmp_path, suffix, codec):
    path = write_with_codec(tmp_path / f"a.{suffix}", codec)
    zero_bytes(path, 0.5, path.stat().st_size // 2)
    assert read_damaged(path)[1][-1].end is None
    assert read_damaged(truncate(path, 0.45))[1][-1].end is None


def test_an_avi_file_with_empty_audio_chunks_is_not_truncated(tmp_path, monkeypatch):
    track = Track(BEEPS, lambda time: time + 4)
    monkeypatch.setitem(CODECS, "avi", "libmp3lame")
    path = write_media(tmp_path / "a.avi", track, video_seconds=16)
    assert read_damaged(path)[1] == []


def test_a_long_last_video_frame_is_not_a_truncation(tmp_path):
    with (
        av.open(write_media(tmp_path / "a.flv", BEEPS)) as source,
        av.open(tmp_path / "b.flv", "w") as target,
    ):
        audio = target.add_stream_from_template(source.streams.audio[0])
        video = target.add_stream("flv", rate=Fraction(1, 5), width=32, height=32)
        for _ in range(4):
            target.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        for packet in source.demux():
            if packet.size:
                packet.stream = audio
                target.mux(packet)
    assert read_damaged(tmp_path / "b.flv")[1] == []


def test_a_broadcast_may_start_inside_a_frame(tmp_path):
    path = write_with_codec(tmp_path / "a.mpg", "mp2")
    content = path.read_bytes()
    for start in range(20 * 2048, 30 * 2048, 2048):  # packs are not aligned with frames
        path.write_bytes(content[start:])
        assert read_damaged(path)[1] == []
