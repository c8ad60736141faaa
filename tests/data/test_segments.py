"""Time columns and keys give the correct segment, or are rejected with their names."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_rnnt.data.corpus import read_corpus, segments
from tf_rnnt.data.corpus.timestamps import parse_seconds
from tf_rnnt.errors import InputError


@pytest.fixture(params=["csv", "jsonl"])
def read_rows(request, write, tmp_path):
    """Read rows about a file of 8.1 s, from a table or from a manifest."""
    write("a.wav", 8.1)

    def read_listing(*rows):
        rows = [{"path": "a.wav", "text": f"text {index}"} | row for index, row in enumerate(rows)]
        path = tmp_path / f"listing.{request.param}"
        with path.open("w", newline="", encoding="utf-8") as file:
            if request.param == "csv":
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
            else:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        return read_corpus(path)

    return read_listing


@pytest.mark.parametrize(
    "names",
    [
        *("onset/offset", "begin/stop", "start/end", "start/offset", "from/to", "xmin/xmax", "tmin/tmax"),
        *("t0/t1", "t1/t2", "begin_time/end_time", "stime/etime", "Onset (s)/Offset (s)", "in/out"),
        *("startTime/stopTime", "segment_start/segment_end", "start_sec/end_sec", "t_start/t_end"),
        *("Begin Time - ss.msec/End Time - ss.msec", "start_offset/end_offset", "onset_time/offset_time"),
    ],
)
def test_start_and_end_select_a_segment(read_rows, names):
    start, end = names.split("/")
    utterances = read_rows({start: 4.0, end: 8.1}, {start: 0.5, end: 4.0})
    assert [(item.offset, item.duration) for item in utterances] == [(4, 4.1), (0.5, 3.5)]
    expected = np.arange(8_000, 64_000).astype(np.int16) / 32768
    np.testing.assert_array_equal(utterances[1].read_samples(), expected)


@pytest.mark.parametrize(
    "row",
    [
        {"offset": 4, "duration": 2.5},
        {"offset": 4, "end": 6.5},
        {"start": 4, "duration": 2.5},
        {"onset": 4, "dur": 2.5},
        {"begin": 4, "length": 2.5},
        {"onset": 4, "offset": 6.5, "duration": 2.5},
        {"start": 4, "offset": 4, "duration": 2.5},
        {"start": "00:00:04", "end": "0:06.5"},
        {"start": "00:00:04,000", "end": "00:00:06,500"},
        {"start": "4s", "end": "6.5 s"},
        {"start": 4, "end": 6.5, "start_ms": 4000, "end_ms": 6500, "length": 17},
    ],
)
def test_other_column_combinations_select_a_segment(read_rows, row):
    assert [(item.offset, item.duration) for item in read_rows(row)] == [(4, 2.5)]


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59_999))
def test_clock_times(hours, minutes, milliseconds):
    text = f"{hours:02}:{minutes:02}:{milliseconds // 1000:02}.{milliseconds % 1000:03}"
    assert parse_seconds("start", text) == (hours * 3_600_000 + minutes * 60_000 + milliseconds) / 1000


@pytest.mark.parametrize(
    "row",
    [
        {"begin_ms": 4000, "stop_ms": 8100},
        {"startFrame": 400, "endFrame": 810},
        {"from_sample": 64_000, "to_sample": 129_600},
        {"vad_start": 4, "vad_end": 8.1},
        {"d\u00e9but": 4, "fin": 8.1},
        {"time1": 4, "time2": 8.1},
        {"timestamp": [4, 8.1]},
        {"span": "4.0-8.1"},
        {"timecode": "00:00:04,000 --> 00:00:08,100"},
        {"x": "00:00:04.0", "y": "00:00:08.1"},
        {"start": 4, "begin": 5},
    ],
)
def test_unrecognised_time_columns_are_rejected_by_name(read_rows, row):
    with pytest.raises(InputError, match="line [12]: .*" + ".*".join(f"`{name}`" for name in row)):
        read_rows(row)


def test_unknown_columns_that_divide_one_file_among_texts_are_rejected(read_rows):
    with pytest.raises(InputError, match=r"line [12]: .*`a`, `b`.*\n.*line [23]: .*`a`, `b`"):
        read_rows({"a": 4.0, "b": 8.1}, {"a": 0.5, "b": 4.0})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"onset": 4, "offset": 6, "duration": 1}, "`offset` beside `onset` is ambiguous"),
        ({"onset": None, "offset": 6}, "the start is missing"),
        ({"onset": 4, "offset": 2}, "not after the start"),
        ({"offset": 4, "length_ms": 900}, "`length_ms`"),
        ({"from": "00:00:04:12", "to": "00:00:08:02"}, "number of seconds"),
    ],
)
def test_conflicting_or_unparsable_times_are_rejected(read_rows, row, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(row)


@pytest.mark.parametrize(
    "row",
    [
        {"up_votes": 2, "down_votes": 0, "age": 30, "gender": "", "locale": "en", "segment": "Benchmark"},
        {"recorded_time": "10:32:05", "created_at": "2024-01-02 10:32", "time_zone": 2, "utc_offset": 1},
        {"timestamp": 1_700_000_000, "time": "2024-01-02T10:32:05", "recording_time": "10:32"},
        {"from": "ann", "to": "+15551234567", "age_range": "20-29", "segment": 3, "weekend": 1},
        {"duration_ms": 8100, "num_frames": 129_600, "length": 6, "wav_filesize": 259_244},
        {"start_char": 10, "end_char": 16, "sample_rate": 16_000, "words": [{"start": 1, "end": 2}]},
    ],
)
def test_other_columns_are_ignored(read_rows, row):
    assert [(item.offset, item.duration) for item in read_rows(row)] == [(None, None)]


@pytest.mark.parametrize("row", [{"start": 60, "end": 68.1}, {"begin_time": "1:00", "duration": 8.1}])
def test_times_in_the_source_recording_do_not_cut_a_clip_again(read_rows, row):
    assert len(read_rows(row)[0].read_samples()) == 129_600


@pytest.mark.parametrize(
    "row",
    [
        *({"time": "10:32"}, {"timestamp": 20240102}, {"mic_position": 3}, {"reverb_time": 0.3}),
        *({"onset": "k", "coda": "t"}, {"stop": False}, {"ending": "question"}),
        {"duration": 8.1, "source_start": 100, "source_end": 108.1},
        {"duration": 8.1, "out": 1},
        {"duration": 8.1, "start": 0, "stop": 129_600},
        {"start_ts": 50.2, "end_ts": 58.0},
    ],
)
def test_clip_metadata_is_ignored(read_rows, row):
    assert len(read_rows(row)[0].read_samples()) == 129_600


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        *(([{name: 3}], f"`{name}` alone") for name in ("to", "out", "et", "in", "st")),
        ([{"time": 0}, {"time": 4}], "`time` may contain it"),
        ([{"time": "4.0,8.1"}], "`time` may contain it"),
        ([{"begin": 0, "stop": 4}, {"begin": "unknown", "stop": 8}], "number of seconds"),
    ],
)
def test_column_that_may_be_a_time_is_rejected(read_rows, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(*rows)


def test_open_end_is_read_and_milliseconds_with_a_file_duration_are_rejected(write):
    write("a.wav", 5)
    assert read_corpus(write("a.csv", "wav,text,from,to\na.wav,x,3,"))[0].offset == 3
    with pytest.raises(InputError, match="`start_ms`, `end_ms`"):
        read_corpus(write("a.csv", "wav,text,duration,start_ms,end_ms\na.wav,x,5,1000,3000"))


def test_table_with_times_in_samples_is_rejected_by_name(write):
    write("a.wav", 5)
    with pytest.raises(InputError, match="`start` and `stop` contradict `duration`"):
        read_corpus(write("a.csv", "wav,text,duration,start,stop\na.wav,x,3,16000,64000"))


@pytest.mark.parametrize("times", [{"start": 0, "end": 0}, {"start": 100, "end": 105, "speech_start": 0.3}])
def test_nemo_manifest_ignores_conflicting_boundaries(write, times):
    write("a.wav", 5)
    record = {"audio_filepath": "a.wav", "text": "x", "duration": 5.0} | times
    (utterance,) = read_corpus(write("a.jsonl", json.dumps(record)))
    assert (utterance.offset, utterance.duration) == (None, 5)


def test_large_listing_of_clips_reads_few_headers(read_rows, write, monkeypatch):
    opened = []
    monkeypatch.setattr(segments, "HEADER_SAMPLE_SIZE", 3)
    monkeypatch.setattr(segments, "read_stated_duration", lambda path: opened.append(path) or 0.5)
    rows = [{"path": write(f"{index}.wav", 0.5).name, "start": 9, "end": 9.5} for index in range(8)]
    assert {item.offset for item in read_rows(*rows)} == {None}
    assert len(opened) == 3


def test_manifest_with_only_a_start_is_rejected_and_nemo_offset_takes_precedence(write):
    def read_record(**times):
        return read_corpus(write("a.jsonl", json.dumps({"audio": "a.wav", "text": "", **times})))[0]

    write("a.wav", 5)
    assert read_record(offset=1, duration=2, start=61, end=63).offset == 1
    assert read_record(duration=5, start="morning", start_ms=9000).offset is None
    with pytest.raises(InputError, match="`start` has no end or duration"):
        read_record(start=2)
