"""The LibriSpeech speakers on which the `english` head is trained and validated."""

from pathlib import Path

from tf_rnnt.data.corpus import Utterance, read_corpus

VALID_SPEAKERS = {"84", "174", "251", "422", "652", "777", "1272", "1462", "1993", "2086", "2803", "7850"}


def read_splits(librispeech: Path) -> tuple[list[Utterance], list[Utterance]]:
    """Return the training and validation utterances.

    Both are from the dev splits: the encoder was trained on the others, and makes far fewer errors there.
    """
    utterances = read_corpus(librispeech / "dev-clean", librispeech / "dev-other")
    return (
        [utterance for utterance in utterances if utterance.speaker not in VALID_SPEAKERS],
        [utterance for utterance in utterances if utterance.speaker in VALID_SPEAKERS],
    )
