"""Text normalisation, shared by training and scoring."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection
from itertools import cycle

WORD_START = "\u2581"  # starts the first token of each word, as in SentencePiece
# Unicode classifies these as punctuation, but they are pronounced. Its symbols, such as $ and +, always stay.
SPOKEN_SYMBOLS = frozenset(
    "#%&/@\u00a7\u00b6\u204a"  # with the section sign, the pilcrow and the Tironian "and"
    "\u2030\u2031\u066a\u0609\u060a"  # per mille, per ten thousand, and the Arabic forms
)

_APOSTROPHES = "'\u2019\u02bc\u05f3"
_OUTER_APOSTROPHES = re.compile(r"(?<![^\s'])'+|'+(?![^\s'])")
# Ligatures and wide or narrow forms. NFKC on all text would also decompose Thai's vowel "am".
_PRESENTATION_FORMS = re.compile("[\ufb00-\uffef]+")
_JOINERS = "\u200c\u200d"  # invisible, yet part of the spelling in Persian and Indic scripts
# Punctuation inside a word: Armenian stress, exclamation and question, and Hebrew abbreviation.
_INNER_MARKS = "\u055b\u055c\u055e\u05f4"
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u3001-\u312f\u31f0-\u31ff\uff66-\uff9f"  # CJK marks, kana, Bopomofo
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese characters
)
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_OPTIONAL_SPACE = re.compile(f"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")

_DASHES = "\u2010\u2011\u2012\u2013"  # typeset hyphens and the en dash, which become "-" in a number
_DIGIT_SEPARATORS = ".,:*\u00b7\u060c\u066b\u066c"  # with the raised decimal point and the Arabic separators
_PRIMES = "\u2032\u2033"  # feet and inches, or minutes and seconds
_CURRENCIES = "$\u00a3\u00a5\u20a0-\u20bf"
_NUMBER_OPENERS = rf" (\[{{\"'\u2018\u201c\u201e\u00ab,:;/=<>~+\u00b1{_CURRENCIES}"
# The first character class lets `re` skip other text quickly, so each lookbehind includes the mark itself.
_NUMBER_MARK = re.compile(
    rf"""([-{_DASHES}{_DIGIT_SEPARATORS}{_PRIMES}](?:
        (?<=\d.)(?=\d)  # 1,000 or 3-4
        | (?<=\d[{_PRIMES}])
        | (?<=[-{_DASHES}])(?<![^{_NUMBER_OPENERS}{_UNSPACED}].)(?:\.(?=\d)|(?=[{_CURRENCIES}]?\d))  # -5
        | (?<=\.)(?<![^{_NUMBER_OPENERS}].)(?=\d)  # .5
    ))""",
    re.VERBOSE,
)
# Chinese puts no space after a comma, so only a group of three digits shows a thousands separator.
_FULL_WIDTH_SENTENCE_COMMA = re.compile(r"\uff0c(?!\d{3}(?!\d))")
_RETAINED_PUNCTUATION = SPOKEN_SYMBOLS.union("-", _DIGIT_SEPARATORS, _PRIMES)

log = logging.getLogger(__name__)


def normalize(text: str, keep_case_and_punctuation: bool = False) -> str:
    """Return `text` in the form used for training and scoring. No rule depends on text beyond a space.

    >>> normalize("  Don't SHOUT, 'friend'!")
    "don't shout friend"
    >>> normalize("R&D: up 3.5%, to 1,000.")
    'r&d up 3.5% to 1,000'
    """
    text = text.translate(_CLEANUP)
    if not keep_case_and_punctuation:
        if not text.isascii():
            text = expand_presentation_forms(_FULL_WIDTH_SENTENCE_COMMA.sub(" ", text))
        text = _remove_outer_apostrophes(_remove_punctuation(lowercase_text(text)))
    return " ".join(unicodedata.normalize("NFC", text).split())


class VocabularyNormalizer:
    """`normalize` for an existing vocabulary: a spoken symbol or number mark with no token is a word break.

    That is how a model without the token was trained. Each such character is logged once.
    """

    def __init__(self, pieces: Collection[str], keep_case_and_punctuation: bool) -> None:
        self._keep_case_and_punctuation = keep_case_and_punctuation
        self._missing = frozenset() if keep_case_and_punctuation else _RETAINED_PUNCTUATION.difference(pieces)
        self._reported: set[str] = set()

    def normalize(self, text: str) -> str:
        """Return `normalize(text)`, with a word break for each mark that has no token."""
        normalized = normalize(text, self._keep_case_and_punctuation)
        if not (missing := self._missing.intersection(normalized)):
            return normalized
        for character in sorted(missing - self._reported):
            index = normalized.index(character)
            log.warning(
                "The model has no token for %r, as in %r, and reads it as a word break; "
                "write it as it is pronounced, or train with a new vocabulary",
                character,
                normalized[max(index - 20, 0) : index + 20],
            )
        self._reported |= missing
        return normalize(normalized.translate(dict.fromkeys(map(ord, missing), " ")))


def fold_token(piece: str) -> str:
    """Return the form that hotwords and language models match: lower case, with spaces for word breaks.

    A spoken symbol counts as a word, as does each character of a script without spaces. A number mark is a
    word break, because one token does not show whether its "." is a decimal point.
    """
    return separate_unspaced_characters(lowercase_text(piece).replace(WORD_START, " ").translate(_FOLDING))


def fold_words(text: str) -> list[str]:
    """Return the words of a phrase or sentence, in the form that `fold_token` gives to recognised text.

    >>> fold_words("AT&T's 3.5%")
    ['at', '&', "t's", '3', '5', '%']
    """
    return _remove_outer_apostrophes(fold_token(normalize(text))).split()


def expand_presentation_forms(text: str) -> str:
    """Replace ligatures and wide or narrow forms with their NFKC equivalents."""
    return _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def lowercase_text(text: str) -> str:
    """Like `str.lower`, except that a dotted capital I leaves no combining dot."""
    return text.replace("\u0130", "i").lower()


def separate_unspaced_characters(text: str) -> str:
    """Insert spaces around each character of a script that is written without spaces."""
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", text)


def remove_optional_spaces(text: str) -> str:
    """Remove the spaces that CER ignores: in Chinese or Thai, a space is an optional mark of a pause.

    >>> remove_optional_spaces("你好 世界 hello world")
    '你好世界hello world'
    """
    return _OPTIONAL_SPACE.sub("", text)


def count_unspaced_characters(text: str) -> int:
    """Count the characters of scripts without spaces between words, for which WER is not meaningful."""
    return len(_UNSPACED_CHARACTER.findall(text))


def is_mostly_unspaced(text: str) -> bool:
    """Return whether most characters of `text` belong to scripts without spaces."""
    return 2 * count_unspaced_characters(text) > len("".join(text.split()))


def _remove_punctuation(text: str) -> str:
    parts = _NUMBER_MARK.split(text)  # the marks are at odd indices
    if len(parts) == 1:
        return text.translate(_PUNCTUATION_TO_SPACE)
    return "".join(map(str.translate, parts, cycle((_PUNCTUATION_TO_SPACE, _DASHES_TO_HYPHEN))))


def _remove_outer_apostrophes(text: str) -> str:
    return _OUTER_APOSTROPHES.sub(" ", text) if "'" in text else text


class _LazyTranslationTable(dict[int, str]):
    """A table for `str.translate` that calls `rule` once for each character, and caches the result."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._rule(chr(code)))


def _clean_character(character: str) -> str:
    if character.isspace() or character in (WORD_START, "\u200b"):
        return " "
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Cs")
    return "" if is_invisible and character not in _JOINERS else character


def _replace_punctuation(character: str) -> str:
    if character in _APOSTROPHES:
        return "'"
    if character in _INNER_MARKS:
        return ""
    is_punctuation = unicodedata.category(character).startswith("P") and character not in SPOKEN_SYMBOLS
    return " " if is_punctuation else character


def _fold_character(character: str) -> str:
    return f" {character} " if character in SPOKEN_SYMBOLS else _replace_punctuation(character)


_CLEANUP, _FOLDING = _LazyTranslationTable(_clean_character), _LazyTranslationTable(_fold_character)
_PUNCTUATION_TO_SPACE = _LazyTranslationTable(_replace_punctuation)
_DASHES_TO_HYPHEN = dict.fromkeys(map(ord, _DASHES), "-")
