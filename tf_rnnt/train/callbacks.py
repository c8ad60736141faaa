"""Keras callbacks for validation WER, weight averaging and progress."""

import sys
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_rnnt.train.scorer import Scorer

Logs = dict[str, Any]


class ValidationWER(keras.callbacks.Callback):
    """Adds `val_wer` and `val_cer` to the logs, by greedy search, in each epoch that `fit` validates.

    List it before any callback that reads them.
    """

    def __init__(self, dataset: tf.data.Dataset) -> None:
        super().__init__()
        self._dataset = dataset

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._scorer = Scorer(self.model, self._dataset)

    def on_test_end(self, logs: Logs | None = None) -> None:
        self._score = self._scorer.count_errors()

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if "val_loss" in logs:
            logs.update(val_wer=self._score.wer, val_cer=self._score.cer)


class AveragedWeights(keras.callbacks.Callback):
    """Swaps in the optimizer's weight average for validation, and restores the exact weights afterwards.

    Keras's `SwapEMAWeights` rounds them, and `fit` itself would end on the average.
    """

    _backup: list[np.ndarray] | None = None

    def on_test_begin(self, logs: Logs | None = None) -> None:
        self._back_up_weights()
        self.model.optimizer.finalize_variable_values(self.model.trainable_weights)

    def on_test_end(self, logs: Logs | None = None) -> None:
        self.restore_weights()

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if epoch + 1 == self.params["epochs"]:
            self._back_up_weights()

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.restore_weights()

    def restore_weights(self) -> None:
        """Restore the weights of the last training step, if they are swapped out."""
        if self._backup:
            for weight, value in zip(self.model.trainable_weights, self._backup, strict=True):
                weight.assign(value)
        self._backup = None

    def _back_up_weights(self) -> None:
        self._backup = [weight.numpy() for weight in self.model.trainable_weights]


class ProgressCallback(keras.callbacks.Callback):
    """Writes one progress bar for the entire run, and a line for each epoch, to standard error."""

    def __init__(self, total_steps: int, first_step: int = 0) -> None:
        super().__init__()
        self._bar = tqdm(desc="Training", total=total_steps, initial=first_step, disable=None)
        self._start_time = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self._bar.set_postfix_str(f"loss {logs['loss']:.3f}", refresh=False)
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        line = f"epoch {epoch + 1}/{self.model.config.training.epochs}"
        line += f"  {time.monotonic() - self._start_time:.0f} s  loss {logs['loss']:.3f}"
        if "val_wer" in logs:
            line += "  validation loss {val_loss:.3f}  WER {val_wer:.1%}  CER {val_cer:.1%}".format(**logs)
        self._bar.write(line, file=sys.stderr)

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.params["epochs"] == self.model.config.training.epochs:
            self._bar.close()
