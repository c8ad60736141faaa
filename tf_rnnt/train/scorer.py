"""Compute the error rates of a model during training."""

import tensorflow as tf

from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.models.step_functions import create_inference_model
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.text.error_rates import ErrorCounts


class Scorer:
    """Runs greedy search over the batches of `dataset`. It is traced once, and uses the current weights."""

    def __init__(self, model: Transducer, dataset: tf.data.Dataset) -> None:
        self._model, self._dataset, self._inference_model = model, dataset, create_inference_model(model)
        self._encode = tf.function(self._encode_utterances, input_signature=dataset.element_spec[:2])

    def count_errors(self) -> ErrorCounts:
        """Return the word and character error counts over the dataset."""
        tokenizer = self._model.tokenizer
        score = ErrorCounts(tokenizer.keep_case_and_punctuation)
        for audio, audio_lengths, labels, label_lengths in self._dataset.as_numpy_iterator():
            if not len(audio):  # an empty shard, or all its utterances were skipped
                continue
            frames, frame_lengths = (part.numpy() for part in self._encode(audio, audio_lengths))
            for row, count in enumerate(frame_lengths):
                search = GreedySearch(self._inference_model)
                search.advance(frames[row, :count])
                hypothesis = tokenizer.decode(emission.token for emission in search.emissions)
                score.add(tokenizer.decode(labels[row, : label_lengths[row]]), hypothesis)
        return score

    def _encode_utterances(self, audio: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        frames, frame_lengths = self._model.encode(audio, lengths)
        return tf.cast(self._model.joiner.encoder_projection(frames), tf.float32), frame_lengths
