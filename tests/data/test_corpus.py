import json
from dataclasses import replace

import numpy as np
import pytest

from tf_rnnt.audio.reading import read_audio
from tf_rnnt.config import AugmentConfig, Config
from tf_rnnt.data.augment import Augmenter, compute_rms, trim_silence
from tf_rnnt.data.batching import Batches
from tf_rnnt.data.corpus import Utterance, read_corpus
from tf_rnnt.data.dataset import make_dataset
from tf_rnnt.data.digits import write_digits
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS

NO_AUGMENTATION = {
    "speed": 0,
    "trim_probability": 0,
    "gain_db": 0,
    "telephone_probability": 0,
    "noise_probability": 0,
}
TONE = (0.01 * np.sin(np.arange(16_000) / 4)).astype(np.float32)


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus") / "digits"
    write_digits(directory)
    return directory


def test_every_invalid_recording_is_reported(shared, tmp_path):
    directory = shared / "cases/manifests"
    lines = (directory / "faulty.jsonl").read_text().splitlines()
    entries = [json.loads(lines[number - 1]) for number in (1, 3, 6, 7, 8)]
    absolute_entries = [
        json.dumps(entry | {"audio_filepath": str(directory / entry["audio_filepath"])}) for entry in entries
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(absolute_entries))
    with pytest.raises(
        InputError, match=r"line 2: .*truncated.*\n.*line 3: .*250 s.*\n.*line 4: .*too short[^\n]*$"
    ):
        Recordings(read_corpus(tmp_path / "a.jsonl"))


def test_segment_of_a_file(shared):
    file = shared / "data/noise/exercise_bike.flac"
    segment = Recordings([Utterance(file, "", duration=2.0, offset=3.0)])[0]
    np.testing.assert_array_equal(segment, read_audio(file)[48_000:80_000])


def test_quickstart_test_texts_are_disjoint_from_training(digits):
    train, test = (
        {item.text for item in read_corpus(digits / f"{name}.jsonl")} for name in ("train", "test")
    )
    assert len(test) > 50
    assert not train & test


def test_epoch_contains_every_utterance_once_with_little_padding(digits):
    utterances = read_corpus(digits / "train.jsonl")[:300]
    recordings = Recordings([replace(item, text=str(number)) for number, item in enumerate(utterances, 1)])
    config = Config().changed(
        {"augment": {"noise_only_probability": 0, "ramp_steps": 0}, "training": {"batch_seconds": 20}}
    )
    batches = Batches(recordings, lambda text: [int(text)], config)
    count = len(batches)
    first, second = (
        [batches.read_batch(epoch * count + index) for index in range(count)] for epoch in (1, 2)
    )
    for epoch in (first, second):
        assert sorted(label for batch in epoch for label in batch[2].ravel()) == list(range(1, 301))
        assert sum(batch[1].sum() for batch in epoch) > 0.75 * sum(batch[0].size for batch in epoch)
    assert [len(batch[0]) for batch in first] != [len(batch[0]) for batch in second]


def test_each_iteration_over_a_dataset_is_a_new_epoch(digits):
    recordings = Recordings(read_corpus(digits / "valid.jsonl"))

    def get_lengths(batches):
        return [batch[1].numpy().tolist() for batch in batches]

    dataset = make_dataset(recordings, lambda text: [1], Config())
    unfinished = iter(dataset)
    next(unfinished)
    second = get_lengths(dataset)
    assert len(get_lengths(unfinished)) == len(dataset) - 1
    assert second == get_lengths(make_dataset(recordings, lambda text: [1], Config(), first_epoch=1))
    assert second != get_lengths(dataset)


def test_dataset_disables_autotune(digits):
    recordings = Recordings(read_corpus(digits / "valid.jsonl"))
    assert make_dataset(recordings, lambda text: [1], Config()).options().autotune.enabled is False


@pytest.mark.parametrize(("offset", "duration"), [(100, None), (100, 0.4), (0, 0)])
def test_segment_with_no_audio_is_rejected(offset, duration):
    with pytest.raises(InputError, match=r"offset|duration"):
        list(Utterance(ASSETS / "check.opus", "", duration, offset).read_sample_blocks())


def augment_tone(**settings):
    augmenter, rng = Augmenter(AugmentConfig(**NO_AUGMENTATION | settings)), np.random.default_rng(0)
    return [augmenter.augment(TONE, rng) for _ in range(40)]


def test_speed_gain_and_noise_cover_their_ranges():
    speeds = [len(TONE) / len(samples) for samples in augment_tone(speed=0.1)]
    assert (min(speeds), max(speeds)) == pytest.approx((0.9, 1.1), abs=0.03)
    gains = [20 * np.log10(compute_rms(samples) / compute_rms(TONE)) for samples in augment_tone(gain_db=12)]
    assert (min(gains), max(gains)) == pytest.approx((-12, 12), abs=2)
    noisy = augment_tone(noise_probability=1, noise_snr_db=(20, 20))
    assert [compute_rms(TONE) / compute_rms(samples - TONE) for samples in noisy] == pytest.approx(
        [10] * 40, rel=1e-3
    )


def test_trimming_removes_only_silence():
    rng = np.random.default_rng(0)
    trimmed = [trim_silence(np.pad(TONE, 16_000), rng) for _ in range(20)]
    assert {np.count_nonzero(samples) for samples in trimmed} == {np.count_nonzero(TONE)}
    assert min(map(len, trimmed)) < 20_000
