"""Feed `fit` from a tensorflow-io pipeline: python training/tensorflow_io_fit.py CORPUS model.keras

It needs the `io` extra, and 16-bit WAV or FLAC files, at any rate and with any number of channels.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf
import tensorflow_io as tfio

import tf_rnnt
from tf_rnnt.data.corpus import Utterance, read_corpus

SAMPLE_RATE = 16_000
MAX_MASK_SAMPLES = SAMPLE_RATE // 10
BATCH_SIZE = 8
UNBOUNDED_SECONDS = 1e9  # exceeds any file's duration


def read_segment(path: tf.Tensor, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    """Return mono 16 kHz samples `[N]` from `start` to `end` seconds. Only that range is decoded."""
    audio = tfio.audio.AudioIOTensor(path, dtype=tf.int16)
    rate = tf.cast(audio.rate, tf.int64)
    first, last = (tf.cast(second * tf.cast(rate, tf.float64), tf.int64) for second in (start, end))
    samples = tf.reduce_mean(tf.cast(audio[first:last], tf.float32), axis=1) / 32768
    return tf.ensure_shape(tfio.audio.resample(samples, rate, SAMPLE_RATE), [None])


def apply_time_mask(samples: tf.Tensor) -> tf.Tensor:
    """Zero one random span of `samples` `[N]`. The model computes the features and masks frequencies."""
    return tfio.audio.time_mask(samples[:, None], tf.minimum(MAX_MASK_SAMPLES, tf.size(samples)))[:, 0]


def create_segment_dataset(utterances: Sequence[Utterance]) -> tf.data.Dataset:
    """Return a dataset of each utterance's `(path, start, end)`, in seconds."""
    starts = tf.constant([utterance.offset or 0 for utterance in utterances], tf.float64)
    durations = [
        UNBOUNDED_SECONDS if None in (utterance.offset, utterance.duration) else utterance.duration
        for utterance in utterances
    ]
    ends = starts + tf.constant(durations, tf.float64)
    paths = [str(utterance.audio) for utterance in utterances]
    return tf.data.Dataset.from_tensor_slices((paths, starts, ends))


def create_batches(utterances: Sequence[Utterance], tokenizer: tf_rnnt.Tokenizer) -> tf.data.Dataset:
    """Return shuffled batches of audio `[B, N]`, its lengths `[B]`, labels `[B, U]` and their lengths."""

    def load_example(segment: tuple[tf.Tensor, ...], labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
        samples = apply_time_mask(read_segment(*segment))
        return samples, tf.size(samples), labels, tf.size(labels)

    label_sequences = tf.ragged.constant(
        [tokenizer.encode(utterance.text) for utterance in utterances], tf.int32
    )
    dataset = tf.data.Dataset.zip(
        create_segment_dataset(utterances), tf.data.Dataset.from_tensor_slices(label_sequences)
    )
    examples = dataset.shuffle(len(utterances)).map(load_example, tf.data.AUTOTUNE)
    return examples.padded_batch(BATCH_SIZE).prefetch(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a manifest or a directory")
    parser.add_argument("out", type=Path, help="the .keras file to write")
    parser.add_argument("--epochs", type=int, default=20)
    arguments = parser.parse_args()
    if arguments.out.exists() or arguments.out.suffix != ".keras" or not arguments.out.parent.is_dir():
        parser.error(f"{arguments.out}: expected a new .keras file in an existing directory")

    utterances = read_corpus(arguments.corpus)
    if selected := next((utterance for utterance in utterances if utterance.channel), None):
        parser.error(
            f"{selected.origin}: selects channel {selected.channel}, but this pipeline mixes channels"
        )
    tokenizer = tf_rnnt.Tokenizer.from_texts(utterance.text for utterance in utterances)
    model = tf_rnnt.Transducer.from_preset("conformer-tiny", tokenizer=tokenizer)
    segments = create_segment_dataset(utterances).shuffle(len(utterances)).take(100)
    model.adapt(segments.map(read_segment).as_numpy_iterator())
    model.compile(keras.optimizers.AdamW(1e-3))
    model.fit(create_batches(utterances, tokenizer), epochs=arguments.epochs, shuffle=False)
    model.save(arguments.out, overwrite=False)


if __name__ == "__main__":
    main()
