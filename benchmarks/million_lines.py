"""Time `tf-rnnt train` from its start to the end of its first step, on a manifest of a million lines.

    python -m benchmarks.million_lines LibriSpeech/dev-clean [--lines N] [-- --set text.units=sentencepiece]

Each line has a separate file, hard-linked to a recording of the corpus, and that recording's transcript with
one word misspelt, so that the vocabulary is as large as a large corpus's. Requires Linux or macOS.
"""

import argparse
import json
import os
import random
import shutil
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import describe_machine
from tf_rnnt.audio.reading import read_stated_duration
from tf_rnnt.data.corpus import read_corpus

LINES_PER_SPEAKER = 120  # as in LibriSpeech's 960 hours
MAX_RECORDING_COUNT = 500
BASELINE_LINE_COUNT = 2_000  # baseline run, whose memory is only the model's and TensorFlow's


def write_manifest(corpus: Path, directory: Path, line_count: int) -> None:
    """Write `many.jsonl` with `line_count` lines, and `few.jsonl` with the first `BASELINE_LINE_COUNT`."""
    rng, utterances = random.Random(0), read_corpus(corpus)
    utterances = rng.sample(utterances, min(MAX_RECORDING_COUNT, len(utterances)))
    directory.mkdir(parents=True, exist_ok=True)
    copies = [shutil.copyfile(utterance.audio, directory / utterance.audio.name) for utterance in utterances]
    sources = [
        (copy, read_stated_duration(copy), utterance.text)
        for copy, utterance in zip(copies, utterances, strict=True)
    ]
    with (
        (directory / "many.tmp").open("w") as full_file,
        (directory / "few.jsonl").open("w") as baseline_file,
    ):
        for index in range(line_count):
            (audio, seconds, text), speaker = rng.choice(sources), index // LINES_PER_SPEAKER
            name = f"{speaker}/{speaker}-{index:07d}{audio.suffix}"
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).hardlink_to(audio)
            words = text.split()
            words[rng.randrange(len(words))] += rng.choice(string.ascii_uppercase)
            line = {"audio_filepath": name, "duration": seconds, "text": " ".join(words), "speaker": speaker}
            for file in (full_file, baseline_file) if index < BASELINE_LINE_COUNT else (full_file,):
                print(json.dumps(line), file=file)
    (directory / "many.tmp").rename(directory / "many.jsonl")


def measure_first_step(manifest: Path, options: list[str]) -> tuple[float, float]:
    """Return the seconds until the first step's checkpoint is written, and the peak memory in GB."""
    with tempfile.TemporaryDirectory() as output_directory:
        command = [sys.executable, "-m", "tf_rnnt", "train", "--train", str(manifest)]
        command += ["--out", output_directory, "--set", "training.checkpoint_seconds=0", *options]
        start_time = time.monotonic()
        with subprocess.Popen(command) as process:
            while not Path(output_directory, "checkpoint.npz").exists():
                if process.poll() is not None:
                    sys.exit(f"training exited with status {process.returncode} before its first step")
                time.sleep(0.05)
            seconds = time.monotonic() - start_time
            process.kill()
            peak_memory = os.wait4(process.pid, 0)[2].ru_maxrss
    return seconds, peak_memory * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="unsegmented recordings, whose audio and text are reused")
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="directory in which the manifest is cached between runs")
    parser.add_argument("options", nargs="*", help="after --, more options for tf-rnnt train")
    arguments = parser.parse_intermixed_args()
    print(describe_machine(), file=sys.stderr)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.keep or Path(temporary_directory)
        if not (directory / "many.jsonl").exists():
            write_manifest(arguments.corpus, directory, arguments.lines)
        for name in ("few", "many"):
            seconds, peak_memory = measure_first_step(directory / f"{name}.jsonl", arguments.options)
            print(f"{name} lines: first step after {seconds:.1f} s, in {peak_memory:.2f} GB")


if __name__ == "__main__":
    main()
