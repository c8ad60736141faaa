"""A run's batches as an infinite dataset, from which each replica reads only its shard."""

from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from tf_rnnt.data.batching import Batches
from tf_rnnt.data.collate import Batch
from tf_rnnt.data.corpus import InvalidUtteranceError
from tf_rnnt.data.dataset import prefetch_batches
from tf_rnnt.errors import InputError
from tf_rnnt.train.cluster import Cluster


class BatchReadError(InputError):
    """A batch could not be read. The model is in the state of its last completed step."""


class DistributedInput:
    """Gives every replica a shard of every batch, even an empty one, so that no replica blocks the others."""

    def __init__(self, batches: Batches, cluster: Cluster) -> None:
        self.batches, self._cluster = batches, cluster
        self._errors_by_step: dict[int, InputError] = {}

    def create_distributed_dataset(self, step: int) -> tf.distribute.DistributedDataset:
        """Return the shards of this worker's replicas, for every step from `step` on."""
        cluster, count = self._cluster, self._cluster.local_replica_count
        shards = range(cluster.rank * count, (cluster.rank + 1) * count)
        ids = tf.data.Dataset.counter(step * count)
        return cluster.strategy.distribute_datasets_from_function(
            lambda _: self._read_shards(ids, shards, cluster.replica_count)
        )

    def create_local_dataset(self, accumulation_steps: int) -> tf.data.Dataset:
        """Return one epoch for a single device, in shards of the size that it trains on."""
        count = self._cluster.replica_count * accumulation_steps
        return self._read_shards(tf.data.Dataset.range(len(self.batches) * count), range(count), count)

    @contextmanager
    def unwrap_errors(self) -> Iterator[None]:
        """Raise a failed read as `BatchReadError`, since `tf.data` wraps it in a very long `OpError`."""
        try:
            yield
        except tf.errors.OpError as error:
            if not self._errors_by_step or "PyFunc" not in error.message:
                raise
            cause = self._errors_by_step[min(self._errors_by_step)]
            advice = "; repair the file, delete its line or add --skip-bad, and the same command resumes"
            advice = advice if isinstance(cause, InvalidUtteranceError) else ""
            raise BatchReadError(f"{cause}{advice}") from error

    def _read_shards(self, ids: tf.data.Dataset, shards: range, shard_count: int) -> tf.data.Dataset:
        """Read the given `shards` of each batch. `ids` enumerates them, step by step."""

        def read_shard(shard_id: int) -> Batch:
            step, index = divmod(shard_id, len(shards))
            try:
                return self.batches.read_batch(step, shards[index], shard_count)
            except InputError as error:
                self._errors_by_step[step] = error
                raise

        return prefetch_batches(ids, read_shard, self.batches)
