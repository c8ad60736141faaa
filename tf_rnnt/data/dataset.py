"""Build the `tf.data.Dataset` that `fit` takes from a corpus."""

import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_rnnt.config import Config
from tf_rnnt.data.batching import Batches, Examples
from tf_rnnt.data.collate import Batch
from tf_rnnt.data.corpus import raise_errors
from tf_rnnt.data.texts import Encode, TranscriptValidator
from tf_rnnt.data.worker_pool import WorkerPool

BATCH_DTYPES = (tf.float32, tf.int32, tf.int32, tf.int32)
PREFETCH_COUNT = 4


def make_dataset(
    recordings: Examples,
    encode: Encode,
    config: Config,
    training: bool = True,
    first_epoch: int = 0,
    pool: WorkerPool | None = None,
) -> tf.data.Dataset:
    """Return batches of `(audio [B, N], audio_lengths [B], labels [B, U], label_lengths [B])`.

    recordings: the utterances and their 16 kHz samples.
    encode: converts a transcript to token IDs.
    config: supplies the batch size in seconds, the seed and the augmentation.
    training: shuffle and augment. Each iteration over the dataset is then a new epoch.
    first_epoch: the epoch of the first iteration. Only epoch 0 is sorted by length.
    pool: worker processes that decode and augment the audio.
    """
    utterances = recordings.utterances
    raise_errors(list(TranscriptValidator(utterances).find_errors(utterances, encode).values()))
    batches = Batches(recordings, encode, config, training, pool=pool)
    epochs = itertools.count(first_epoch)

    def get_epoch_steps(_: tf.Tensor) -> tf.data.Dataset:
        first_step = len(batches) * tf.numpy_function(lambda: np.int64(next(epochs)), [], tf.int64)
        return tf.data.Dataset.range(len(batches)).map(lambda index: first_step + index)

    steps = tf.data.Dataset.range(1).flat_map(get_epoch_steps)
    steps = steps.apply(tf.data.experimental.assert_cardinality(len(batches)))
    return prefetch_batches(steps, batches.read_batch, batches)


def prefetch_batches(ids: tf.data.Dataset, read: Callable[[int], Batch], batches: Batches) -> tf.data.Dataset:
    """Map `read` over the integer `ids` in order. Buffers one batch per worker, plus `PREFETCH_COUNT`."""
    shapes = [None, None, *batches.frame_shape], [None], [None, None], [None]

    def read_tensors(batch_id: tf.Tensor) -> tuple[tf.Tensor, ...]:
        tensors = tf.numpy_function(lambda batch_id: read(int(batch_id)), [batch_id], BATCH_DTYPES)
        return tuple(map(tf.ensure_shape, tensors, shapes))

    options = tf.data.Options()
    # Nothing here is tuned, and the end of an epoch may block on the autotuner's sleep, which grows with it.
    options.autotune.enabled = False
    if batches.pool.size:  # threads that block on workers must not be those that run the model
        options.threading.private_threadpool_size = batches.pool.size
    # Not `from_generator`: it makes malloc release memory early, and the page faults slow training.
    return ids.map(read_tensors, batches.pool.size or None).prefetch(PREFETCH_COUNT).with_options(options)
