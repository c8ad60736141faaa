"""Parse hotword files and entries. An entry is a phrase, with an optional weight: `PHRASE :3.0`."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from tf_rnnt.errors import InputError
from tf_rnnt.text.lines import read_text_lines
from tf_rnnt.text.normalization import WORD_START, expand_presentation_forms, fold_words

MAX_PHRASE_COUNT = 20_000
MAX_PHRASE_LENGTH = 100  # characters
MAX_ENTRY_LENGTH = 3 * MAX_PHRASE_LENGTH  # with the weight, the threshold and the label
MAX_WEIGHT = 100

# With the commas and semicolons of Chinese, Japanese and Arabic. A comma between digits is part of a number,
# and a weight or threshold in the next column belongs to the phrase before it.
_SEPARATOR = re.compile(r"(?!(?<=\d),\d)[,;\t\uff0c\uff1b\u3001\uff64\u060c\u061b](?! ?(?::|#0\.))")
_NUMBER = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
# The fields that sherpa-onnx's keyword spotter adds. "#1" is text, and so is "@name" with no field before it.
_THRESHOLD = re.compile(r" #[01]?[.,][0-9]+(?= [:@]|$)")
_LABEL = re.compile(r" @([^ ]+)(?= :|$)")
_WEIGHT = re.compile(
    r"(?:^|[ ,;]):([^ ].*|)$"  # "phrase :2", in which anything but a number is an error
    rf"|(?<![0-9]):({_NUMBER})$"  # "phrase:2", but not "10:30"
    r"|: ([-+]?[0-9]+[.,][0-9]+)$"  # "phrase: 2.0"
    r"|(?<![0-9])(?<![0-9] ): ([0-9])$"  # "phrase: 2", but not "Apollo: 13" or "3 : 1"
)
_AMBIGUOUS_WEIGHT = re.compile(r"[0-9]:[0-9][.,][0-9]+$")

log = logging.getLogger(__name__)


class Hotword(NamedTuple):
    phrase: str
    weight: float | None  # None selects the recognizer's `hotword_weight`


def read_phrases(path: Path) -> list[str]:
    """Return the validated entries of a file, separated by newlines, commas, semicolons or tabs."""
    entries, lines = [], read_text_lines(path, "a text file of hotwords (or in Python, a list)")
    for line_number, line in enumerate(lines, 1):
        for entry in filter(None, map(str.strip, _SEPARATOR.split(line))):
            origin = f"{path}, line {line_number}: "
            parse_hotword(entry, origin)
            entries.append(entry)
            check_phrase_count(len(entries), origin)
    if not entries:
        log.warning("%s: the file lists no hotwords", path)
    return entries


def check_phrase_count(count: int, origin: str = "") -> None:
    """Raise `InputError`, prefixed with `origin`, if `count` exceeds `MAX_PHRASE_COUNT`."""
    if count > MAX_PHRASE_COUNT:
        raise InputError(f"{origin}more than {MAX_PHRASE_COUNT:,} hotwords; use a language model instead")


def parse_hotword(entry: str, origin: str = "") -> Hotword:
    """Split an entry into its phrase and weight. `origin` is the prefix of an error message.

    >>> parse_hotword("the 10:30 train :2.5")
    Hotword(phrase='the 10:30 train', weight=2.5)
    """
    text = " ".join(expand_presentation_forms(entry).split()).strip('" ')  # spreadsheets add the quotes
    _check_length(text, MAX_ENTRY_LENGTH, origin)
    text = _remove_keyword_fields(text)
    if _AMBIGUOUS_WEIGHT.search(text):
        raise InputError(
            f"{origin}the hotword {text!r} is ambiguous; put a space before the colon if a weight follows "
            "it, or else replace the colon with a space"
        )
    weight = None
    if match := _WEIGHT.search(text):
        phrase, number = text[: match.start()].strip(), "".join(match.groups(""))
        weight = float(number.replace(",", ".")) if re.fullmatch(_NUMBER, number) else -1
        if not (phrase and 0 <= weight <= MAX_WEIGHT):
            raise InputError(
                f"{origin}expected a phrase and then a weight from 0 to {MAX_WEIGHT}, "
                f"as in 'Ada Lovelace :2.5', not {text!r}"
            )
        text = phrase
    if WORD_START in text:  # the output of sherpa-onnx's text2token
        text = text.replace(" ", "").replace(WORD_START, " ").strip()
    _check_length(text, MAX_PHRASE_LENGTH, origin)
    return Hotword(text, weight)


def _remove_keyword_fields(text: str) -> str:
    text, threshold_count = _THRESHOLD.subn("", text)
    if not (label := _LABEL.search(text)):
        return text
    before, after = text[: label.start()], text[label.end() :]
    repeats_phrase = "".join(fold_words(before)) == "".join(fold_words(label[1]))
    return before + after if threshold_count or repeats_phrase or _WEIGHT.search(before) else text


def _check_length(text: str, max_length: int, origin: str) -> None:
    if len(text) > max_length:
        raise InputError(
            f"{origin}the hotword {text[:30]!r}... has more than {MAX_PHRASE_LENGTH} characters; "
            "give one name or phrase on each line"
        )
