"""Score both heads on one encoder pass: `python -m training.english.compare_heads DATA CHUNK_MS`."""

import sys
import tempfile
from collections import defaultdict
from itertools import groupby

import numpy as np
from tqdm import tqdm

from tf_rnnt import Recognizer, Transducer
from tf_rnnt.convert.export import export
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.greedy import GreedySearch
from tf_rnnt.importers.english import load_english_model
from tf_rnnt.models.wav2vec2.ctc_hints import HINTS_PER_TOKEN, RANGE
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.text.error_rates import ErrorCounts
from tf_rnnt.text.tokens import BLANK


def append_ctc_outputs(model: Transducer) -> Transducer:
    """Return a copy whose frames end with the CTC log-probabilities, which the joiner's ReLU zeroes."""
    token_count, width = len(model.tokenizer), model.joiner.width
    widened = model.create_variant(
        model.config.changed({"joiner.width": width + token_count}), model.tokenizer
    )
    for new, old in zip(widened.weights, model.weights, strict=True):
        new.assign(np.pad(old, [(0, padding) for padding in np.subtract(new.shape, old.shape)]))
    kernel, bias = widened.joiner.encoder_projection.get_weights()
    kernel[-HINTS_PER_TOKEN * token_count :][:token_count, width:] = np.eye(token_count)
    bias[width:] = -RANGE
    widened.joiner.encoder_projection.set_weights([kernel, bias])
    return widened


def main(corpus: str, chunk_ms: str) -> None:
    model, scores = append_ctc_outputs(load_english_model()), defaultdict[str, ErrorCounts](ErrorCounts)
    with tempfile.TemporaryDirectory() as bundle:
        export(model, bundle, chunk_ms=int(chunk_ms))
        inference_model = Recognizer(bundle).steps
    for utterance in tqdm(read_corpus(corpus), disable=None):
        stream = FrameStream(inference_model)
        frames = stream.encode_all([utterance.read_samples()])
        ctc_path = frames[:, -len(model.tokenizer) :].argmax(axis=1)
        hypotheses = {"CTC, greedy": [token for token, _ in groupby(ctc_path) if token != BLANK]}
        searches: dict[str, GreedySearch | BeamSearch] = {
            "greedy": GreedySearch(inference_model),
            "beam 4": BeamSearch(inference_model, 4),
        }
        for name, search in searches.items():
            search.advance(frames)
            search.finish()
            hypotheses[f"transducer, {name}"] = [emission.token for emission in search.emissions]
        for name, tokens in hypotheses.items():
            scores[name].add(utterance.text, model.tokenizer.decode(tokens))
    for name, score in scores.items():
        print(f"{name}: WER {score.wer:.2%} ({score.word_errors} of {score.words}), CER {score.cer:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
