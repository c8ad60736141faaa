"""Synthetic music and tones at 16 kHz."""

import numpy as np

CHORDS = [(60, 64, 67), (57, 60, 64), (53, 57, 60), (55, 59, 62)]  # MIDI note numbers
MELODY = [(69,), (64,), (72,), (60,), (67,), (62,), (57,)]


def synthesize_notes(notes, note_seconds, harmonic_count=1, decay=0, gap_seconds=0, seconds=6):
    """Repeat `notes`, each a tuple of simultaneous pitches. `decay` is in nepers a second."""
    times = np.arange(round(note_seconds * 16_000)) / 16_000
    envelope = np.exp(-decay * times) * np.minimum(1, 200 * np.minimum(times, note_seconds - times))
    parts = []
    for pitches in notes:
        phases = [2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * times for pitch in pitches]
        wave = sum(np.sin(k * phase) / k for phase in phases for k in range(1, harmonic_count + 1))
        parts += [wave * envelope, np.zeros(round(gap_seconds * 16_000))]
    samples = np.resize(np.concatenate(parts), round(seconds * 16_000))
    return np.float32(0.3 * samples / np.abs(samples).max())


MUSIC = {
    "plucked chords": synthesize_notes(CHORDS, 0.5, 6, decay=3),
    "organ chords": synthesize_notes(CHORDS, 1, 10, decay=1),
    "sine melody": synthesize_notes(MELODY, 0.25),
    "plucked melody": synthesize_notes(MELODY, 0.3, 6, decay=4),
    "busy tone": synthesize_notes([(68.4,)], 0.5, gap_seconds=0.5),
    "mains hum": synthesize_notes([(31.35,)], 6, 12),
}
