"""Compare when models emit words: `python training/an4/emission_delay.py MANIFEST BASELINE OTHER...`."""

import sys

import numpy as np

from tf_rnnt import Recognizer
from tf_rnnt.data.corpus import read_corpus


def main(manifest: str, *models: str) -> None:
    recordings = [utterance.read_samples() for utterance in read_corpus(manifest)]
    baseline, *others = ([*map(Recognizer(model).transcribe, recordings)] for model in models)
    for model, results in zip(models[1:], others, strict=True):
        # Words can be paired only where both models give the same transcript.
        delays_ms = [
            1000 * (word.end - reference_word.end)
            for result, reference in zip(results, baseline, strict=True)
            if result.text == reference.text
            for word, reference_word in zip(result.words, reference.words, strict=True)
        ]
        standard_error = np.std(delays_ms) / np.sqrt(len(delays_ms))
        print(
            f"{model}: {len(delays_ms)} words end {np.mean(delays_ms):+.0f} ms later, "
            f"standard error {standard_error:.0f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
