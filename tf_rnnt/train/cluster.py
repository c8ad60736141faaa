"""The distribution strategy of a run, and collective operations between its workers."""

import json
import logging
import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from tf_rnnt.errors import InputError
from tf_rnnt.train.tf_config import Task, read_task

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Cluster:
    """Every worker must call the same methods in the same order. A single worker needs no network."""

    def __init__(self, strategy: tf.distribute.Strategy, task: Task) -> None:
        self.strategy, self.rank, self.worker_count = strategy, task.rank, task.worker_count
        self.is_chief = task.rank == 0
        self.replica_count = strategy.num_replicas_in_sync
        self.local_replica_count = self.replica_count // self.worker_count

    def reduce_sum(self, array: np.ndarray) -> np.ndarray:
        """Return the element-wise sum of every worker's `array`."""
        if self.worker_count == 1:
            return array

        def get_replica_value(context: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            is_first = context.replica_id_in_sync_group % self.local_replica_count == 0
            return tf.constant(array if is_first else np.zeros_like(array))

        values = self.strategy.experimental_distribute_values_from_function(get_replica_value)
        return self.strategy.reduce("SUM", values, axis=None).numpy()

    def broadcast(self, array: np.ndarray) -> np.ndarray:
        """Return the chief's `array`. It must have the same shape and type on every worker."""
        return self.reduce_sum(array if self.is_chief else np.zeros_like(array))

    def all_gather(self, value: Any) -> list[Any]:
        """Return every worker's JSON-serialisable `value` in rank order, the chief's first."""
        message = np.frombuffer(json.dumps(value).encode(), np.uint8)
        sizes = self.reduce_sum(len(message) * np.eye(self.worker_count, dtype=np.int64)[self.rank])
        offsets = np.cumsum([0, *sizes])
        buffer = np.zeros(offsets[-1], np.float32)
        buffer[offsets[self.rank] : offsets[self.rank + 1]] = message
        parts = np.split(self.reduce_sum(buffer).astype(np.uint8), offsets[1:-1])
        return [json.loads(part.tobytes()) for part in parts]

    def run_on_chief(self, action: Callable[[], Result]) -> Result:
        """Run `action` on the chief only. Every worker returns its result or raises its error."""
        result, failure = None, None
        try:
            result = action() if self.is_chief else None
        except (InputError, OSError) as error:
            failure = error
        result, cause = self.all_gather([result, failure and (str(failure) or repr(failure))])[0]
        if cause is not None:
            raise failure or InputError(f"the chief has stopped: {cause}")
        return result


@cache
def connect_cluster() -> Cluster:
    """Use every GPU, and join the workers of TF_CONFIG. Call it before TensorFlow initialises its devices."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # allocate GPU memory on demand
    task = read_task()
    if task.worker_count > 1:
        log.info("Waiting at %s until all %d workers have started.", task.address, task.worker_count)
        try:
            return Cluster(tf.distribute.MultiWorkerMirroredStrategy(), task)
        except (tf.errors.OpError, RuntimeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"TF_CONFIG: cannot join the workers from {task.address} ({cause})") from error
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) == 1:
        return Cluster(tf.distribute.get_strategy(), task)
    return Cluster(tf.distribute.MirroredStrategy([device.name for device in devices]), task)
