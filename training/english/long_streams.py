"""Score `english` on long streams: `python -m training.english.long_streams DATA NOISE...`."""

import random
import sys
from itertools import accumulate, cycle

import numpy as np

from tf_rnnt import Recognizer
from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.text.error_rates import ErrorCounts

SAMPLES_PER_MINUTE = 60 * SAMPLE_RATE
PAUSE_COUNT = 25  # utterances that are each decoded after a one-minute pause


def main(corpus: str, noise_file: str, *more_noise_files: str) -> None:
    recognizer, utterances = Recognizer("english"), read_corpus(corpus)
    random.Random(0).shuffle(utterances)  # so that the speaker changes at nearly every boundary
    end_offsets = accumulate(len(utterance.read_samples()) for utterance in utterances)
    count = next(
        (index for index, end in enumerate(end_offsets, 1) if end >= 10 * SAMPLES_PER_MINUTE), len(utterances)
    )
    audio = [utterance.read_samples() for utterance in utterances[:count]]
    texts = [utterance.text for utterance in utterances[:count]]

    def print_wer(title: str, references: list[str], hypotheses: list[str]) -> None:
        score = ErrorCounts()
        score.add(" ".join(references), " ".join(hypotheses))
        print(f"{title}: WER {score.wer:.2%} ({score.word_errors} of {score.words})", flush=True)

    separate_hypotheses = [recognizer.transcribe(samples).text for samples in audio]
    print_wer(f"{count} utterances alone", texts, separate_hypotheses)
    print_wer("Joined", texts, [recognizer.transcribe(np.concatenate(audio)).text])
    print_wer(f"The first {PAUSE_COUNT} alone", texts[:PAUSE_COUNT], separate_hypotheses[:PAUSE_COUNT])
    noises = [np.resize(read_audio(path), SAMPLES_PER_MINUTE) for path in (noise_file, *more_noise_files)]
    for name, pauses in {"silence": [np.zeros(SAMPLES_PER_MINUTE, np.float32)], "noise": noises}.items():
        pairs = zip(cycle(pauses), audio[:PAUSE_COUNT])
        hypotheses = [recognizer.transcribe(np.concatenate(pair)).text for pair in pairs]
        print_wer(f"After a minute of {name}", texts[:PAUSE_COUNT], hypotheses)


if __name__ == "__main__":
    main(*sys.argv[1:])
