"""Generate the quickstart's corpus: digit sequences, concatenated from the packaged synthetic words."""

import json
import wave
from pathlib import Path

import numpy as np

from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio
from tf_rnnt.files import ASSETS, write_atomically

# For each split: its range of voices, as fractions of all voices, and its utterance count.
SPLITS = {"train": (0.0, 0.84, 1200), "valid": (0.84, 0.9, 40), "test": (0.9, 1.0, 100)}
MAX_DIGIT_COUNT = 5
MAX_PAUSE_SAMPLES = SAMPLE_RATE // 5


def write_digits(directory: Path) -> None:
    """Write `train.jsonl`, `valid.jsonl` and `test.jsonl`, with their audio, into the new `directory`."""
    index = json.loads((ASSETS / "digits" / "digits.json").read_bytes())
    all_samples = read_audio(ASSETS / "digits" / "digits.opus")
    rng = np.random.default_rng(0)
    training_digits: set[tuple[int, ...]] = set()
    with write_atomically(directory) as temporary_path:
        for split, (first, last, utterance_count) in SPLITS.items():
            voices = index["voices"][round(first * len(index["voices"])) : round(last * len(index["voices"]))]
            (temporary_path / split).mkdir(parents=True)
            lines = []
            for number in range(utterance_count):
                digits = _sample_digits(rng, excluded=training_digits if split != "train" else set())
                if split == "train":
                    training_digits.add(digits)
                spans = voices[number % len(voices)]["spans"]
                name = f"{split}/{number:04d}.wav"
                words = [all_samples[slice(*spans[digit])] for digit in digits]
                _write_wav(temporary_path / name, _join_words(words, rng))
                text = " ".join(index["words"][digit] for digit in digits)
                lines.append(json.dumps({"audio_filepath": name, "text": text}) + "\n")
            (temporary_path / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")


def _sample_digits(rng: np.random.Generator, excluded: set[tuple[int, ...]]) -> tuple[int, ...]:
    while True:
        digits = tuple(rng.integers(10, size=rng.integers(1, MAX_DIGIT_COUNT + 1)).tolist())
        if digits not in excluded:
            return digits


def _join_words(words: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    samples = np.concatenate([np.pad(word, rng.integers(MAX_PAUSE_SAMPLES // 2, size=2)) for word in words])
    return samples + rng.normal(0, 3e-4, len(samples))  # a microphone's noise floor


def _write_wav(path: Path, samples: np.ndarray) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
