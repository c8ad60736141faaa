"""Measure a recognizer's error rates and speed on a corpus."""

import time
from collections.abc import Sequence
from copy import copy
from heapq import nlargest
from operator import itemgetter
from typing import Any

from tqdm import tqdm

from tf_rnnt.data.corpus.utterance import Utterance, raise_errors, serialize_error
from tf_rnnt.errors import InputError
from tf_rnnt.recognizer import Recognizer
from tf_rnnt.text.error_rates import EDIT_KINDS, ErrorCounts
from tf_rnnt.text.normalization import is_mostly_unspaced


def evaluate(
    recognizer: Recognizer, utterances: Sequence[Utterance | InputError], worst: int = 5, skip: bool = False
) -> dict[str, Any]:
    """Return the report that `tf-rnnt evaluate --json` prints.

    It has WER and CER as fractions, the errors by kind, and the real-time factor from file to text.

    utterances: an unreadable one, or an error in place of one, raises `InputError`.
    worst: how many of the utterances with the most errors to list. They are ranked by the `headline` rate,
        which is CER if most of the text has no spaces.
    skip: list such errors under `problems` instead, and score the other utterances, if there are any.
    """
    score = ErrorCounts(recognizer.steps.manifest.keep_case_and_punctuation)
    seconds, errors, misrecognized, references, start_time = 0.0, [], [], [], time.perf_counter()
    for utterance in tqdm(utterances, "Recognising", leave=False, disable=None):
        if isinstance(utterance, InputError):
            errors.append(utterance)
            continue
        name = f"{utterance.origin}: {utterance.audio}".removeprefix(": ")
        stream = recognizer.stream(live=False, name=name)
        try:
            for block in utterance.read_sample_blocks():
                stream.accept(block)
            result = stream.finish()
        except InputError as error:
            errors.append(copy(error))  # a copy has no traceback, which would keep the stream in memory
            continue
        references.append(utterance.text)
        seconds += result.duration
        word_errors, character_errors = score.add(utterance.text, result.text)
        if word_errors:
            misrecognized.append(
                {
                    "audio": str(utterance.audio),
                    "origin": utterance.origin,
                    "word_errors": word_errors,
                    "character_errors": character_errors,
                    "reference": score.normalize_text(utterance.text),
                    "hypothesis": score.normalize_text(result.text),
                }
            )
    elapsed = time.perf_counter() - start_time
    if not (skip and references):
        raise_errors(errors)
    headline = "cer" if is_mostly_unspaced(" ".join(map(score.normalize_text, references))) else "wer"
    get_error_count = itemgetter("character_errors" if headline == "cer" else "word_errors")
    return {
        "headline": headline,
        "wer": score.wer,
        "cer": score.cer,
        "rtf": elapsed / seconds if seconds else 0.0,
        "utterances": score.utterances,
        "seconds": round(seconds, 3),
        "words": score.words,
        "word_errors": score.word_errors,
        **{kind: score.word_edits[kind] for kind in EDIT_KINDS.values()},
        "characters": score.characters,
        "character_errors": score.character_errors,
        **{f"character_{kind}": score.character_edits[kind] for kind in EDIT_KINDS.values()},
        "worst": nlargest(worst, filter(get_error_count, misrecognized), key=get_error_count),
        "problems": list(map(serialize_error, errors)),
    }
