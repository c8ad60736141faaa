"""Synthesise the quickstart's spoken digits, and the sentence that export checks a bundle on.

python training/digits/synthesise.py --out tf_rnnt/assets
"""

import argparse
import io
import json
import random
import subprocess
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

SAMPLE_RATE = 16_000
FRAME_SAMPLES = SAMPLE_RATE // 100
GAP_SAMPLES = 4 * FRAME_SAMPLES  # keeps the codec from leaking one clip into the next
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SENTENCE = "On Sunday morning we walked down to the harbour, and watched the fishing boats come home."

ESPEAK_ACCENTS = ["en", "en-us", "en-us-nyc", "en-gb-x-rp", "en-gb-x-gbclan", "en-gb-x-gbcwmd"]
ESPEAK_ACCENTS += ["en-gb-scotland", "en-029"]
# The plain male and female variants: no robots, whispers or croaks.
ESPEAK_VARIANTS = ["m1", "m2", "m3", "m4", "m5", "m6", "m7", "f1", "f2", "f3", "f4", "f5"]
ESPEAK_VARIANTS += ["klatt", "klatt2", "klatt3", "klatt4"]
ESPEAK_SETS_PER_VARIANT = 5

PIPER_VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"]
PIPER_SETS_PER_VOICE = 10
MAX_PIPER_ATTEMPTS = 30


class Voice(NamedTuple):
    """One clip of each of the ten words, with the same synthesis settings."""

    name: str
    clips: list[np.ndarray]


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    """Convert mono `samples` from `rate` Hz to 16 kHz."""
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
    frame.sample_rate = rate
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    frames = resampler.resample(frame) + resampler.resample(None)
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def find_active_frames(range_db: float, samples: np.ndarray) -> np.ndarray:
    """Return the indices of the 10 ms frames whose power is within `range_db` of the maximum."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    power = np.square(frames).mean(axis=1)
    return np.flatnonzero(power > power.max() * 10 ** (-range_db / 10))


def trim_and_normalize(samples: np.ndarray) -> np.ndarray:
    """Trim leading and trailing silence, and scale to -23 dB RMS, or less if that would clip."""
    active = find_active_frames(38, samples)  # low enough to keep the f of "four" and the t of "eight"
    clip = samples[max(active[0] - 1, 0) * FRAME_SAMPLES : (active[-1] + 2) * FRAME_SAMPLES]
    return clip * min(0.07 / clip.std(), 0.8 / np.abs(clip).max())


def synthesise_espeak(word: str, options: list[str]) -> np.ndarray:
    wav = subprocess.run(["espeak-ng", "--stdout", *options, word], check=True, capture_output=True).stdout
    with wave.open(io.BytesIO(wav)) as reader:
        samples = np.frombuffer(reader.readframes(reader.getnframes()), np.int16) / 32768
        return trim_and_normalize(resample(samples, reader.getframerate()))


def generate_espeak_voices(rng: random.Random) -> Iterator[Voice]:
    for variant in ESPEAK_VARIANTS:
        for accent in rng.sample(ESPEAK_ACCENTS, ESPEAK_SETS_PER_VARIANT):
            pitch, speed = rng.randint(30, 70), rng.randint(145, 210)
            options = ["-v", f"{accent}+{variant}", "-p", str(pitch), "-s", str(speed)]
            # Punctuation selects the intonation: pitch does not always fall on a digit inside a string.
            clips = [synthesise_espeak(word + rng.choice(".,?"), options) for word in WORDS]
            yield Voice(f"espeak/{accent}+{variant}/pitch-{pitch}-speed-{speed}", clips)


def load_piper_voice(name: str) -> PiperVoice:
    path = f"en/{name.replace('-', '/')}/{name}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", file) for file in (path, f"{path}.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # deterministic summation order on any number of cores
    session = onnxruntime.InferenceSession(model, options)
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_text("utf-8"))))


def synthesise_piper(piper: PiperVoice, text: str, style: SynthesisConfig) -> np.ndarray:
    samples = np.concatenate([chunk.audio_float_array for chunk in piper.synthesize(text, style)])
    return trim_and_normalize(resample(samples, piper.config.sample_rate))


def is_one_word(clip: np.ndarray) -> bool:
    """Return whether the duration and pauses are those of one word. Piper can truncate or add speech."""
    longest_pause = np.diff(find_active_frames(30, clip)).max(initial=0) * FRAME_SAMPLES
    return bool(0.25 * SAMPLE_RATE <= len(clip) <= 0.8 * SAMPLE_RATE and longest_pause <= 0.14 * SAMPLE_RATE)


def synthesise_piper_word(piper: PiperVoice, word: str, style: SynthesisConfig) -> np.ndarray:
    for _ in range(MAX_PIPER_ATTEMPTS):
        clip = synthesise_piper(piper, f"{word},", style)  # before ".", cori says "fave" for "five"
        if is_one_word(clip):
            return clip
    raise RuntimeError(f"no valid clip of {word!r} in {MAX_PIPER_ATTEMPTS} attempts with {style}")


def generate_piper_voices(rng: random.Random) -> Iterator[Voice]:
    for name in PIPER_VOICES:
        piper = load_piper_voice(name)
        for _ in range(PIPER_SETS_PER_VOICE):
            length, noise = rng.uniform(0.9, 1.25), rng.uniform(0.3, 0.7)
            style = SynthesisConfig(length_scale=length, noise_scale=noise, noise_w_scale=noise)
            clips = [synthesise_piper_word(piper, word, style) for word in WORDS]
            yield Voice(f"piper/{name}/length-{length:.2f}-noise-{noise:.2f}", clips)


def write_opus(path: Path, samples: np.ndarray, bit_rate: int) -> None:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        container.mux(stream.encode(frame) + stream.encode(None))


def write_digits(directory: Path, voices: list[Voice]) -> None:
    """Write all clips as one recording, and an index of their sample offsets."""
    gap = np.zeros(GAP_SAMPLES, np.float32)
    segments, index, offset = [gap], [], GAP_SAMPLES
    for voice in voices:
        spans = []
        for clip in voice.clips:
            segments += [clip, gap]
            spans.append([offset, offset + len(clip)])
            offset += len(clip) + GAP_SAMPLES
        index.append({"name": voice.name, "spans": spans})
    directory.mkdir(parents=True, exist_ok=True)
    write_opus(directory / "digits.opus", np.concatenate(segments), bit_rate=18_000)
    (directory / "digits.json").write_text(json.dumps({"words": WORDS, "voices": index}) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="output directory for digits/ and check.opus")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    rng = random.Random(arguments.seed)
    onnxruntime.set_seed(arguments.seed)  # Piper samples its noise inside the graph
    voices = [*generate_espeak_voices(rng), *generate_piper_voices(rng)]
    rng.shuffle(voices)  # so that any suffix of the list is an unbiased held-out set
    write_digits(arguments.out / "digits", voices)

    sentence = synthesise_piper(load_piper_voice(PIPER_VOICES[0]), SENTENCE, SynthesisConfig())
    write_opus(arguments.out / "check.opus", np.pad(sentence, 10 * FRAME_SAMPLES), bit_rate=24_000)


if __name__ == "__main__":
    main()
