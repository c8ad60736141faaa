"""The callback that tracks the position, saves checkpoints, and stops on a signal or on divergence."""

import logging
import signal
import threading
from typing import Any

import keras
import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.train.callbacks import Logs
from tf_rnnt.train.checkpoint import Checkpoint
from tf_rnnt.train.cluster import Cluster

MAX_CONSECUTIVE_SKIPS = 50  # well above what float16's loss scale needs to converge
DIVERGENCE_MESSAGE = (
    "had no finite loss, or no audio that could be read; if the audio is valid, train into a new "
    "directory with a lower training.learning_rate, or with training.precision=float32"
)

log = logging.getLogger(__name__)


class CheckpointCallback(keras.callbacks.Callback):
    """Defers Ctrl-C and SIGTERM until the step ends and is saved. A second signal is not deferred."""

    def __init__(self, checkpoint: Checkpoint, steps_per_epoch: int, cluster: Cluster) -> None:
        super().__init__()
        self._checkpoint, self._steps_per_epoch, self._cluster = checkpoint, steps_per_epoch, cluster
        self._handlers: dict[int, Any] = {}
        self._signal = self._consecutive_skips = 0

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._iterations = int(self.model.optimizer.iterations.numpy())
        if threading.current_thread() is threading.main_thread():  # only it may set signal handlers
            self._handlers = {
                number: signal.signal(number, self._defer_signal)
                for number in (signal.SIGINT, signal.SIGTERM)
                if signal.getsignal(number) != signal.SIG_IGN
            }

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        position = self._checkpoint.position
        self._count_skipped_step()
        position.batch += 1
        if position.batch == self._steps_per_epoch:
            position.epoch, position.batch = position.epoch + 1, 0
        if self._checkpoint.is_due():
            self.save()
        if not position.batch:  # validation may be long, and is safe to interrupt at any point
            self.restore_signal_handlers()
        if self._cluster.reduce_sum(np.array(self._signal, np.int64)):  # all workers stop after the same step
            self.save()
            self.stop_if_signalled()
            raise InputError("another worker received a stop signal; rerun the command on all to resume")

    def save(self) -> None:
        """Save a checkpoint, unless the last step was skipped."""
        if not self._consecutive_skips:  # otherwise a resumed run would not retry the skipped batches
            self._checkpoint.save()

    def restore_signal_handlers(self) -> None:
        """Restore the previous signal handlers."""
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def stop_if_signalled(self) -> None:
        """Raise `KeyboardInterrupt` or `SystemExit` if a signal was deferred."""
        if self._signal:
            log.info("Stopped. The same command resumes from the last checkpoint.")
            raise KeyboardInterrupt if self._signal == signal.SIGINT else SystemExit(128 + self._signal)

    def _defer_signal(self, number: int, frame: object) -> None:
        self._signal = number
        self.restore_signal_handlers()

    def _count_skipped_step(self) -> None:
        previous, self._iterations = self._iterations, int(self.model.optimizer.iterations.numpy())
        is_skipped = previous == self._iterations
        self._checkpoint.position.skipped_steps += is_skipped
        self._consecutive_skips = self._consecutive_skips + 1 if is_skipped else 0
        if self._consecutive_skips == MAX_CONSECUTIVE_SKIPS:
            raise InputError(f"{MAX_CONSECUTIVE_SKIPS} consecutive steps {DIVERGENCE_MESSAGE}")
