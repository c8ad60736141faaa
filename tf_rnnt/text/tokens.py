"""The blank token, and detokenisation: token ids to text."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from tf_rnnt.text.normalization import WORD_START

BLANK: Final = 0  # the blank token's id in every vocabulary

_WORD_BREAK = re.compile(f"{WORD_START}+")


def detokenize(tokens: Iterable[int], pieces: Sequence[str]) -> str:
    """Return the text of the ids `tokens` in the vocabulary `pieces`, with single spaces between words.

    >>> detokenize([1, 2, 3, 1, 3], ["<blank>", "▁a", "t", "▁"])
    'at a'
    """
    return append_tokens("", tokens, pieces).rstrip(" ")


def append_tokens(text: str, tokens: Iterable[int], pieces: Sequence[str]) -> str:
    """Detokenise incrementally: return `text` followed by `tokens`. A final word break stays, as a space."""
    suffix = _WORD_BREAK.sub(" ", "".join([pieces[token] for token in tokens]))
    return text + (suffix.lstrip(" ") if text[-1:] in ("", " ") else suffix)
