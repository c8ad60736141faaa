import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.align import toy_model as toy
from tf_rnnt import alignment
from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.decoding.emissions import Emission
from tf_rnnt.errors import InputError
from tf_rnnt.forced_alignment import align, scores
from tf_rnnt.forced_alignment.band import MAX_RADIUS, build_band

pytestmark = pytest.mark.parametrize("topology", toy.TOPOLOGIES)

WORDS = toy.generate_words(np.random.default_rng(0), 240)
UNRELATED_WORDS = toy.generate_words(np.random.default_rng(1), 60)


def get_timestamps(aligned):
    return [(word.start, word.end) for word in aligned.words]


@given(
    words=st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=8),
    extra_frames=st.integers(0, 30),
    seed=st.integers(0, 1000),
)
def test_a_short_input_matches_unbanded_viterbi(topology, words, extra_frames, seed):
    rng, tokens = np.random.default_rng(seed), toy.tokenize_words(words)
    min_frames = next(count for count in range(99) if alignment.count(tokens, count, topology))
    min_frames = max(min_frames, math.ceil(len(tokens) / 2))  # stay below MAX_TOKENS_PER_SECOND
    encoder_logits = rng.normal(0, 3, (min_frames + extra_frames, toy.VOCAB_SIZE))
    predictor_table = rng.normal(0, 3, (toy.VOCAB_SIZE, toy.VOCAB_SIZE))
    logits = encoder_logits if topology == "ctc" else encoder_logits[:, None] + predictor_table[[0, *tokens]]
    log_probs = logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)

    aligned = align(
        toy.build_model(topology, predictor_table), toy.logits_to_audio(encoder_logits), " ".join(words)
    )
    assert tuple(aligned.emitted_at) == alignment.best_path(tokens, log_probs, topology).emitted_at


def test_a_long_noisy_input_matches_unbanded_viterbi(topology):
    rng, tokens = np.random.default_rng(0), toy.tokenize_words(WORDS[:100])
    clean_logits = toy.synthesize_audio(WORDS[:100], pauses={50: 200})[0].reshape(-1, toy.FRAME_SAMPLES)[
        :, : toy.VOCAB_SIZE
    ]
    encoder_logits = clean_logits + rng.normal(0, 2, clean_logits.shape)
    predictor_table = rng.normal(0, 1, (toy.VOCAB_SIZE, toy.VOCAB_SIZE)) - np.diag(
        [0] + [20] * (toy.VOCAB_SIZE - 1)
    )
    logits = encoder_logits if topology == "ctc" else encoder_logits[:, None] + predictor_table[[0, *tokens]]
    log_probs = logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))

    aligned = align(
        toy.build_model(topology, predictor_table), toy.logits_to_audio(encoder_logits), " ".join(WORDS[:100])
    )
    assert tuple(aligned.emitted_at) == alignment.best_path(tokens, log_probs, topology).emitted_at


def test_block_sizes_do_not_affect_the_path(topology, monkeypatch):
    rng = np.random.default_rng(0)
    model = toy.build_model(topology, rng.normal(0, 3, (toy.VOCAB_SIZE, toy.VOCAB_SIZE)))
    arguments = model, toy.logits_to_audio(rng.normal(0, 3, (300, toy.VOCAB_SIZE))), " ".join(WORDS[:30])
    expected = align(*arguments).emitted_at
    monkeypatch.setattr(scores, "STEPS_PER_BLOCK", 7)
    monkeypatch.setattr(scores, "JOINER_BATCH_SIZE", 5)
    assert align(*arguments).emitted_at == expected


def test_long_silences_do_not_shift_timestamps(topology, caplog):
    audio, times = toy.synthesize_audio(WORDS, pauses={0: 700, 100: 1500, 239: 700})
    assert get_timestamps(align(toy.build_identity_model(topology), audio, " ".join(WORDS))) == times
    assert not caplog.text


@pytest.mark.parametrize(
    ("start", "stop", "replacement"),
    [
        pytest.param(100, 103, UNRELATED_WORDS[:3], id="substitution"),
        pytest.param(100, 100, UNRELATED_WORDS[:2], id="insertion"),
        pytest.param(100, 105, [], id="deletion"),
        pytest.param(0, 60, [], id="deleted prefix"),
        pytest.param(90, 150, [], id="deleted passage"),
        pytest.param(180, 240, [], id="deleted suffix"),
    ],
)
def test_a_transcript_error_shifts_only_nearby_timestamps(topology, start, stop, replacement):
    audio, times = toy.synthesize_audio(WORDS, pauses={})
    text = " ".join(WORDS[:start] + replacement + WORDS[stop:])
    actual = get_timestamps(align(toy.build_identity_model(topology), audio, text))
    expected = times[:start] + [None] * len(replacement) + times[stop:]
    assert len(actual) == len(expected)
    shifted_indices = [index for index in range(len(actual)) if actual[index] != expected[index]]
    assert all(start - 8 <= index < start + len(replacement) + 8 for index in shifted_indices)


def test_an_inserted_passage_does_not_shift_distant_timestamps(topology):
    audio, times = toy.synthesize_audio(WORDS, pauses={})
    actual = get_timestamps(
        align(toy.build_identity_model(topology), audio, " ".join(WORDS[:40] + UNRELATED_WORDS + WORDS[40:]))
    )
    assert (actual[:10], actual[-10:]) == (times[:10], times[-10:])


@given(
    label_count=st.integers(1, 3000),
    extra_frames=st.integers(0, 3000),
    recognized_fraction=st.floats(0, 1),
    emit_at_end=st.booleans(),
)
def test_the_band_is_bounded_and_contains_a_path_for_any_emissions(
    topology, label_count, extra_frames, recognized_fraction, emit_at_end
):
    tokens = np.random.default_rng(label_count).integers(1, 4, label_count).tolist()
    frame_count = max(1 - Lattice(tokens, 1, topology).slack, 1) + extra_frames
    lattice = Lattice(tokens, frame_count, topology)
    emissions = [
        Emission(token, (frame_count - 1) * emit_at_end)
        for token in tokens[: int(recognized_fraction * label_count)]
    ]
    if topology != "rnnt":
        emissions = emissions[:frame_count]
    band = build_band(emissions, lattice)
    assert (band.max_positions - band.min_positions).max() <= 2 * MAX_RADIUS
    assert (np.diff(band) >= 0).all()

    position, needs_blank = 0, False  # the path that emits each label as early as the band allows
    for min_position, max_position in zip(*band, strict=True):
        assert min_position <= position
        emits = (
            position < label_count
            and position <= max_position - (max_position < label_count)
            and not needs_blank
        )
        position += emits
        needs_blank = (
            emits and topology == "ctc" and tokens[position : position + 1] == [tokens[position - 1]]
        )
    assert position == label_count


def test_a_mismatched_transcript_logs_a_warning(topology, caplog):
    audio, _ = toy.synthesize_audio(WORDS[:30], pauses={})
    align(toy.build_identity_model(topology), audio, " ".join(UNRELATED_WORDS[:30]))
    assert "the transcript matches only" in caplog.text


def test_a_transcript_too_long_for_the_audio_raises(topology):
    audio, _ = toy.synthesize_audio(["hi"], pauses={})
    text = "good morning to you" if topology == "rnnt" else "hi there"
    with pytest.raises(InputError, match=r"tokens cannot fit in 0\.24 s"):
        align(toy.build_identity_model(topology), audio, text)
