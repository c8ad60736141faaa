"""Lay out text for a terminal, in which a character is 0, 1 or 2 columns wide."""

from itertools import zip_longest

import wcwidth
from rapidfuzz.distance import Levenshtein

from tf_rnnt.text.error_rates import EDIT_KINDS

_ROW_LABELS = ["  said ", "  heard", "       "]


def truncate_left(text: str, width: int) -> str:
    """Return a suffix of `text` that is at most `width` columns wide."""
    text = text[-width:]
    while wcwidth.width(text) > width:
        text = text[1:]
    return text


def format_alignment(reference: str, hypothesis: str, width: int = 100) -> list[str]:
    """Return `reference` above `hypothesis`, wrapped at `width` columns, with S, D or I under each error."""
    expected, actual = reference.split(), hypothesis.split()
    lines, column = [*_ROW_LABELS], 0
    for edit in Levenshtein.opcodes(expected, actual):
        mark = EDIT_KINDS.get(edit.tag, " ")[0].upper()
        spans = expected[edit.src_start : edit.src_end], actual[edit.dest_start : edit.dest_end]
        for pair in zip_longest(*spans):
            size = max(wcwidth.width(word) for word in pair if word)
            if column and column + size > width:
                lines, column = lines + _ROW_LABELS, 0
            for index, cell in enumerate([pair[0] or "*" * size, pair[1] or "*" * size, mark], start=-3):
                lines[index] += " " + wcwidth.ljust(cell, size)
            column += size + 1
    return [line.rstrip() for line in lines]
