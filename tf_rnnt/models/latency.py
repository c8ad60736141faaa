"""Choose among the latencies for which a model was trained."""

from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.errors import InputError
from tf_rnnt.models.transducer import Transducer


def copy_with_chunk(model: Transducer, chunk_ms: int) -> Transducer:
    """Return a copy of `model` that streams in chunks of `chunk_ms`, or `model` if it already does."""
    if chunk_ms == _get_chunk_ms(model):
        return model
    chunks = {"chunk_ms": chunk_ms, "other_chunks_ms": get_other_chunks(model, chunk_ms)}
    copy = model.create_variant(model.config.changed({"encoder": chunks}), model.tokenizer)
    copy.set_weights(model.weights)
    return copy


def get_other_chunks(model: Transducer, chunk_ms: int) -> list[int]:
    """Return the model's trained chunk sizes in ms, without `chunk_ms`, which must be one of them."""
    supported = sorted({_get_chunk_ms(model), *model.config.encoder.other_chunks_ms})
    if chunk_ms not in supported:
        choices = ", ".join(map(str, supported))
        raise InputError(f"the model was not trained for chunks of {chunk_ms} ms; choose from {choices}")
    return [other for other in supported if other != chunk_ms]


def _get_chunk_ms(model: Transducer) -> int:
    return model.encoder.chunk_samples * 1000 // SAMPLE_RATE  # a custom encoder ignores the config
