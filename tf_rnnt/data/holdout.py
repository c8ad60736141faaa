"""Split a validation set, the hold-out, from a corpus."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.identity import label_recordings, normalize_speaker
from tf_rnnt.text.normalization import normalize

DEFAULT_FRACTION, DEFAULT_MAX_COUNT = 0.05, 2000
# To avoid splitting a speaker, the hold-out may reach this fraction and this multiple of `max_count`.
MAX_FRACTION, MAX_COUNT_FACTOR = 0.2, 4
MAX_COVERED_TEXTS = 20_000  # with more distinct texts, only very rare words can be missing from training

Split = tuple[list[Utterance], list[Utterance]]


class HoldOut(TypedDict):
    """A split as a run stores it: a key of `GROUPINGS`, and the labels of the held-out groups."""

    grouping: str
    groups: list[str]


def hold_out(
    utterances: Sequence[Utterance],
    fraction: float = DEFAULT_FRACTION,
    max_count: int = DEFAULT_MAX_COUNT,
    seed: int = 0,
) -> Split:
    """Split `utterances` into a training and a validation list.

    Validation gets about `fraction` of them, or about `max_count` if that is fewer. The split is by speaker;
    by recording if speakers are unknown or too few; otherwise by utterance. It depends on `seed`, and not on
    the order of `utterances` or the location of the corpus.
    """
    return choose_hold_out(utterances, fraction, max_count, seed)[1]


def choose_hold_out(
    utterances: Sequence[Utterance],
    fraction: float = DEFAULT_FRACTION,
    max_count: int = DEFAULT_MAX_COUNT,
    seed: int = 0,
    legacy: bool = False,
) -> tuple[HoldOut, Split]:
    """Split as `hold_out` does, and also return the `HoldOut` that reproduces the split.

    `legacy` selects the algorithm of version 0.1.0, whose runs did not store their hold-out.
    """
    if not 0 <= fraction < 1:
        raise ValueError(f"fraction must be at least 0 and below 1, not {fraction}")
    target = min(int(fraction * len(utterances)), max_count)
    limit = max(target, min(int(MAX_FRACTION * len(utterances)), MAX_COUNT_FACTOR * max_count))
    units, is_closed_vocabulary = ({}, False) if legacy else _find_required_units(utterances)
    groupings = ["legacy speaker", "legacy recording", "legacy utterance"]
    if not legacy:
        has_speakers = any(normalize_speaker(utterance.speaker) for utterance in utterances)
        groupings = ["speaker", "recording", "utterance"][not has_speakers :]
    for grouping in groupings:
        groups = GROUPINGS[grouping](utterances)
        sizes = Counter(groups)
        group_units = defaultdict[str, set[str]](set)
        for group, utterance in zip(groups, utterances, strict=True) if units else ():
            group_units[group] |= units[utterance.text]
        chosen = _choose_groups(sizes, group_units, target, limit, seed)
        # In an open vocabulary every large group has a rare character, which is no reason to split groups.
        if 2 * chosen.total() < target and units and (grouping == "speaker" or not is_closed_vocabulary):
            chosen = _choose_groups(sizes, {}, target, limit, seed)
        if 2 * chosen.total() >= target:
            break
    return {"grouping": grouping, "groups": sorted(chosen)}, _split_by_group(utterances, groups, set(chosen))


def apply_hold_out(utterances: Sequence[Utterance], choice: HoldOut) -> Split:
    """Split `utterances` into training and validation by the stored `choice`."""
    return _split_by_group(utterances, GROUPINGS[choice["grouping"]](utterances), set(choice["groups"]))


def find_untrained_words(training: Sequence[Utterance], validation: Sequence[Utterance]) -> list[str]:
    """Return the words that only `validation` has. For an open vocabulary that is normal, so return none."""
    units, is_closed_vocabulary = _find_required_units([*training, *validation])
    if not is_closed_vocabulary:
        return []
    trained = set[str]().union(*(units[text] for text in {utterance.text for utterance in training}))
    return sorted(set[str]().union(*units.values()) - trained)


def _find_required_units(utterances: Sequence[Utterance]) -> tuple[dict[str, set[str]], bool]:
    """Return each text's units, which training must cover, and whether the vocabulary is closed.

    It is closed if there are fewer distinct words than utterances, as with commands. Then the units are
    words, and otherwise characters.
    """
    texts = {utterance.text for utterance in utterances}
    if len(texts) > MAX_COVERED_TEXTS:
        return {}, False
    words = {text: set(normalize(text).split()) for text in texts}
    if len(set[str]().union(*words.values())) < len(utterances):
        return words, True
    return {text: set("".join(words[text])) for text in texts}, False


def _choose_groups(
    sizes: Counter[str], units: Mapping[str, set[str]], target: int, limit: int, seed: int
) -> Counter[str]:
    """Return the held-out groups and their sizes. Every unit remains in at least one training group."""

    def hash_group(group: str) -> bytes:  # unlike a shuffle, it stays the same when the corpus grows
        return hashlib.blake2b(f"{seed} {group}".encode(errors="backslashreplace"), digest_size=8).digest()

    remaining = Counter(unit for group_units in units.values() for unit in group_units)
    chosen, count = Counter[str](), 0
    for group in sorted(sizes, key=hash_group):
        if count >= target:
            break
        if count + sizes[group] <= limit and all(remaining[unit] > 1 for unit in units.get(group, ())):
            remaining.subtract(units.get(group, ()))
            chosen[group] = sizes[group]
            count += sizes[group]
    return chosen


def _split_by_group(utterances: Sequence[Utterance], groups: list[str], chosen: set[str]) -> Split:
    return (
        [utterance for utterance, group in zip(utterances, groups, strict=True) if group not in chosen],
        [utterance for utterance, group in zip(utterances, groups, strict=True) if group in chosen],
    )


def _label_speakers(utterances: Sequence[Utterance]) -> list[str]:
    """Label each utterance with its speaker, or with its recording if it has none."""
    speakers = [normalize_speaker(utterance.speaker) for utterance in utterances]
    unnamed = [utterance for utterance, speaker in zip(utterances, speakers, strict=True) if not speaker]
    recordings = iter(label_recordings(unnamed))
    return [speaker or next(recordings) for speaker in speakers]


def _label_segments(utterances: Sequence[Utterance]) -> list[str]:
    labels, offsets = label_recordings(utterances), (utterance.offset or 0 for utterance in utterances)
    return [f"{label} {offset:.3f}" for label, offset in zip(labels, offsets, strict=True)]


# Runs store these keys and the groups' labels, so a change to a function needs a new key.
GROUPINGS: dict[str, Callable[[Sequence[Utterance]], list[str]]] = {
    "speaker": _label_speakers,
    "recording": label_recordings,
    "utterance": _label_segments,
    "legacy speaker": lambda utterances: [item.speaker or item.audio.name for item in utterances],
    "legacy recording": lambda utterances: [utterance.audio.name for utterance in utterances],
    "legacy utterance": lambda utterances: [utterance.identity for utterance in utterances],
}
