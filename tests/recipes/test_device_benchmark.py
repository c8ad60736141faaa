"""A row of the sherpa-onnx benchmark fails unless both backends emit transcripts of comparable length."""

import json
import sys
from unittest import mock

import pytest

from benchmarks.__main__ import main
from benchmarks.device import cases

TEXT = "the quick brown fox"


@pytest.mark.parametrize(
    ("ours", "theirs"), [(TEXT, ""), (TEXT, " " * 20), (TEXT, "the"), ("", TEXT), ("the", TEXT), ("", "")]
)
def test_empty_or_much_shorter_transcript_raises(ours, theirs):
    with pytest.raises(cases.UnequalWorkError, match=f"{len(ours)} characters from tf-rnnt"):
        cases.check_text_lengths(cases.CASES[0], ours, theirs)


@pytest.fixture
def peer_without_beam_text(monkeypatch):
    """Replace the workers. The peer emits no text at 160 ms with a beam, and equal text otherwise."""

    def create_factory(text):
        worker = mock.MagicMock()
        worker.__enter__.return_value.call = lambda method, *_: text if method == "warm_up" else 1
        return lambda: worker

    def create_factories(case, *_):
        return [create_factory(TEXT), create_factory("" if case.chunk_ms == 160 else TEXT)]

    monkeypatch.setattr(cases, "models", mock.MagicMock(speech=lambda seconds: [0.0]))
    monkeypatch.setattr(cases, "_create_worker_factories", create_factories)
    monkeypatch.setattr(cases, "measure_median_seconds", lambda *_: [1, 2])


def run_suite(monkeypatch, capsys, *options):
    monkeypatch.setattr(sys, "argv", ["benchmarks", "device", "--only", "beam 4", *options])
    with pytest.raises(SystemExit, match=r"Failed rows: 160 ms, beam 4: real-time factor, sherpa-onnx$"):
        main()
    return capsys.readouterr().out


def test_a_failed_row_has_no_ratio_and_later_rows_still_run(peer_without_beam_text, monkeypatch, capsys):
    failed, passed, *_ = json.loads(run_suite(monkeypatch, capsys, "--json"))
    assert (failed["ratio"], failed["failure"]) == (None, "19 characters from tf-rnnt and 0 from the peer")
    assert (passed["work"], passed["ratio"]) == ("560 ms, beam 4: real-time factor", 2)
    assert "| sherpa-onnx |  |  |  | failed: 19 characters" in run_suite(monkeypatch, capsys)
