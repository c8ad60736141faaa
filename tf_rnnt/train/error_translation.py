"""Translate the TensorFlow and operating system errors that stop a run into one-line messages."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from tf_rnnt.errors import InputError
from tf_rnnt.train.cluster import Cluster
from tf_rnnt.train.run_directory import LOG_DIRECTORY

DISK_FULL_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
CONNECTION_ERRORS = (
    *(tf.errors.UnavailableError, tf.errors.CancelledError),
    *(tf.errors.AbortedError, tf.errors.DeadlineExceededError),
)


@contextmanager
def translate_errors(directory: Path, cluster: Cluster) -> Iterator[None]:
    """Raise `InputError` for a full disk under the run's `directory`, a lost worker, or exhausted memory."""
    try:
        yield
    except (OSError, tf.errors.OpError) as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL_CODES:
            cause = f"{directory}: {error.strerror}; free disk space, and"
        elif isinstance(error, tf.errors.OpError) and str(directory / LOG_DIRECTORY) in error.message:
            cause = (
                f"{directory / LOG_DIRECTORY}: cannot be written; if the disk is full, free disk space, and"
            )
        elif cluster.worker_count > 1 and isinstance(error, CONNECTION_ERRORS):
            cause = "another worker has stopped or is unreachable; on all workers,"
        elif isinstance(error, tf.errors.ResourceExhaustedError):
            cause = "a batch does not fit in memory; with more training.accumulation_steps,"
        else:
            raise
        raise InputError(f"{cause} the same command resumes from the last checkpoint") from error
