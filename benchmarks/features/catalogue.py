"""The measured features. `inputs.py` generates their commands' input files at each of `SCALES`."""

from typing import NamedTuple

SCALES = (1, 10)

# The size of each input at scale 1.
CHECK_MINUTES = 30
TRAIN_MINUTES = 2
RECOGNITION_MINUTES = 2
HOTWORD_COUNT = 1000
TEXT_WORD_COUNT = 100_000
BLOCK_COUNT = 1


class Feature(NamedTuple):
    name: str  # `python_backend.PythonBackend` has a matching `_prepare_*` method
    base_input: str  # describes the input at scale 1
    command: str
    scales: tuple[int, ...] = SCALES


_AUDIO = f"{RECOGNITION_MINUTES} min"
_TEXT = f"{TEXT_WORD_COUNT:,} words"
_TRANSCRIBE = "transcribe --model MODEL"

FEATURES = [
    Feature("start", "3 s", f"{_TRANSCRIBE} short.wav", scales=(1,)),
    Feature("check", f"{CHECK_MINUTES} min", "check checked.jsonl"),
    Feature("train", f"{TRAIN_MINUTES} min", "train --train train.jsonl --epochs 1 --out OUT"),
    Feature("import", f"{BLOCK_COUNT} block", "import wav2vec2 --out OUT.keras"),
    Feature("export", f"{BLOCK_COUNT} block", "export conformer.keras --out OUT"),
    Feature("greedy", _AUDIO, f"{_TRANSCRIBE} speech.wav"),
    Feature("beam", _AUDIO, f"{_TRANSCRIBE} speech.wav --beam 4"),
    Feature("graves", _AUDIO, f"{_TRANSCRIBE} speech.wav --search graves"),
    Feature(
        "hotwords", f"{_AUDIO}, {HOTWORD_COUNT:,} phrases", f"{_TRANSCRIBE} speech.wav --hotwords names.txt"
    ),
    Feature("lm-build", _TEXT, "lm text.txt --out OUT"),
    Feature("lm-load", _TEXT, f"{_TRANSCRIBE} short.wav --lm words.arpa"),
    Feature("lm-decode", f"{_AUDIO}, {_TEXT}", f"{_TRANSCRIBE} speech.wav --lm words.arpa"),
    Feature("align", _AUDIO, "align --model MODEL speech.wav --text speech.txt"),
    Feature("evaluate", _AUDIO, "evaluate --model MODEL evaluate.jsonl"),
]
