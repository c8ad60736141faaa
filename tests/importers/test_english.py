"""The `english` model with its published weights, which the first run downloads."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests.importers.music import MUSIC
from tf_rnnt import Recognizer
from tf_rnnt.audio.reading import read_audio
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.cache import ENGLISH_HEAD
from tf_rnnt.text.error_rates import ErrorCounts

WITHOUT_TENSORFLOW = (
    "import sys; sys.modules.update(tensorflow=None, huggingface_hub=None);"
    "from tf_rnnt.cli import main; main(sys.argv[1:])"
)


@pytest.fixture(scope="module")
def recognizer(shared):
    return Recognizer("english")


def test_the_head_is_small():
    assert ENGLISH_HEAD.stat().st_size <= 3_000_000


def test_cached_model_transcribes_librispeech_without_tensorflow(recognizer, shared):
    """None of these speakers is in the head's training set."""
    arguments = ["evaluate", "--model", "english", shared / "data/librispeech", "--json"]
    report = json.loads(subprocess.check_output([sys.executable, "-c", WITHOUT_TENSORFLOW, *arguments]))
    assert report["words"] == 850
    assert report["wer"] <= 0.055


@pytest.mark.parametrize("gain", [0, 1])
def test_leading_silence_or_noise_preserves_accuracy_and_timestamps(recognizer, shared, gain):
    pause = gain * read_audio(shared / "data/noise/exercise_bike.flac")[: round(5.4 * 16_000)]
    baseline_errors, delayed_errors = ErrorCounts(), ErrorCounts()
    for utterance in read_corpus(shared / "data/librispeech")[::6]:
        baseline = recognizer.transcribe(utterance.read_samples())
        delayed = recognizer.transcribe(np.concatenate([pause, utterance.read_samples()]))
        baseline_errors.add(utterance.text, baseline.text)
        delayed_errors.add(utterance.text, delayed.text)
        assert delayed.words[-1].end - 5.4 == pytest.approx(baseline.words[-1].end, abs=0.15)
        assert baseline.duration - 1 < baseline.words[-1].end <= baseline.duration
    assert delayed_errors.word_errors <= baseline_errors.word_errors + 4


@pytest.mark.parametrize("beam", [None, 4])
def test_music_produces_no_text(shared, beam):
    recognizer = Recognizer("english", beam=beam)
    texts = {name: recognizer.transcribe(samples).text for name, samples in MUSIC.items()}
    assert texts == dict.fromkeys(MUSIC, "")


def test_speech_over_music_is_transcribed(recognizer):
    speech = read_audio(ASSETS / "check.opus")
    errors = ErrorCounts()
    mixed = speech + 0.2 * MUSIC["plucked chords"][: len(speech)]
    errors.add(recognizer.transcribe(speech).text, recognizer.transcribe(mixed).text)
    assert errors.word_errors <= 2
