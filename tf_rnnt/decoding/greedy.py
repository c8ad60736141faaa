"""Greedy search: always take the most probable symbol."""

from typing import TYPE_CHECKING

import numpy as np

from tf_rnnt.alignment.topology import get_topology
from tf_rnnt.decoding.emissions import Emission, EmissionLog, compute_confidence, log_softmax
from tf_rnnt.text.tokens import BLANK

if TYPE_CHECKING:
    from tf_rnnt.runtime.inference_model import InferenceModel


class GreedySearch:
    """Streaming greedy search over `model`. Each token is committed to `emissions` immediately."""

    pending: tuple[Emission, ...] = ()

    def __init__(self, model: "InferenceModel") -> None:
        self.emissions, self.committed_frames = EmissionLog(), 0
        self._model, self._last_symbol = model, BLANK
        self._merges_repeats = get_topology(model.manifest.topology).merges_repeats
        self._predicted, self._state = model.predict([BLANK], model.create_predictor_state())

    def advance(self, frames: np.ndarray) -> None:
        """Decode the next encoder `frames` `[T, J]`."""
        model, frame, symbols_in_frame = self._model, 0, 0
        while frame < len(frames):
            # A blank leaves the prediction unchanged, so the following frames are scored in one batch.
            logits = model.join(frames[frame : frame + model.joiner_batch_size], self._predicted)
            for row, symbol in enumerate(logits.argmax(axis=1).tolist()):
                is_repeat, self._last_symbol = self._merges_repeats and symbol == self._last_symbol, symbol
                if symbol == BLANK or is_repeat:
                    frame, symbols_in_frame = frame + 1, 0
                    continue
                scores = log_softmax(logits[row])
                confidence = compute_confidence(scores[symbol], scores[BLANK])
                self.emissions.extend([Emission(symbol, self.committed_frames + frame, confidence)])
                self._predicted, self._state = model.predict([symbol], self._state)
                if (symbols_in_frame := symbols_in_frame + 1) == model.manifest.max_symbols_per_frame:
                    frame, symbols_in_frame = frame + 1, 0
                break
        self.committed_frames += len(frames)

    def finish(self) -> None:
        """End the audio. No token is pending, so this does nothing."""
