"""Train presets for equal processor time: `python training/an4/compare_presets.py AN4 SECONDS PRESET...`."""

import math
import sys
import time
from pathlib import Path
from typing import Any

import keras

from tf_rnnt import Tokenizer, Transducer
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.data.dataset import make_dataset
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.train.scorer import Scorer

WARMUP_FRACTION = 0.1


class CpuTimeSchedule(keras.callbacks.Callback):
    """Schedules the learning rate by CPU time, and stops training after `seconds` of it."""

    def __init__(self, seconds: float, peak_learning_rate: float) -> None:
        super().__init__()
        self.seconds, self.peak_learning_rate, self.start_time = seconds, peak_learning_rate, 0.0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.start_time = self.start_time or time.process_time()  # excludes tracing the first step
        progress = (time.process_time() - self.start_time) / self.seconds
        scale = min(progress / WARMUP_FRACTION, math.cos(progress * math.pi / 2))
        self.model.optimizer.learning_rate = self.peak_learning_rate * scale
        self.model.stop_training = progress >= 1


def main(corpus: str, seconds: str, *presets: str) -> None:
    train, valid = (Recordings(read_corpus(Path(corpus, f"{name}.jsonl"))) for name in ("train", "valid"))
    tokenizer = Tokenizer.from_texts(utterance.text for utterance in train.utterances)
    for preset in presets:
        keras.utils.set_random_seed(0)
        model = Transducer.from_preset(preset, tokenizer)
        model.adapt(train.sample())
        settings = model.config.training
        model.compile(keras.optimizers.AdamW(0.0, settings.weight_decay, beta_2=0.98))
        dataset = make_dataset(train, tokenizer.encode, model.config)
        schedule = CpuTimeSchedule(float(seconds), settings.learning_rate)
        model.fit(dataset, epochs=10_000, callbacks=[schedule], shuffle=False, verbose=0)

        scorer = Scorer(model, make_dataset(valid, tokenizer.encode, model.config, training=False))
        epochs, score = int(model.optimizer.iterations) / len(dataset), scorer.count_errors()
        row = [f"`{preset}`", f"{model.count_params() / 1e6:.2f}M", f"{epochs:.0f}"]
        print("|", " | ".join([*row, f"{100 * score.wer:.1f}", f"{100 * score.cer:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
