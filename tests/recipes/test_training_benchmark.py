import pytest

from benchmarks.report import Comparison
from benchmarks.training.suite import check_same_workload

STATISTICS = {"parameters": 1000, "updated parameters": 1000, "frames": 100, "loss ratio": 0.5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": 980}, "parameter counts differ"),
        ({"frames": 50}, "frame counts differ"),
        ({"frames": 110}, "frame counts differ"),
        ({"updated parameters": 900}, "not updated"),
        ({"loss ratio": float("nan")}, "did not decrease"),
        ({"loss ratio": 0.0}, "did not decrease"),
    ],
)
def test_a_different_workload_is_rejected(change, message):
    check_same_workload(STATISTICS, STATISTICS)
    with pytest.raises(RuntimeError, match=message):
        check_same_workload(STATISTICS, STATISTICS | change)


def test_ratio_above_one_favours_tf_rnnt_for_costs_and_rates():
    assert Comparison("ms", "peer", 1, 4).ratio == Comparison("rate", "peer", 4, 1, is_rate=True).ratio == 4
