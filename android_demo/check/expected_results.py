"""Write the Python runtime's results for `ParityTest`: `python expected_results.py BUNDLES OUTPUT`."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np

from tf_rnnt import Recognizer
from tf_rnnt.audio.reading import read_audio
from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.files import ASSETS

BLOCK_SIZE = 8000  # samples between two partial results
HOTWORDS = [
    *["Rubout", "TWENTY-one", "one eight", "eight four m", " 'enter' ", "r e", "oh", "four", ""],
    *["fif\u00adty", "\uff53ix", "naïve", "sE\u0301vÉn", "ÉIxG h", "语", "\U00010428", "c\u2019d"],
    *["eight :4", "one eight four :0.5", "fifteen:3,5", "r&e :3 #0.25 @re"],
]
SEARCHES: dict[str, dict[str, Any]] = {
    "greedy": {},
    "beam 4": {"beam": 4},
    "beam 12, short pause": {"beam": 12, "pause": 0.3},
    "hotwords": {"hotwords": HOTWORDS, "hotword_weight": 2.5},
}


def load_recordings() -> dict[str, dict[str, np.ndarray]]:
    """Return int16 recordings by test set and name. Without the test data, the AN4 set is empty."""
    speech, silence = read_audio(ASSETS / "check.opus"), np.zeros(2 * SAMPLE_RATE, np.float32)
    digits = read_audio(ASSETS / "digits/digits.opus")[: 30 * SAMPLE_RATE]
    an4 = {}
    if data_directory := os.environ.get("TF_RNNT_TEST_DATA"):
        manifest = Path(data_directory, "data/an4/test.jsonl")
        files = [json.loads(line)["audio_filepath"] for line in manifest.read_text().splitlines()]
        an4 = {Path(file).stem: read_audio(manifest.parent / file) for file in files}
    assorted = {
        "speech": speech,
        "empty": speech[:0],
        "twice": np.concatenate([speech, silence, speech]),
        "long": np.concatenate([*[speech] * 5, digits, *list(an4.values())[::13]]),
    }
    return {
        name: {key: (audio * 32768).clip(-32768, 32767).astype("<i2") for key, audio in recordings.items()}
        for name, recordings in {"AN4 test": an4, "assorted": assorted}.items()
    }


def compute_results(recognizer: Recognizer, samples: np.ndarray) -> dict[str, Any]:
    """Stream `samples`, and return every partial result and the final one."""
    stream = recognizer.stream()
    starts = range(0, len(samples), BLOCK_SIZE)
    partials = [stream.accept(samples[start : start + BLOCK_SIZE]) for start in starts]
    result = stream.finish()
    return {
        "partials": [[len(partial.new_segments), partial.partial] for partial in partials],
        "text": result.text,
        "tokens": result.tokens,
        "words": [[*word, word.confidence] for word in result.words],
        "segments": [segment[:3] for segment in result.segments],
    }


if __name__ == "__main__":
    bundles, output_directory = map(Path, sys.argv[1:])
    test_sets = load_recordings()
    for name, samples in (test_sets["AN4 test"] | test_sets["assorted"]).items():
        samples.tofile(output_directory / f"{name}.pcm")
    models = {"stateless": ASSETS / "an4"} | {
        name: bundles / name for name in ("lstm", "monotonic", "ctc", "pieces")
    }
    combinations = [
        (model, search, "AN4 test") for model in ("stateless", "lstm") for search in ("greedy", "beam 4")
    ]
    combinations += [(model, search, "assorted") for model in models for search in SEARCHES]
    for model in ("bidirectional", "takes_length"):
        models[model] = bundles / model
        combinations.append((model, "greedy", "assorted"))
    cases = []
    for model, search, test_set in combinations:
        recognizer = Recognizer(models[model], **SEARCHES[search])
        results = {
            name: compute_results(recognizer, samples) for name, samples in test_sets[test_set].items()
        }
        case = {
            "name": f"{model}, {search}, {test_set}",
            "bundle": str(models[model]),
            "block_size": BLOCK_SIZE,
        }
        cases.append(case | {"options": SEARCHES[search], "recordings": results})
    (output_directory / "cases.json").write_text(json.dumps(cases))
    shutil.make_archive(str(output_directory / "an4"), "zip", ASSETS / "an4")  # as `export` does
