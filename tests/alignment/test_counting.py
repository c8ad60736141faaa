import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_rnnt.alignment import TOPOLOGIES, collapse, count, iterate
from tf_rnnt.errors import InputError


@pytest.mark.parametrize(
    ("labels", "topology", "expected"),
    [
        ("cat", "hmm", 10),
        ("cat", "ctc", 84),
        ("cat", "rnnt", 56),
        ("cat", "monotonic", 20),
        ("see", "ctc", 28),
        ("see", "hmm", 0),
    ],
)
def test_known_counts(labels, topology, expected):
    assert count(labels, 6, topology) == len(list(iterate(labels, 6, topology))) == expected


def collapse_with_regex(string, topology):
    """Collapse `string` independently of the package."""
    if topology in ("hmm", "ctc"):
        string = re.sub(r"(.)\1+", r"\1", string)
    return string.replace("_", "")


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("labels", ["", "a", "aa", "ab", "aba", "abb", "aaa"])
def test_iterate_and_count_match_exhaustive_search(labels, topology):
    for frame_count in range(6):
        length = frame_count + len(labels) if topology == "rnnt" else frame_count
        strings = map("".join, itertools.product("ab" if topology == "hmm" else "ab_", repeat=length))
        if topology == "rnnt":
            strings = (string for string in strings if not string.endswith(("a", "b")))
        expected = sorted(string for string in strings if collapse_with_regex(string, topology) == labels)
        assert sorted(iterate(labels, frame_count, topology)) == expected
        assert count(labels, frame_count, topology) == len(expected)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2), max_size=4), st.integers(0, 7), st.sampled_from(list(TOPOLOGIES)))
def test_iterated_alignments_are_distinct_and_collapse_to_the_labels(labels, frame_count, topology):
    alignments = list(iterate(labels, frame_count, topology, blank=3))
    assert len(alignments) == len(set(alignments)) == count(labels, frame_count, topology)
    assert all(collapse(alignment, topology, blank=3) == tuple(labels) for alignment in alignments)


def test_large_counts_are_exact():
    frame_count, label_count = 15_000, 9_000
    labels = np.arange(label_count)
    assert count(labels, frame_count, "hmm") == math.comb(frame_count - 1, label_count - 1)
    assert count(labels, frame_count, "ctc") == math.comb(frame_count + label_count, 2 * label_count)
    assert count(labels, frame_count, "rnnt") == math.comb(frame_count + label_count - 1, label_count)
    assert count(labels, frame_count, "monotonic") == math.comb(frame_count, label_count)
    assert count("a", 10**30, "rnnt") == 10**30


def test_iterate_is_lazy_and_does_not_backtrack():
    assert collapse(next(iterate("ab" * 2500, 20_000, "ctc")), "ctc") == "ab" * 2500
    assert list(iterate("a" * 3000, 5999, "ctc")) == ["_".join("a" * 3000)]
    assert list(iterate("ab" * 1000 + "b", 5000, "hmm")) == []


def test_labels_may_be_text_pieces_or_contain_the_default_blank():
    assert list(iterate(["he", "y"], 2, "ctc")) == [("he", "y")]
    assert list(iterate("a_", 3, "monotonic", blank="-")) == ["-a_", "a-_", "a_-"]
    assert list(iterate([0], 2, "hmm")) == [(0, 0)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: count("cat", 6, "tdt"), "'tdt': choose from hmm, ctc, rnnt, monotonic"),
        (lambda: count("cat", -1, "ctc"), "frames must be"),
        (lambda: count("cat", 6.5, "ctc"), "frames must be"),
        (lambda: count(3, 6, "ctc"), "labels must be"),
        (lambda: count([1, "a"], 6, "ctc"), "labels must be"),
        (lambda: count(np.ones((1, 3), int), 6, "ctc"), "labels must be"),
        (lambda: iterate([1, 0], 6, "rnnt"), "labels must not contain the blank, 0"),
        (lambda: iterate("cat", 6, "ctc", blank=0), "blank must be one character"),
        (lambda: collapse([1, 0], "ctc", blank="_"), "blank must be an int"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(InputError, match=message):
        call()
