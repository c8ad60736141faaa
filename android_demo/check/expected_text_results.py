"""Write Python's results for `TextParityTest`: `python expected_text_results.py OUTPUT`."""

import json
import logging
import sys
from pathlib import Path
from random import Random
from typing import Any

from tf_rnnt.decoding.hotword_list import parse_hotword
from tf_rnnt.decoding.hotwords import Hotwords, HotwordState
from tf_rnnt.errors import InputError
from tf_rnnt.text.normalization import SPOKEN_SYMBOLS, fold_token, fold_words

CASE_COUNT = 5000
CHARACTERS = [
    *"aB '-,\t▁ İé\u0301\u2019\u02bc\u05f3\u05f4\u055e\u00ad\u00a0\u200b\u200c\ufb01\uff04\uff76",
    *"语、ก\u0f40\u0f0b\U00020000\U00010400",
    *"''155.:\u2013\u2032\u066b\uff05\uff0c",
    *sorted(SPOKEN_SYMBOLS),
]
ENTRY_PARTS = [
    *["go", "go", " on", "▁G O", "7", "30", " ", "\t", "\u00a0", '"', ",", "-", "e1", "x" * 60],
    *[":", " :", ": ", "\uff1a", " :2.5", " :0", "1,5", "\uff12", " #0.35", " #1", " @go", " @GO_ON"],
]


def make_folding_case(random: Random) -> dict[str, Any]:
    text = "".join(random.choices(CHARACTERS, k=5))
    return {"text": text, "token": fold_token(text), "words": " ".join(fold_words(text))}


def make_entry_case(random: Random) -> dict[str, Any]:
    entry = "".join(random.choices(ENTRY_PARTS, k=random.randint(1, 5)))
    try:
        return {"entry": entry, **parse_hotword(entry)._asdict()}
    except InputError:
        return {"entry": entry}


def make_score_case(random: Random) -> dict[str, Any]:
    entries = [
        " ".join(random.choices(["a", "b", "ab", "a&b", "语"], k=random.randint(1, 3)))
        + random.choice(["", " :0", " :0.3", " :2.5"])
        for _ in range(4)
    ]
    pieces = ["<blank>", *random.choices(["▁a", "▁b", "▁a", "▁b", "b", "▁", "&", ".", "语"], k=10)]
    hotwords, match, scores = Hotwords(entries, pieces, 1), HotwordState(), []
    for token in range(1, len(pieces)):
        match = hotwords.advance(match, token)
        scores.append([hotwords.get_committed_score(match), hotwords.get_optimistic_score(match)])
    return {"entries": entries, "pieces": pieces, "scores": scores}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    generator = Random(0)
    factories = {"foldings": make_folding_case, "entries": make_entry_case, "scores": make_score_case}
    for name, make_case in factories.items():
        cases = [make_case(generator) for _ in range(CASE_COUNT)]
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(cases))
