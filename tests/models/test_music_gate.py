import numpy as np
import pytest

from tests.importers.music import MUSIC
from tests.small_models import SPEECH
from tf_rnnt.layers.base import create_zero_state
from tf_rnnt.models.wav2vec2.music_gate import MusicGate

UNCERTAIN, CONFIDENT = [0, 0, 1], [0, 0, 9]  # the logits of blank, the word separator and a letter


def find_best_tokens(samples, logits_by_step):
    """Return the argmax token after the gate in each one-second step."""
    gate = MusicGate(token_count=3, separator_index=1, chunk=50, look_ahead=25)
    state, tokens = create_zero_state(gate.state_shapes, 1), []
    for index, logits in enumerate(logits_by_step):
        chunk = samples[None, 16_000 * index : 16_000 * (index + 1)]
        gated, state = gate(chunk, np.tile(np.float32(logits), (1, 75, 1)), state)
        tokens.append(int(np.argmax(gated[0, 0])))
    return tokens


@pytest.mark.parametrize("name", MUSIC)
@pytest.mark.parametrize("gain", [1, 0.01])
def test_uncertain_letters_in_music_are_suppressed(name, gain):
    assert find_best_tokens(gain * MUSIC[name], [UNCERTAIN] * 4) == [0] * 4


def test_uncertain_letters_in_a_short_word_or_noise_are_kept():
    word = np.pad(SPEECH[:8_000], (0, 24_000))
    noise = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32)
    assert find_best_tokens(word, [UNCERTAIN] * 2) == find_best_tokens(noise, [UNCERTAIN] * 2) == [2, 2]


def test_a_confident_letter_over_music_opens_the_gate_for_two_more_seconds():
    logits = [UNCERTAIN, CONFIDENT, UNCERTAIN, UNCERTAIN, UNCERTAIN]
    assert find_best_tokens(MUSIC["organ chords"], logits) == [0, 2, 2, 2, 0]


def test_the_word_separator_is_neither_suppressed_nor_evidence_of_speech():
    assert find_best_tokens(MUSIC["organ chords"], [[0, 1, 0], [0, 9, 0], UNCERTAIN]) == [1, 1, 0]
