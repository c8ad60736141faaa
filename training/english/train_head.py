"""Fit the packaged `english` head: `python -m training.english.train_head LIBRISPEECH RUN`."""

import logging
import sys
from pathlib import Path

import keras

from tf_rnnt.config import Config
from tf_rnnt.data.dataset import make_dataset
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.importers.english import load_pretrained_ctc_model, save_head
from tf_rnnt.models.fine_tuning import create_fine_tuner
from tf_rnnt.models.saving import load_model
from tf_rnnt.train.frozen import EncodedRecordings
from tf_rnnt.train.run import train
from tf_rnnt.train.scorer import Scorer
from training.english.splits import read_splits

INTERPOLATION_FACTORS = (0.15, 0.3, 0.5, 1.0)  # interpolation from the initial (0) to the trained weights (1)


def main(librispeech: str, run_directory: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    source, (utterances, held_out) = load_pretrained_ctc_model(), read_splits(Path(librispeech))
    config = Config.from_file(
        Path(__file__).with_name("config.yaml"), create_fine_tuner(source).get_default_config(frozen=True)
    )
    trained = load_model(train(config, utterances, [], Path(run_directory), source))

    keras.utils.set_random_seed(config.training.seed)  # reproduces the run's initial weights
    model = create_fine_tuner(source).create_model(config)
    frames = EncodedRecordings(Recordings(held_out), model, Path(run_directory))
    scorer = Scorer(model, make_dataset(frames, model.tokenizer.encode, config, training=False))
    endpoints = [
        (weight, weight.numpy(), trained_weight.numpy())
        for weight, trained_weight in zip(model.weights, trained.weights, strict=True)
        if weight.trainable
    ]

    def interpolate_weights(factor: float) -> None:
        for weight, initial, final in endpoints:
            weight.assign(initial + factor * (final - initial))

    word_errors = {}
    for factor in (0, *INTERPOLATION_FACTORS):
        interpolate_weights(factor)
        word_errors[factor] = scorer.count_errors().word_errors
        print(f"interpolation factor {factor}: {word_errors[factor]} word errors", flush=True)
    interpolate_weights(min(INTERPOLATION_FACTORS, key=word_errors.__getitem__))
    save_head(model)


if __name__ == "__main__":
    main(*sys.argv[1:])
