"""Choose the validation set of a run, and warn of leakage from the training set."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.holdout import HoldOut, Split, apply_hold_out, choose_hold_out, find_untrained_words
from tf_rnnt.data.identity import count_shared_utterances
from tf_rnnt.errors import format_list
from tf_rnnt.train.fingerprints import estimate_overlap, hash_listing, make_sketch
from tf_rnnt.train.run_directory import AUDIO_SKETCH, HOLD_OUT, SKETCH, Record

log = logging.getLogger(__name__)


def split_corpus(utterances: Sequence[Utterance], seed: int, stored: Record | None) -> tuple[HoldOut, Split]:
    """Choose the hold-out. A resumed run keeps the one in its `stored` record, even if lines have changed."""
    if stored and stored.get(HOLD_OUT):
        choice, split = stored[HOLD_OUT], apply_hold_out(utterances, stored[HOLD_OUT])
    elif stored and AUDIO_SKETCH not in stored:
        choice, split = _recover_legacy_hold_out(utterances, seed, stored.get(SKETCH, []))
    else:
        choice, split = choose_hold_out(utterances, seed=seed)
    log.info("Holding out %d utterances for validation.", len(split[1]))
    if words := find_untrained_words(*split):
        advice = "start a run in another directory" if stored else "choose the validation set with --valid"
        log.warning("Only the hold-out has these words: %s. To train them, %s.", format_list(words), advice)
    return choice, split


def warn_of_leakage(
    training: Sequence[Utterance], validation: Sequence[Utterance], record: Record, stored: Record | None
) -> None:
    """Warn if `validation` overlaps `training`, or the data that the `stored` record was trained on."""
    consequence = "so the validation loss and WER will be too low"
    if count := count_shared_utterances(training, validation):
        message = "%d of %d validation utterances are also in the training data, %s."
        log.warning(message, count, len(validation), consequence)
    if stored and record[SKETCH]:
        removed = set(stored.get(SKETCH, [])) - set(record[SKETCH])
        if removed.intersection(hash_listing(validation)[1]):
            log.warning("This run has already trained on some of its validation utterances, %s.", consequence)


def _recover_legacy_hold_out(
    utterances: Sequence[Utterance], seed: int, sketch: list[int]
) -> tuple[HoldOut, Split]:
    """Reproduce a 0.1.0 hold-out. That version read fewer speaker columns, so also try without speakers."""
    choice, split = choose_hold_out(utterances, seed=seed, legacy=True)
    if (overlap := _estimate_training_overlap(split, sketch)) < 1:
        unnamed = [replace(utterance, speaker=None) for utterance in utterances]
        other, other_split = choose_hold_out(unnamed, seed=seed, legacy=True)
        if _estimate_training_overlap(other_split, sketch) > overlap:
            other["grouping"] = other["grouping"].replace("speaker", "recording")
            return other, apply_hold_out(utterances, other)
    return choice, split


def _estimate_training_overlap(split: Split, sketch: list[int]) -> float:
    return estimate_overlap(make_sketch(hash_listing(split[0])[1]), sketch)
