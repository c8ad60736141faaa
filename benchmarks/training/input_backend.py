"""The cost of the input pipeline, with full augmentation, when `conformer-tiny` trains with `fit`."""

import time
from typing import Any
from unittest import mock

import keras
import tensorflow as tf

from benchmarks.worker import serve_backend
from tf_rnnt import Tokenizer, Transducer
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.data.dataset import make_dataset
from tf_rnnt.data.recordings import Recordings

STEP_COUNT = 40


class InputTimer(keras.callbacks.Callback):
    """Sums the time from the start of each step until its batch arrives, and until its end."""

    wait_seconds = step_seconds = 0.0

    def instrument_dataset(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        """Return `dataset` with a final stage that records when each batch arrives."""

        def timestamp_batch(*batch: tf.Tensor) -> list[tf.Tensor]:
            with tf.control_dependencies([tf.numpy_function(self._record_arrival, [], [])]):
                return tf.identity_n(batch)

        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False  # or batches are timestamped early
        options.experimental_optimization.map_parallelization = False
        return dataset.map(timestamp_batch).with_options(options)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._start_time = time.perf_counter()

    def _record_arrival(self) -> None:
        self.wait_seconds += time.perf_counter() - self._start_time

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step_seconds += time.perf_counter() - self._start_time


class InputBackend:
    def __init__(self, corpus: str) -> None:
        with mock.patch("tf_rnnt.data.recordings.CACHE_BYTES", 0):  # read from disk, like a large corpus
            recordings = Recordings(read_corpus(corpus))
        tokenizer = Tokenizer.from_texts(utterance.text for utterance in recordings.utterances)
        self.model = Transducer.from_preset("conformer-tiny", tokenizer, augment={"ramp_steps": 0})
        self.model.adapt(recordings.sample())
        self.model.compile("adamw")
        # The first epoch is sorted by length, so it is not representative.
        self.dataset = make_dataset(recordings, tokenizer.encode, self.model.config, first_epoch=1)

    def measure_input_fractions(self) -> dict[str, float]:
        """Return the wait for input, and the pipeline's standalone time, as fractions of the step time."""
        batches = self.dataset.repeat().take(STEP_COUNT)
        self.model.fit(batches, shuffle=False, verbose=0)  # compiles the losses for most shapes
        timer = InputTimer()
        self.model.fit(timer.instrument_dataset(batches), callbacks=[timer], shuffle=False, verbose=0)
        # On a CPU, the pipeline's thread also competes with the model for cores.
        start_time = time.perf_counter()
        batches.reduce(0, lambda count, _: count + 1)
        pipeline_seconds = time.perf_counter() - start_time
        return {
            "waiting for input": timer.wait_seconds / timer.step_seconds,
            "making input, alone": pipeline_seconds / timer.step_seconds,
        }


if __name__ == "__main__":
    serve_backend(InputBackend)
