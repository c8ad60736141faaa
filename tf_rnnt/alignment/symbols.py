"""Validation and conversion of labels and alignments: a string, or a sequence of ids or of text pieces."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from tf_rnnt.errors import InputError

Symbol: TypeAlias = str | int
SymbolsLike: TypeAlias = Sequence[Symbol] | np.ndarray
Symbols: TypeAlias = str | tuple[Symbol, ...]


def to_symbols(value: SymbolsLike, name: str) -> Symbols:
    """Return a string unchanged, and other sequences as a tuple of ints or strings. Errors cite `name`."""
    if isinstance(value, str):
        return value
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, Sequence):
        if all(isinstance(symbol, int | np.integer) for symbol in value):
            return tuple(map(int, value))
        if all(isinstance(symbol, str) for symbol in value):
            return tuple(value)
    raise InputError(f"{name} must be a string, or a flat sequence of ints or of strings; got {value!r:.60}")


def collect_like(template: Symbols, symbols: Iterable[Symbol]) -> Symbols:
    """Collect `symbols` into a string if `template` is a string, and into a tuple otherwise."""
    return "".join(map(str, symbols)) if isinstance(template, str) else tuple(symbols)


def resolve_blank(symbols: Symbols, blank: Symbol | None) -> Symbol:
    """Validate `blank` against the type of `symbols`. None resolves to "_" for text and to 0 for ids."""
    is_text = isinstance(symbols, str) or any(isinstance(symbol, str) for symbol in symbols)
    if blank is None:
        return "_" if is_text else 0
    if isinstance(symbols, str) and not (isinstance(blank, str) and len(blank) == 1):
        raise InputError(f"blank must be one character when the symbols are a string; got {blank!r}")
    if symbols and not isinstance(blank, str if is_text else int | np.integer):
        raise InputError(f"blank must be {'a str' if is_text else 'an int'} like the symbols; got {blank!r}")
    return blank if isinstance(blank, str) else int(blank)
