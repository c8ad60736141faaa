"""Waveform augmentation: silence trimming, speed perturbation, band limiting, additive noise and gain."""

import numpy as np

from tf_rnnt.audio.reading import SAMPLE_RATE, read_audio, resample
from tf_rnnt.config import AugmentConfig
from tf_rnnt.errors import InputError

RATE_STEP = 400  # Hz; a simple ratio of rates needs only a short resampling filter
LEVEL_WINDOW = SAMPLE_RATE // 50
SPEECH_MARGIN = SAMPLE_RATE // 10  # samples; preserves quiet consonants at the boundaries of speech
NOISE_SAMPLES = 2**17


class Augmenter:
    """Applies random waveform augmentation. All waveforms are 16 kHz float samples `[N]`."""

    def __init__(self, config: AugmentConfig) -> None:
        self._config = config
        self._noises = [read_audio(path) for path in config.noise_files]
        for path, noise in zip(config.noise_files, self._noises, strict=True):
            if not noise.any():
                raise InputError(f"{path}: the noise recording is silent")
        if not self._noises:
            rng = np.random.default_rng(0)
            self._noises = [synthesize_noise(rng) for _ in range(48)]

    def augment(self, samples: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
        """Return augmented `samples`. `strength`, from 0 to 1, scales the noise, band limiting and gain."""
        config = self._config
        if rng.random() < config.trim_probability:
            samples = trim_silence(samples, rng)
        speed = 1 + rng.uniform(-config.speed, config.speed)
        samples = resample(samples, round(speed * SAMPLE_RATE / RATE_STEP) * RATE_STEP)
        if rng.random() < config.noise_probability * strength:
            low, high = sorted(config.noise_snr_db)
            noise_rms = compute_rms(samples) * _db_to_gain(-rng.uniform(low, high))
            samples = samples + self._sample_noise(len(samples), noise_rms, rng)
        return self._apply_channel(samples, rng, strength)

    def generate_noise_example(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return noise only, -30 to 6 dB relative to `samples`. With no labels, it trains for no output."""
        noise_rms = compute_rms(samples) * _db_to_gain(rng.uniform(-30, 6))
        return self._apply_channel(self._sample_noise(len(samples), noise_rms, rng), rng, 1.0)

    def _apply_channel(self, samples: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
        if rng.random() < self._config.telephone_probability * strength:
            samples = resample(resample(samples, 2 * SAMPLE_RATE), SAMPLE_RATE // 2)
        return (samples * _db_to_gain(rng.uniform(-1, 1) * self._config.gain_db * strength)).clip(-1, 1)

    def _sample_noise(self, length: int, rms: float, rng: np.random.Generator) -> np.ndarray:
        noise = self._noises[rng.integers(len(self._noises))]
        segment = noise.take(np.arange(length) + rng.integers(len(noise)), mode="wrap")
        return segment * (rms / max(compute_rms(segment), 1e-9))


def trim_silence(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Remove a random part of the leading and trailing silence, so that speech starts and ends anywhere."""
    windows = samples[: len(samples) // LEVEL_WINDOW * LEVEL_WINDOW].reshape(-1, LEVEL_WINDOW)
    if not len(windows):
        return samples
    levels = np.log(windows.var(axis=1) + 1e-10)
    floor = np.sort(levels)[len(levels) // 20]
    speech_windows = np.flatnonzero(levels >= floor + 0.25 * (levels.max() - floor))
    leading = max(speech_windows[0] * LEVEL_WINDOW - SPEECH_MARGIN, 0)
    trailing = max(len(samples) - (speech_windows[-1] + 1) * LEVEL_WINDOW - SPEECH_MARGIN, 0)
    leading_fraction, trailing_fraction = rng.uniform(0, 1.5, 2).clip(max=1)  # a third of the time, all of it
    return samples[int(leading_fraction * leading) : len(samples) - int(trailing_fraction * trailing)]


def synthesize_noise(rng: np.random.Generator) -> np.ndarray:
    """Return coloured noise `[NOISE_SAMPLES]`: stationary, amplitude-modulated, or with impulses."""

    def generate_colored_noise(knot_count: int) -> np.ndarray:
        spectrum = np.fft.rfft(rng.standard_normal(NOISE_SAMPLES))
        frequency = np.linspace(0, 1, len(spectrum))
        envelope = np.interp(frequency**0.5, np.linspace(0, 1, knot_count), rng.normal(0, 1, knot_count))
        noise = np.fft.irfft(spectrum * np.exp(envelope) * (frequency + 0.01) ** -rng.uniform(0, 1.2))
        return noise / compute_rms(noise)

    seconds = np.arange(NOISE_SAMPLES) / SAMPLE_RATE
    noise, modulation_depth = generate_colored_noise(8), max(rng.uniform(-1, 1), 0)
    noise *= np.exp(modulation_depth * np.sin(2 * np.pi * rng.uniform(0.3, 6) * seconds))
    if rng.random() < 0.5:
        impulses = np.zeros(NOISE_SAMPLES)
        for start in rng.integers(NOISE_SAMPLES - SAMPLE_RATE, size=12):
            decay = np.exp(-seconds[:SAMPLE_RATE] / rng.uniform(0.005, 0.1))
            impulses[start : start + SAMPLE_RATE] += rng.uniform(2, 20) * decay
        noise += impulses * generate_colored_noise(64)
    return noise.astype(np.float32)


def compute_rms(samples: np.ndarray) -> float:
    """Return the root mean square of `samples`, without their DC offset."""
    return float(samples.std())


def _db_to_gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))
